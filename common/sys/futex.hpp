#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

/// Sleeping on a word. No call is a cancellation point.
namespace dapl::futex {

using Word = std::atomic<std::uint32_t>;

/// Sleeps if `word` still holds `value`. It may return early, so callers loop.
inline void wait(Word& word, std::uint32_t value) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}

inline void wait_a_millisecond(Word& word, std::uint32_t value) noexcept {
  const timespec limit{.tv_sec = 0, .tv_nsec = 1'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &limit, nullptr, 0);
}

/// Only the address is used, so the woken thread may already have destroyed the word.
inline void wake(Word* word) noexcept {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace dapl::futex
