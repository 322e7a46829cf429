#include "common/sys/biased_lock.hpp"

#include <algorithm>
#include <utility>

#include "common/sys/membarrier.hpp"

namespace dapl {
namespace {

// A revocation costs as much as some hundred atomic operations, and interrupts the other threads. So while
// revocations come more often than `revocation_period`, a bias takes ever longer to earn.
constexpr std::uint32_t shortest_streak = 1U << 10;
constexpr std::uint32_t longest_streak = 1U << 22;
constexpr std::chrono::milliseconds revocation_period{10};

}  // namespace

void BiasedLock::allow_bias() noexcept { streak_needed_ = std::max(streak_needed_, shortest_streak); }

[[gnu::noinline]] void BiasedLock::lock_and_revoke() noexcept {
  lock_.lock();
  if (biased_) end_bias(Clock::time_point::max());
}

[[gnu::noinline]] bool BiasedLock::try_lock_and_revoke() noexcept {
  return lock_.try_lock() && (!biased_ || end_bias(Clock::time_point::min()));
}

bool BiasedLock::try_lock_until(Clock::time_point deadline) noexcept {
  if (enter_as_owner()) return true;
  if (!lock_.try_lock_until(deadline) || (biased_ && !end_bias(deadline))) return false;
  streak_ = 0;
  return true;
}

// Gives lock_ up if the owner is still inside at the deadline.
[[gnu::noinline]] bool BiasedLock::end_bias(Clock::time_point deadline) noexcept {
  revoke();
  // An owner that has just missed the revocation wakes nobody. It can still be inside only if it was
  // preempted between two instructions; for that case the sleep has a time-out.
  while (owner_inside_.load(std::memory_order_acquire) != 0) {
    if (Clock::now() >= deadline) {
      lock_.unlock();
      return false;
    }
    futex::wait_a_millisecond(owner_inside_, 1);
  }
  biased_ = false;
  return true;
}

void BiasedLock::revoke() noexcept {
  if (owner_.exchange(nullptr) == nullptr) return;
  const Clock::time_point now = Clock::now();
  const bool too_often = now - std::exchange(last_revocation_, now) < revocation_period;
  streak_needed_ =
      std::clamp(too_often ? 2 * streak_needed_ : streak_needed_ / 2, shortest_streak, longest_streak);
  streak_ = 0;
  if (membarrier::on_all_threads()) return;

  // A seccomp filter has come since the registration. No processor holds a store back for a millisecond.
  streak_needed_ = 0;
  for (futex::Word never{0}; Clock::now() - now < std::chrono::milliseconds(1);)
    futex::wait_a_millisecond(never, 0);
}

[[gnu::noinline]] void BiasedLock::leave_to_revoker() noexcept {
  owner_inside_.store(0, std::memory_order_release);
  futex::wake(&owner_inside_);
}

[[gnu::noinline]] void BiasedLock::unlock_without_bias() noexcept {
  if (biased_) return leave_to_revoker();
  const void* self = this_thread();
  if (last_owner_ == self) last_owner_ = nullptr;
  streak_ = std::exchange(last_holder_, self) == self ? streak_ + 1 : 1;
  if (streak_needed_ != 0 && streak_ >= streak_needed_ && last_owner_ == nullptr) {
    biased_ = true;
    last_owner_ = self;
    owner_.store(self, std::memory_order_relaxed);
  }
  lock_.unlock();
}

}  // namespace dapl
