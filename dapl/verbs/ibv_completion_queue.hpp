#pragma once

#include <atomic>

#include "dapl/device/device.hpp"
#include "dapl/verbs/cq_error_monitor.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {

/// One ibv_cq, and its notifications. The CQ is armed for each completion only while notification is on.
/// The driver has a lock of its own, and the event thread needs no other.
class IbvCompletionQueue final : CqErrorMonitor::Queue {
 public:
  using Notification = CompletionQueue::Notification;

  IbvCompletionQueue(ibv_comp_channel& channel, CqErrorMonitor& watch, std::uint32_t depth,
                     CompletionQueue::Observer& observer);
  ~IbvCompletionQueue();

  [[nodiscard]] ibv_cq* get() const { return queue_.get(); }
  [[nodiscard]] std::uint32_t capacity() const { return static_cast<std::uint32_t>(queue_->cqe); }
  void grow(std::uint32_t depth);
  void set_notification(Notification wanted) noexcept;
  /// For a queue that gets the completions of requests. Any thread.
  void watch_for_failures() noexcept;

  // On the event thread, before ibv_ack_cq_events, for which ibv_destroy_cq waits.
  static void on_notification(ibv_cq* queue) noexcept;
  static void on_overflow(ibv_cq* queue) noexcept;

 private:
  void on_hold_off_ended() noexcept override;
  void arm(Notification wanted) noexcept;

  CompletionQueue::Observer& observer_;
  CqErrorMonitor& watch_;
  std::atomic<bool> watched_{false};
  std::atomic<Notification> notification_{Notification::off};
  OwnedCq queue_;  // Last, so that its events end first.
};

}  // namespace dapl::verbs
