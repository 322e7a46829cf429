#pragma once

#include <list>
#include <memory>
#include <optional>

#include "provider_scm/stream.hpp"

namespace dapl::scm {

/// Accepts TCP connections, and delivers those that bring a request for its qualifier and its kind of device.
/// Whatever else calls on the port delays nobody, and is dropped.
class SocketListener final : public Listener {
 public:
  SocketListener(const Context& context, const SocketAddress& address, DAT_CONN_QUAL qualifier,
                 DeviceKind device, Observer& observer);

 private:
  /// One that has not yet sent its whole request.
  struct Caller {
    std::unique_ptr<Stream> stream;
    SocketAddress address;
    std::optional<CmThread::Timer> patience;
  };
  using Callers = std::list<Caller>;

  void await_callers();
  /// False if there is no room for more yet.
  bool accept_callers();
  void pause_accepting();
  void greet(Descriptor socket);
  void on_request(Callers::iterator caller, Message request);

  const Context& context_;
  std::size_t max_callers_;
  DAT_CONN_QUAL qualifier_;
  DeviceKind device_;
  Observer& observer_;
  Descriptor socket_;
  CmThread::Watch watch_;
  std::optional<CmThread::Timer> pause_;
  bool shortage_reported_ = false;
  Callers callers_;  // Oldest first.
};

}  // namespace dapl::scm
