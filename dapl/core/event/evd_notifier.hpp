#pragma once

#include <array>
#include <atomic>

#include "common/sys/event_count.hpp"
#include "dapl/core/event/cno.hpp"
#include "dapl/core/event/cqe_translator.hpp"

namespace dapl {

/// Which completions wake an EVD's waiter or CNO.
enum class NotifyMode : std::uint8_t { always, unless_unsignalled, when_solicited };

/// Knows who awaits an EVD's events, wakes them, and keeps the CQ armed while they need that.
/// Under the EVD's lock, unless a call says otherwise.
class EvdNotifier : NonCopyable {
 public:
  explicit EvdNotifier(DAT_EVD_HANDLE evd) : evd_(evd) {}

  void set_cq(CompletionQueue* cq) { cq_ = cq; }

  /// Counts a work queue that begins (+1) or ceases (-1) to complete on the EVD, with `capacity` WQEs.
  void count_work_queue(NotifyMode mode, std::int64_t capacity, int change) noexcept;
  [[nodiscard]] bool has_work_queue(NotifyMode mode) const {
    return work_queues_[static_cast<std::size_t>(mode)] > 0;
  }
  /// How many CQEs the work queues can have pending.
  [[nodiscard]] std::size_t capacity() const { return static_cast<std::size_t>(capacity_); }
  [[nodiscard]] NotifyMode mode() const { return mode_; }
  [[nodiscard]] DAT_EVD_STATE state() const noexcept;

  [[nodiscard]] Cno* cno() const { return cno_.get(); }
  void swap_cno(UseRef<Cno>& other) noexcept;
  void set_enabled(bool enabled) noexcept;

  /// While the reaper is armed, so is the CQ.
  void arm_reaper(bool armed) noexcept;
  /// True once for each arming. Under any lock, or none.
  bool take_reaper_arming() noexcept {
    return reaper_armed_.load(std::memory_order_relaxed) && reaper_armed_.exchange(false);
  }

  // The one waiter:

  [[nodiscard]] bool has_waiter() const { return has_waiter_.load(std::memory_order_relaxed); }
  [[nodiscard]] DAT_RETURN reason_not_to_wait() const noexcept;
  [[nodiscard]] bool is_closing() const { return closing_; }
  void begin_wait() noexcept { has_waiter_ = true; }
  void prepare_to_sleep() noexcept;
  void end_wait() noexcept;
  /// Counts the events that should end a wait, unless the mode is `always`.
  [[nodiscard]] std::uint32_t wake_ups() const { return wake_ups_; }
  /// Without the lock.
  EventCount& event_count() { return event_count_; }
  void set_waitable(bool waitable) noexcept;
  void close() noexcept;

  // Events:

  /// Wakes the waiter, or else triggers the CNO. Under any lock, or none.
  void notify() noexcept;
  /// The same, but returns whether the waiter sleeps. The caller then wakes `event_count`.
  [[nodiscard]] bool notify_without_waking() noexcept;
  /// For the CQ's notification, under any lock or none. False if the CQEs must be reaped before anyone knows
  /// whether to trigger the CNO.
  [[nodiscard]] bool on_cq_event() noexcept;
  /// For a CQE that has become a queued event.
  void on_reaped(CqeResult result, bool failed) noexcept {
    const NotifyMode mode = mode_.load(std::memory_order_relaxed);
    // A failure counts as solicited, but not every driver notifies of one.
    if ((mode == NotifyMode::unless_unsignalled && result == CqeResult::event) ||
        (mode == NotifyMode::when_solicited && failed)) {
      notify();
    }
  }

 private:
  void update_arming() noexcept;

  DAT_EVD_HANDLE evd_;
  CompletionQueue* cq_ = nullptr;
  CompletionQueue::Notification armed_for_ = CompletionQueue::Notification::off;
  std::array<int, 3> work_queues_{};
  std::int64_t capacity_ = 0;
  std::atomic<NotifyMode> mode_{NotifyMode::always};
  std::atomic<bool> reaper_armed_{false};

  bool waitable_ = true;
  bool wait_cancelled_ = false;  // By the consumer; undone when the waiter leaves.
  bool closing_ = false;         // By the owner; final.
  std::atomic<bool> has_waiter_{false};
  std::atomic<bool> waiter_sleeps_{false};
  std::atomic<std::uint32_t> wake_ups_{0};
  EventCount event_count_;

  // The device notifies under its own locks, so these two have a lock that is taken after those. They change
  // under both that and the EVD's.
  Lock cno_lock_;
  UseRef<Cno> cno_;
  bool enabled_ = true;
};

}  // namespace dapl
