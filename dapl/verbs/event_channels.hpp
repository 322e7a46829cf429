#pragma once

#include <memory>

#include "common/sys/reactor.hpp"
#include "dapl/verbs/cq_error_monitor.hpp"
#include "dapl/verbs/owned.hpp"
#include "dapl/verbs/port.hpp"

namespace dapl::verbs {

/// The thread that reads a verbs context's completion channel and its asynchronous events.
class Events : Pinned {
 public:
  Events(ibv_context* context, Port& port, Device::Observer& observer);

  [[nodiscard]] ibv_comp_channel& channel() const { return *channel_; }
  FailureWatch& failure_watch() { return failure_watch_; }

 private:
  /// Calls `read` whenever the descriptor is readable, until that fails for good.
  class Reader final : EventThread::Handler, Pinned {
   public:
    Reader(Events& events, int fd, int (Events::*read)());

   private:
    void on_ready() noexcept override;

    Events& events_;
    int (Events::*read_)();
    BorrowedDescriptor descriptor_;
    EventThread::Watch watch_;
  };

  // Each handles one event, and returns 0, or -1 with errno set.
  int read_notification();
  int read_async_event();
  void handle(const ibv_async_event& event) noexcept;

  ibv_context* context_;
  Port& port_;
  Device::Observer& observer_;
  OwnedChannel channel_;
  EventThread thread_;
  FailureWatch failure_watch_{thread_};
  Reader notifications_;
  Reader async_events_;
};

}  // namespace dapl::verbs
