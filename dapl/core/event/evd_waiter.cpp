#include "dapl/core/event/evd_waiter.hpp"

#include "common/util/error.hpp"

namespace dapl {

EvdWaiter::EvdWaiter(BiasedLock& lock, EventQueue& queue, EvdNotifier& notifier, std::uint32_t wake_ups,
                     Call call)
    : lock_(lock), queue_(queue), notifier_(notifier), wake_ups_(wake_ups), call_(call) {
  notifier_.begin_wait();
}

EvdWaiter::~EvdWaiter() {
  const std::lock_guard guard(lock_);
  notifier_.end_wait();
  if (notifier_.cno() == nullptr || notifier_.is_closing()) return;
  // Events that came after the last poll have woken this waiter alone, and not the CNO.
  const bool selective = notifier_.mode() != NotifyMode::always;
  selective ? queue_.fill() : queue_.reap(1);
  if (selective ? notifier_.wake_ups() != wake_ups_ : queue_.size() > seen_) notifier_.notify();
}

std::optional<DAT_RETURN> EvdWaiter::spin(Clock::time_point deadline) {
  while (Clock::now() < deadline) {
    if (const auto result = look()) return result;
  }
  return std::nullopt;
}

DAT_RETURN EvdWaiter::sleep(WaitOptions options, Counter& armings) {
  // A consumer that polls with a time-out of 0 should not pay for arming.
  if (Clock::now() >= options.deadline) return look().value_or(timed_out());
  {
    const std::lock_guard guard(lock_);
    armings.add_locked();
    notifier_.prepare_to_sleep();
  }
  for (;;) {
    // Any event after the poll, or from before the CQ was armed, invalidates this ticket.
    const EventCount::Ticket ticket = notifier_.event_count().ticket();
    if (const auto result = look()) return *result;
    if (Clock::now() >= options.deadline) return timed_out();
    if (CompletionQueue* cq = queue_.cq()) cq->stop_polling();
    notifier_.event_count().sleep(ticket, options);
  }
}

std::optional<DAT_RETURN> EvdWaiter::look() {
  if (CompletionQueue* cq = queue_.cq()) cq->progress();
  const std::lock_guard guard(lock_);
  std::optional<DAT_RETURN> result;
  if (const DAT_RETURN refusal = notifier_.reason_not_to_wait()) {
    result = refusal;
  } else if (is_woken() && queue_.size() >= call_.threshold) {
    queue_.pop(call_.event);
    result = DAT_SUCCESS;
  }
  seen_ = queue_.size();
  call_.more = static_cast<DAT_COUNT>(seen_);
  return result;
}

bool EvdWaiter::is_woken() {
  queue_.fill();
  if (notifier_.mode() == NotifyMode::always) return true;
  const std::uint32_t wake_ups = notifier_.wake_ups();
  if (std::exchange(wake_ups_, wake_ups) == wake_ups) return false;
  queue_.fill();  // A solicited completion may have been counted after the first fill.
  return true;
}

// The reference leaves the error class off for an EVD of completions with no CNO.
DAT_RETURN EvdWaiter::timed_out() {
  const std::lock_guard guard(lock_);
  return queue_.cq() != nullptr && notifier_.cno() == nullptr ? DAT_RETURN{DAT_TIMEOUT_EXPIRED}
                                                              : failure(DAT_TIMEOUT_EXPIRED);
}

}  // namespace dapl
