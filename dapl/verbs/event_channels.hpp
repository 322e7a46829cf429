#pragma once

#include <memory>

#include "common/sys/reactor.hpp"
#include "dapl/verbs/cq_error_monitor.hpp"
#include "dapl/verbs/owned.hpp"
#include "dapl/verbs/port.hpp"

namespace dapl::verbs {

/// The thread that reads a verbs context's completion channel and its asynchronous events.
class EventChannels : NonCopyable {
 public:
  EventChannels(ibv_context* context, Port& port, Device::Observer& observer);

  [[nodiscard]] ibv_comp_channel& channel() const { return *channel_; }
  CqErrorMonitor& cq_error_monitor() { return cq_error_monitor_; }

 private:
  /// Calls `read` whenever the descriptor is readable, until that fails for good.
  class Reader final : Reactor::Handler, NonCopyable {
   public:
    Reader(EventChannels& events, int fd, int (EventChannels::*read)());

   private:
    void on_ready() noexcept override;

    EventChannels& events_;
    int (EventChannels::*read_)();
    BorrowedDescriptor descriptor_;
    Reactor::Watch watch_;
  };

  // Each handles one event, and returns 0, or -1 with errno set.
  int read_notification();
  int read_async_event();
  void handle(const ibv_async_event& event) noexcept;

  ibv_context* context_;
  Port& port_;
  Device::Observer& observer_;
  OwnedChannel channel_;
  Reactor thread_;
  CqErrorMonitor cq_error_monitor_{thread_};
  Reader notifications_;
  Reader async_events_;
};

}  // namespace dapl::verbs
