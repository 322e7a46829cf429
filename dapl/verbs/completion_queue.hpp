#pragma once

#include <atomic>

#include "dapl/device/device.hpp"
#include "dapl/verbs/cq_error_monitor.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {

class VerbsCompletionQueue;

/// A queue pair's share of a CQ, for as long as that exists.
struct CqShare {
  struct Release {
    std::uint32_t count;
    void operator()(std::atomic<std::uint32_t>* total) const noexcept { *total -= count; }
  };
  using Counted = std::unique_ptr<std::atomic<std::uint32_t>, Release>;

  VerbsCompletionQueue& queue;
  Counted entries{};
  Counted srq_user{};
};

/// An EVD's completions, in one CQ or in several.
class VerbsCompletions : public CompletionQueue {
 public:
  /// For a work queue of that depth; or, with `from_srq`, for receives from an SRQ. Without the lock.
  virtual CqShare share(std::uint32_t depth, bool from_srq) = 0;
};

/// One CQ, which grows by ibv_resize_cq. The CQ is armed for each completion only while notification is on.
/// The driver has a lock of its own, and the event thread needs no other.
class VerbsCompletionQueue final : public VerbsCompletions, CqErrorMonitor::Queue {
 public:
  VerbsCompletionQueue(ibv_comp_channel& channel, CqErrorMonitor& watch, std::uint32_t depth,
                       Observer& observer);
  ~VerbsCompletionQueue() override;

  bool poll_one(Completion& completion) noexcept override;
  std::size_t poll(std::span<Completion> completions) noexcept override;
  void set_notification(Notification wanted) noexcept override;
  void resize(std::uint32_t depth) override;
  CqShare share(std::uint32_t /*depth*/, bool /*from_srq*/) override { return {*this}; }

  [[nodiscard]] ibv_cq* get() const { return queue_.get(); }
  /// For a queue that gets the completions of requests. Any thread.
  void watch_for_failures() noexcept;

  // On the event thread, before ibv_ack_cq_events, for which ibv_destroy_cq waits.
  static void on_notification(ibv_cq* queue) noexcept;
  static void on_overflow(ibv_cq* queue) noexcept;

 private:
  void on_hold_off_ended() noexcept override;
  void arm(Notification wanted) noexcept;

  Observer& observer_;
  CqErrorMonitor& watch_;
  std::atomic<bool> watched_{false};
  std::atomic<Notification> notification_{Notification::off};
  OwnedCq queue_;  // Last, so that its events end first.
};

}  // namespace dapl::verbs
