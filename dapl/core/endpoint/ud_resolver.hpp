#pragma once

#include <map>
#include <memory>

#include "dapl/cm/connection_manager.hpp"
#include "dapl/core/event/evd.hpp"
#include "dapl/core/memory/lmr.hpp"

namespace dapl {

/// What a datagram endpoint has in place of a connection: any number of handshakes that only trade addresses,
/// and what each has left for the consumer to free. For the CM thread.
class UdResolver : NonCopyable {
 public:
  /// The endpoint's, at the start of an exchange. They last until it ends, or until `cancel`.
  struct Parts {
    DatagramQueuePair& queue_pair;
    const Pz& zone;
  };

  /// `connection_evd` may change, but is never empty once an exchange has begun.
  UdResolver(Ia& ia, DAT_EP_HANDLE endpoint, const UseRef<Evd>& connection_evd,
             Evd::PrivateDataEvents& events);
  ~UdResolver();

  void connect(Parts parts, const SocketAddress& peer, DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout,
               PrivateData data);
  void accept(Parts parts, IncomingRequest& request, PrivateData data);
  /// Ends those under way with an error, and adds one more for the endpoint itself.
  void cancel() noexcept;

  void free_context(DAT_CONTEXT context);
  void free_address(const DAT_IB_ADDR_HANDLE& handle);
  [[nodiscard]] bool empty() const { return exchanges_.empty(); }

 private:
  class Resolution;

  void begin(Parts parts, const SocketAddress& peer, bool active,
             const std::function<void(Resolution&)>& start);
  void post(DAT_IB_EVENT_NUMBER number, const DAT_IB_EXTENSION_EVENT_DATA& extension,
            std::span<std::byte> data) noexcept;
  void drop_if_spent(std::uintptr_t serial) noexcept;

  Ia& ia_;
  DAT_EP_HANDLE endpoint_;
  const UseRef<Evd>& connection_evd_;
  Evd::PrivateDataEvents& events_;
  std::map<std::uintptr_t, std::unique_ptr<Resolution>> exchanges_;
};

}  // namespace dapl
