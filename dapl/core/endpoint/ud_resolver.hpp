#pragma once

#include <functional>
#include <map>
#include <memory>

#include "dapl/core/endpoint/endpoint_context.hpp"

namespace dapl {

/// A datagram endpoint's address resolutions: any number of handshakes that only trade QPNs and addresses,
/// and the address handle and context that each has left for the consumer to free. For the CM thread.
class UdResolver : NonCopyable {
 public:
  /// The endpoint's, at the start of a resolution. They last until the resolution ends, or until `cancel`.
  struct Resources {
    DatagramQueuePair& queue_pair;
    Pz& zone;
  };

  /// The endpoint's connection EVD may change, but is never empty once a resolution has begun.
  UdResolver(const EndpointContext& endpoint, EventQueue::PrivateDataEvents& events);
  ~UdResolver();

  void connect(Resources resources, const IaAddress& peer, DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout,
               PrivateData data);
  void accept(Resources resources, IncomingRequest& request, PrivateData data);
  /// Ends the resolutions under way with an error, and adds one more error for the endpoint itself.
  void cancel() noexcept;

  void free_context(DAT_CONTEXT context);
  void free_address(const DAT_IB_ADDR_HANDLE& handle);
  [[nodiscard]] bool empty() const { return resolutions_.empty(); }

 private:
  class Resolution;

  void begin(Resources resources, const IaAddress& peer, bool active,
             const std::function<void(Resolution&)>& start);
  void post(DAT_IB_EVENT_NUMBER number, const DAT_IB_EXTENSION_EVENT_DATA& extension,
            std::span<std::byte> data) noexcept;
  void drop_if_unused(std::uintptr_t serial) noexcept;

  IaContext& ia_;
  const EndpointContext& endpoint_;
  EventQueue::PrivateDataEvents& events_;
  std::map<std::uintptr_t, std::unique_ptr<Resolution>> resolutions_;
};

}  // namespace dapl
