#pragma once

#include <list>
#include <memory>
#include <optional>

#include "provider_scm/stream.hpp"

namespace dapl::scm {

/// Accepts connections on a TCP port, and on the Unix socket that stands for it. Delivers those that bring a
/// request for its qualifier and its kind of device; others are dropped, and delay no handshake.
class SocketListener final : public Listener {
 public:
  SocketListener(const Context& context, const SocketAddress& address, DAT_CONN_QUAL qualifier,
                 DeviceKind device, Observer& observer);

 private:
  /// An accepted socket whose request has not fully arrived.
  struct PendingSocket {
    std::unique_ptr<Stream> stream;
    SocketAddress address;  // Over a Unix socket, only the request tells it.
    std::optional<CmThread::Timer> timeout;
  };
  using PendingSockets = std::list<PendingSocket>;

  struct ListeningSocket {
    ListeningSocket(CmThread& thread, Descriptor socket)
        : descriptor(std::move(socket)), watch(thread, descriptor.get()) {}

    Descriptor descriptor;
    CmThread::Watch watch;
    std::optional<CmThread::Timer> pause;
  };

  void await_sockets(ListeningSocket& listening);
  /// False if there is no room for more yet.
  bool accept_sockets(ListeningSocket& listening);
  void await_request(Descriptor socket, bool is_unix);
  void on_request(PendingSockets::iterator pending, Message request);

  const Context& context_;
  std::size_t max_pending_;
  DAT_CONN_QUAL qualifier_;
  DeviceKind device_;
  Observer& observer_;
  SocketAddress address_;
  std::optional<ListeningSocket> unix_;
  std::optional<ListeningSocket> tcp_;
  bool shortage_reported_ = false;
  PendingSockets pending_;  // Oldest first.
};

}  // namespace dapl::scm
