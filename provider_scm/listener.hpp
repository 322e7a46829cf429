#pragma once

#include <list>
#include <memory>
#include <optional>

#include "provider_scm/stream.hpp"

namespace dapl::scm {

/// Accepts TCP connections, and delivers those that bring a request for its qualifier and its kind of device.
/// Other connections to the port are dropped, and delay no handshake.
class SocketListener final : public Listener {
 public:
  SocketListener(const Context& context, const SocketAddress& address, DAT_CONN_QUAL qualifier,
                 DeviceKind device, Observer& observer);

 private:
  /// An accepted socket whose request has not fully arrived.
  struct PendingSocket {
    std::unique_ptr<Stream> stream;
    SocketAddress address;
    std::optional<CmThread::Timer> timeout;
  };
  using PendingSockets = std::list<PendingSocket>;

  void await_sockets();
  /// False if there is no room for more yet.
  bool accept_sockets();
  void pause_accepting();
  void await_request(Descriptor socket);
  void on_request(PendingSockets::iterator pending, Message request);

  const Context& context_;
  std::size_t max_pending_;
  DAT_CONN_QUAL qualifier_;
  DeviceKind device_;
  Observer& observer_;
  Descriptor socket_;
  CmThread::Watch watch_;
  std::optional<CmThread::Timer> pause_;
  bool shortage_reported_ = false;
  PendingSockets pending_;  // Oldest first.
};

}  // namespace dapl::scm
