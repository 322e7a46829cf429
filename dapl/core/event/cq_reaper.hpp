#pragma once

#include <optional>

#include "dapl/core/event/event_queue.hpp"

namespace dapl {

/// Has the CM thread reap an EVD's CQ, for graceful disconnects whose consumer may not be dequeuing.
class CqReaper : NonCopyable {
 public:
  CqReaper(CmThread& thread, BiasedLock& lock, EventQueue& queue, EvdNotifier& notifier);

  /// On the CM thread. The calls nest.
  void start() noexcept;
  void stop() noexcept;

  /// Any thread, under any lock.
  void on_cq_event() noexcept {
    if (notifier_.take_reaper_arming()) reap_.request();
  }

 private:
  void arm(bool armed) noexcept;
  void arm_and_reap(bool armed) noexcept;
  void reap_and_hold_off() noexcept;

  CmThread& thread_;
  BiasedLock& lock_;
  EventQueue& queue_;
  EvdNotifier& notifier_;
  std::size_t users_ = 0;
  CmThread::Task reap_;
  std::optional<CmThread::Timer> hold_off_;
};

}  // namespace dapl
