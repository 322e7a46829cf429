#include "common/sys/lock.hpp"

#include <thread>

namespace dapl {

bool Lock::spin_until(const auto& taken) noexcept {
  constexpr int spins = 64;
  for (int spin = 0; spin < spins; ++spin) {
    relax();
    if (held_.load(std::memory_order_relaxed) == 0 && taken()) return true;
  }
  return false;
}

// For the first waiter.
bool Lock::take_by_handoff(Clock::time_point deadline) noexcept {
  handoff_ = true;
  // A holder that has just missed handoff_ wakes nobody. That holder unlocks within the spins, unless it is
  // preempted between two instructions; for that case the sleep has a time-out.
  bool taken = spin_until([this] { return take(); });
  while (!taken && !(taken = take()) && Clock::now() < deadline) futex::wait_a_millisecond(held_, 1);
  handoff_.store(false, std::memory_order_relaxed);
  return taken;
}

[[gnu::noinline]] void Lock::lock_contended() noexcept {
  if (spin_until([this] { return try_lock(); })) return;
  const std::lock_guard first_waiter(waiters_);
  take_by_handoff(Clock::time_point::max());
}

bool Lock::try_lock_until(Clock::time_point deadline) noexcept {
  if (try_lock()) return true;
  // Not a std::timed_mutex, whose wait is unknown to ThreadSanitizer.
  while (!waiters_.try_lock()) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  const std::lock_guard first_waiter(waiters_, std::adopt_lock);
  return take_by_handoff(deadline);
}

[[gnu::noinline]] void Lock::unlock_with_handoff() noexcept {
  held_.store(0, std::memory_order_release);
  futex::wake(&held_);
}

}  // namespace dapl
