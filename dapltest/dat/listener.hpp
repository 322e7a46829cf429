#pragma once

#include <optional>
#include <string>

#include "dapltest/dat/address.hpp"
#include "dapltest/dat/event_queue.hpp"

namespace dapltest {

/// A connection request, which is rejected unless it is accepted.
class ConnectionRequest {
 public:
  explicit ConnectionRequest(const DAT_EVENT& arrival);

  [[nodiscard]] const std::string& peer() const { return peer_; }
  /// May be padded, depending on the provider.
  [[nodiscard]] const std::string& private_data() const { return private_data_; }

  /// A request to an RSP already has its endpoint, and `endpoint` must be the same.
  void accept(DAT_EP_HANDLE endpoint);

 private:
  Handle request_;
  std::string peer_;
  std::string private_data_;
  bool has_endpoint_ = false;
};

/// A service point with its own CR EVD. Not thread-safe.
class Listener {
 public:
  /// A PSP, or an RSP if `reserved_for` is given. That endpoint must outlive the listener.
  Listener(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_COUNT backlog,
           DAT_EP_HANDLE reserved_for = nullptr);
  Listener(const Listener&) = delete;
  Listener(Listener&&) = delete;
  Listener& operator=(const Listener&) = delete;
  Listener& operator=(Listener&&) = delete;
  /// Rejects the pending requests.
  ~Listener();

  /// The next request, if one arrives within 100 ms.
  std::optional<ConnectionRequest> try_take();
  ConnectionRequest take(const WaitOptions& wait);

 private:
  EventQueue requests_;
  Handle service_point_;
};

}  // namespace dapltest
