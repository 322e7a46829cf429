// How a thread waits on an EVD: it polls for a short while, if that tends to pay, and then sleeps.

#include <algorithm>

#include "common/util/error.hpp"
#include "dapl/core/event/evd.hpp"

namespace dapl {

/// The EVD's one waiter, from its first empty look until it returns or its thread is cancelled.
class Evd::Waiter : dapl::NonCopyable {
 public:
  /// Under the EVD's lock, which every other call takes itself.
  Waiter(Evd& evd, std::size_t threshold, std::uint32_t wake_ups, DAT_EVENT& event, DAT_COUNT& more)
      : evd_(evd), threshold_(threshold), wake_ups_(wake_ups), event_(event), more_(more) {
    evd_.has_waiter_ = true;
  }

  ~Waiter() {
    const std::lock_guard guard(evd_.lock_);
    evd_.has_waiter_ = false;
    evd_.wait_cancelled_ = false;
    if (evd_.waiter_sleeps_) {
      evd_.waiter_sleeps_ = false;
      evd_.update_notification();
    }
    if (evd_.cno_ && !evd_.closing_) {
      // What came after the last look was announced to this waiter alone.
      const bool selective = evd_.waking_ != NotifyMode::always;
      selective ? evd_.fill() : evd_.collect_at_most(1);
      if (selective ? evd_.wake_ups_ != wake_ups_ : evd_.events_.size() > seen_) evd_.announce();
    }
  }

  std::optional<DAT_RETURN> poll(Clock::time_point deadline) {
    // Polling holds up a peer that shares this core, so after a few failures only an odd wait tries it.
    constexpr unsigned failures_allowed = 4;
    constexpr unsigned retry_period = 32;
    const unsigned failures = evd_.fruitless_polls_++;
    if (!evd_.completions_ || (failures >= failures_allowed && failures % retry_period != 0))
      return std::nullopt;

    deadline = std::min(deadline, Clock::now() + evd_.ia().device().info().spin_time);
    while (Clock::now() < deadline) {
      if (const auto result = look()) {
        evd_.fruitless_polls_ = 0;
        return result;
      }
    }
    return std::nullopt;
  }

  DAT_RETURN sleep(WaitOptions options) {
    // A consumer that polls with a time-out of 0 should not pay for arming.
    if (Clock::now() >= options.deadline) return look().value_or(timed_out());
    {
      const std::lock_guard guard(evd_.lock_);
      evd_.counters_[DCNT_EVD_WAIT_NOTIFY].add_locked();
      evd_.waiter_sleeps_ = true;
      evd_.update_notification();
    }
    for (;;) {
      // Whatever happens after the look, or came before the device was armed, spoils this ticket.
      const EventCount::Ticket ticket = evd_.signal_.ticket();
      if (const auto result = look()) return *result;
      if (Clock::now() >= options.deadline) return timed_out();
      evd_.leave();
      evd_.signal_.sleep(ticket, options);
    }
  }

 private:
  std::optional<DAT_RETURN> look() {
    const std::lock_guard guard(evd_.lock_);
    std::optional<DAT_RETURN> result;
    if (const DAT_RETURN refusal = evd_.reason_not_to_wait()) {
      result = refusal;
    } else if (is_woken() && evd_.events_.size() >= threshold_) {
      evd_.deliver(evd_.events_.pop(), event_);
      result = DAT_SUCCESS;
    }
    seen_ = evd_.events_.size();
    more_ = static_cast<DAT_COUNT>(seen_);
    return result;
  }

  bool is_woken() {
    evd_.fill();
    if (evd_.waking_ == NotifyMode::always) return true;
    const std::uint32_t wake_ups = evd_.wake_ups_;
    if (std::exchange(wake_ups_, wake_ups) == wake_ups) return false;
    evd_.fill();  // A solicited completion may have been counted after the first.
    return true;
  }

  /// The reference leaves the error class off in just this case.
  DAT_RETURN timed_out() {
    const std::lock_guard guard(evd_.lock_);
    return evd_.completions_ && !evd_.cno_ ? DAT_RETURN{DAT_TIMEOUT_EXPIRED} : failure(DAT_TIMEOUT_EXPIRED);
  }

  Evd& evd_;
  std::size_t threshold_;
  std::uint32_t wake_ups_;
  DAT_EVENT& event_;
  DAT_COUNT& more_;
  std::size_t seen_ = 0;
};

DAT_RETURN Evd::wait(DAT_COUNT threshold, WaitOptions options, DAT_EVENT& event, DAT_COUNT& more) {
  const auto wanted = static_cast<std::size_t>(threshold);
  std::unique_lock guard(lock_);
  if (threshold < 1 || wanted > length_) return bad_argument(3);
  if (has_waiter_) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  if (threshold > 1 && feeds(NotifyMode::when_solicited) > 0)
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_CONFIG_SOLICITED);
  if (threshold > 1 && feeds(NotifyMode::unless_unsignalled) > 0)
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_CONFIG_NOTIFY);
  more = static_cast<DAT_COUNT>(events_.size());
  if (const DAT_RETURN refusal = reason_not_to_wait()) return refusal;

  counters_[DCNT_EVD_WAIT].add_locked();
  const std::uint32_t wake_ups = wake_ups_;
  fill();
  if (events_.size() >= wanted) {  // Whether or not they would have woken a waiter.
    deliver(events_.pop(), event);
    more = static_cast<DAT_COUNT>(events_.size());
    return DAT_SUCCESS;
  }

  counters_[DCNT_EVD_WAIT_BLOCKED].add_locked();
  Waiter waiter(*this, wanted, wake_ups, event, more);
  guard.unlock();
  if (const auto result = waiter.poll(options.deadline)) return *result;
  return waiter.sleep(options);
}

DAT_RETURN Evd::reason_not_to_wait() const noexcept {
  if (closing_) return failure(DAT_ABORT);
  if (!waitable_ || wait_cancelled_) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
  return DAT_SUCCESS;
}

}  // namespace dapl
