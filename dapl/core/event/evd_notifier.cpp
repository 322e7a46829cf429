#include "dapl/core/event/evd_notifier.hpp"

#include "common/util/error.hpp"

namespace dapl {

void EvdNotifier::count_work_queue(NotifyMode mode, std::int64_t capacity, int change) noexcept {
  capacity_ += change * capacity;
  work_queues_[static_cast<std::size_t>(mode)] += change;
  // A device tells solicited completions from the others only for a whole CQ.
  if (has_work_queue(NotifyMode::unless_unsignalled)) {
    mode_ = NotifyMode::unless_unsignalled;
  } else {
    const bool only_solicited =
        has_work_queue(NotifyMode::when_solicited) && !has_work_queue(NotifyMode::always);
    mode_ = only_solicited ? NotifyMode::when_solicited : NotifyMode::always;
  }
  update_arming();
}

DAT_EVD_STATE EvdNotifier::state() const noexcept {
  int state = (enabled_ ? DAT_EVD_STATE_ENABLED : DAT_EVD_STATE_DISABLED) |
              (waitable_ ? DAT_EVD_STATE_WAITABLE : DAT_EVD_STATE_UNWAITABLE);
  if (mode_ == NotifyMode::unless_unsignalled) state |= DAT_EVD_STATE_CONFIG_NOTIFY;
  if (mode_ == NotifyMode::when_solicited) state |= DAT_EVD_STATE_CONFIG_SOLICITED;
  return static_cast<DAT_EVD_STATE>(state);
}

void EvdNotifier::swap_cno(UseRef<Cno>& other) noexcept {
  {
    const std::lock_guard guard(cno_lock_);
    std::swap(cno_, other);
  }
  update_arming();
}

void EvdNotifier::set_enabled(bool enabled) noexcept {
  {
    const std::lock_guard guard(cno_lock_);
    enabled_ = enabled;
  }
  update_arming();
}

void EvdNotifier::arm_reaper(bool armed) noexcept {
  reaper_armed_ = armed;
  update_arming();
}

DAT_RETURN EvdNotifier::reason_not_to_wait() const noexcept {
  if (closing_) return failure(DAT_ABORT);
  if (!waitable_ || wait_cancelled_) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
  return DAT_SUCCESS;
}

void EvdNotifier::prepare_to_sleep() noexcept {
  waiter_sleeps_ = true;
  update_arming();
}

void EvdNotifier::end_wait() noexcept {
  has_waiter_ = false;
  wait_cancelled_ = false;
  if (!waiter_sleeps_) return;
  waiter_sleeps_ = false;
  update_arming();
}

void EvdNotifier::set_waitable(bool waitable) noexcept {
  waitable_ = waitable;
  if (waitable || !has_waiter_) return;
  wait_cancelled_ = true;
  event_count_.wake_all();
}

void EvdNotifier::close() noexcept {
  closing_ = true;
  event_count_.wake_all();
}

void EvdNotifier::notify() noexcept {
  if (notify_without_waking()) event_count_.wake_all();
}

bool EvdNotifier::notify_without_waking() noexcept {
  if (mode_.load(std::memory_order_relaxed) != NotifyMode::always) ++wake_ups_;
  if (has_waiter_) return waiter_sleeps_;
  const std::lock_guard guard(cno_lock_);
  if (cno_ && enabled_) cno_->trigger(evd_);
  return false;
}

bool EvdNotifier::on_cq_event() noexcept {
  if (mode_ != NotifyMode::unless_unsignalled) {
    notify();
    return true;
  }
  if (!has_waiter_) return false;
  event_count_.wake_all();  // The waiter reaps, and goes back to sleep if all was unsignalled.
  return true;
}

void EvdNotifier::update_arming() noexcept {
  using Notification = CompletionQueue::Notification;
  auto wanted = waiter_sleeps_ || (cno_ && enabled_) || reaper_armed_ ? Notification::all : Notification::off;
  // Verbs cannot disarm a CQ, and the first work queue may want only solicited completions.
  if (capacity_ == 0) wanted = Notification::off;
  // All the time, since only the notification tells that a completion was solicited.
  if (mode_ == NotifyMode::when_solicited) wanted = Notification::solicited;
  if (cq_ != nullptr && wanted != armed_for_) cq_->set_notification(wanted);
  armed_for_ = wanted;
}

}  // namespace dapl
