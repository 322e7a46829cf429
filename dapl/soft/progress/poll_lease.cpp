#include "dapl/soft/progress/poll_lease.hpp"

#include <algorithm>

namespace dapl::soft {
namespace {

/// A CQ that is no longer polled is noticed at the second renewal, which must also come within a millisecond.
constexpr std::chrono::microseconds renewal_period{300};

// The threshold grows each time that somebody has had to wait for the timer. So a program that polls for a
// moment, and then watches its memory, seldom gets the lease. Otherwise it falls, down to one poll: that is
// all that a process may make in its turn on a crowded core.
constexpr std::uint32_t usual_threshold = 32;  // More than a wait makes before it sleeps.
constexpr std::uint32_t max_threshold = 1U << 16;
constexpr std::uint32_t threshold_growth = 8;

}  // namespace

PollLease::PollLease(Reactor& reactor, ActiveSources& active, Observer& observer)
    : active_(active), observer_(observer), threshold_(usual_threshold), timer_(reactor, *this) {}

void PollLease::on_polls(std::uint32_t count, Clock::time_point now) noexcept {
  if (is_held_.load(std::memory_order_relaxed)
          ? now - timer_start_.load(std::memory_order_relaxed) < renewal_period
          : polls_.fetch_add(count, std::memory_order_relaxed) + count <
                threshold_.load(std::memory_order_relaxed)) {
    return;
  }
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard) return;
  run_timer_from(now);
  is_held_ ? lower_threshold() : set_held(true);
  active_.end_period();
}

void PollLease::on_traffic(Source& source) noexcept {
  const std::optional<std::uint32_t> was_idle = active_.note_quiet_traffic(source);
  if (!was_idle || !is_held_.load(std::memory_order_relaxed)) return;
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (guard && is_held_) active_.consider(source, *was_idle);
}

// The timer runs on, for the active sources of other CQs.
void PollLease::release() noexcept {
  polls_.store(0, std::memory_order_relaxed);
  if (!is_held()) return;
  const std::lock_guard guard(lock_);
  set_held(false);
  lower_threshold();
  threshold_ = std::max(threshold_.load(), usual_threshold);
}

void PollLease::start_timer() noexcept {
  if (timer_runs_) return;
  const std::lock_guard guard(lock_);
  if (!timer_runs_) run_timer_from(Clock::now());
}

void PollLease::on_ready() noexcept {
  std::unique_lock guard(lock_);
  const Clock::time_point now = Clock::now();
  if (now - timer_start_.load() < term) return;  // A renewal has crossed the expiry.
  const bool is_in_a_call = active_.demote_all();
  const bool has_lapsed = is_held_ && !is_in_a_call;
  if (is_in_a_call) {
    run_timer_from(now);
  } else {
    timer_runs_ = false;
    set_held(false);
  }
  guard.unlock();

  const bool was_awaited = observer_.serve();
  if (!has_lapsed) return;
  guard.lock();
  if (!was_awaited) return lower_threshold();
  threshold_ = std::min(std::max(threshold_.load(), usual_threshold) * threshold_growth, max_threshold);
}

void PollLease::set_held(bool held) noexcept {
  if (is_held_.exchange(held) == held) return;
  polls_ = 0;
  observer_.on_polling_changed(held);
}

void PollLease::run_timer_from(Clock::time_point now) noexcept {
  timer_runs_ = true;
  timer_start_ = now;
  timer_.expire_at(now + term);
}

void PollLease::lower_threshold() noexcept { threshold_ = std::max(threshold_ * 3 / 4, 1U); }

}  // namespace dapl::soft
