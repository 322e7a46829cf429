#include "common/sys/lock.hpp"

namespace dapl {

[[gnu::noinline]] void Lock::lock_contended() noexcept {
  const auto spin_until = [this](const auto& taken) {
    constexpr int spins = 64;
    for (int spin = 0; spin < spins; ++spin) {
      relax();
      if (held_.load(std::memory_order_relaxed) == 0 && taken()) return true;
    }
    return false;
  };
  if (spin_until([this] { return try_lock(); })) return;

  const std::lock_guard first_waiter(waiters_);
  handoff_ = true;
  // A holder that has just missed handoff_ wakes nobody. That holder unlocks within the spins, unless it is
  // preempted between two instructions; for that case the sleep has a time-out.
  if (!spin_until([this] { return take(); })) {
    while (!take()) futex::wait_a_millisecond(held_, 1);
  }
  handoff_.store(false, std::memory_order_relaxed);
}

[[gnu::noinline]] void Lock::unlock_with_handoff() noexcept {
  held_.store(0, std::memory_order_release);
  futex::wake(&held_);
}

}  // namespace dapl
