#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "common/sys/clock.hpp"
#include "common/sys/lock.hpp"

namespace dapl {

/// A Lock that one thread takes with plain stores, once that thread has long been its only user. An atomic
/// operation would wait for all earlier stores, and those to a ring take as long as a whole message.
///
/// The owner of the bias sets `owner_inside_` and then checks `owner_`. Any other thread clears `owner_`, has
/// the kernel run a barrier on all threads, and waits until the owner is not inside.
class BiasedLock {
 public:
  /// Under the lock, in a process that is registered for membarrier. Until then this is a plain Lock.
  void allow_bias() noexcept;
  /// For the users of a lock that is never allowed a bias, who save the checks.
  Lock& plain() noexcept { return lock_; }

  [[gnu::always_inline]] void lock() noexcept {
    if (!enter_as_owner()) [[unlikely]] {
      lock_and_revoke();
    }
  }

  /// Not by a thread that holds the lock.
  [[gnu::always_inline]] bool try_lock() noexcept { return enter_as_owner() || try_lock_and_revoke(); }

  /// For a thread that only looks: it earns no bias, however often it comes.
  bool try_lock_until(Clock::time_point deadline) noexcept;

  [[gnu::always_inline]] void unlock() noexcept {
    if (owner_.load(std::memory_order_relaxed) == nullptr) [[unlikely]] {
      return unlock_without_bias();
    }
    owner_inside_.store(0, std::memory_order_release);
  }

 private:
  /// Differs between live threads, and is never null. The builtin saves a call, but gcc lacks it on POWER.
  static const void* this_thread() noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
    return __builtin_thread_pointer();
#else
    return reinterpret_cast<const void*>(pthread_self());
#endif
  }

  [[gnu::always_inline]] bool enter_as_owner() noexcept {
    const void* self = this_thread();
    if (owner_.load(std::memory_order_relaxed) != self) return false;
    owner_inside_.store(1, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (owner_.load(std::memory_order_relaxed) == self) [[likely]] {
      return true;
    }
    leave_to_revoker();
    return false;
  }

  void lock_and_revoke() noexcept;
  bool try_lock_and_revoke() noexcept;
  void unlock_without_bias() noexcept;
  void leave_to_revoker() noexcept;
  bool end_bias(Clock::time_point deadline) noexcept;
  void revoke() noexcept;

  std::atomic<const void*> owner_{nullptr};
  futex::Word owner_inside_{0};

  // Under lock_:
  bool biased_ = false;  // Until the owner is known to have left.
  /// The last owner, until it next comes by. It may have been preempted just before its store to
  /// `owner_inside_`, so no other thread can be given the bias.
  const void* last_owner_ = nullptr;
  const void* last_holder_ = nullptr;
  std::uint32_t streak_ = 0;         // How often last_holder_ has held the lock in a row.
  std::uint32_t streak_needed_ = 0;  // 0 for never.
  Clock::time_point last_revocation_;
  Lock lock_;
};

}  // namespace dapl
