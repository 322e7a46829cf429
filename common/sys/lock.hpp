#pragma once

#include <mutex>

#include "common/sys/clock.hpp"
#include "common/sys/futex.hpp"

namespace dapl {

/// The data path's mutex: inline when free, and a thread that polls in a tight loop cannot starve another.
class Lock {
 public:
  [[gnu::always_inline]] bool try_lock() noexcept {
    return !handoff_.load(std::memory_order_relaxed) && take();
  }

  [[gnu::always_inline]] void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      lock_contended();
    }
  }

  bool try_lock_until(Clock::time_point deadline) noexcept;

  /// A plain store, which unlike an atomic operation does not wait for the stores before it.
  [[gnu::always_inline]] void unlock() noexcept {
    if (handoff_.load(std::memory_order_relaxed)) [[unlikely]] {  // First: afterwards the lock may be gone.
      return unlock_with_handoff();
    }
    held_.store(0, std::memory_order_release);
  }

 private:
  bool take() noexcept { return held_.exchange(1, std::memory_order_acquire) == 0; }
  bool spin_until(const auto& taken) noexcept;
  bool take_by_handoff(Clock::time_point deadline) noexcept;
  void lock_contended() noexcept;
  void unlock_with_handoff() noexcept;

  futex::Word held_{0};
  std::atomic<bool> handoff_{false};  // The lock is reserved for the first waiter.
  std::mutex waiters_;
};

/// Tells the processor that this thread is spinning.
inline void relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace dapl
