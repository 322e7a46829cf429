#pragma once

#include <mutex>

#include "common/sys/reactor.hpp"

namespace dapl::verbs {

/// Only its CQE tells that a request has failed, and the program may be waiting elsewhere for the
/// connection to break. So a completion queue of requests stays armed even if nobody sleeps on it. After a
/// notification, arming is held off for a while: a program that polls pays for a few interrupts a second, and
/// an idle one for none.
class CqErrorMonitor final : Reactor::Handler, NonCopyable {
 public:
  class Queue : public ListHook {
   public:
    /// On the event thread.
    virtual void on_hold_off_ended() noexcept = 0;

   protected:
    ~Queue() = default;

   private:
    friend CqErrorMonitor;
    bool forgotten_ = false;
  };

  explicit CqErrorMonitor(Reactor& reactor);

  void hold_off(Queue& queue) noexcept;
  /// No call reaches `queue` afterwards. Not under its lock.
  void forget(Queue& queue) noexcept;

 private:
  void on_ready() noexcept override;

  std::mutex mutex_;
  IntrusiveList<Queue> held_off_;
  Reactor::Timer timer_;
};

}  // namespace dapl::verbs
