#pragma once

#include <atomic>

/// SIGINT and SIGTERM. The handler only sets a flag, which every wait and every long loop tests, so that a
/// run unwinds as after any failure.
namespace dapltest {

namespace detail {
inline constinit std::atomic<int> interrupting_signal = 0;
[[noreturn]] void throw_interruption();
}  // namespace detail

/// A signal that comes a second or more after the first ends the process at once.
void catch_interruptions();

inline bool is_interrupted() { return detail::interrupting_signal.load(std::memory_order_relaxed) != 0; }

inline void throw_if_interrupted() {
  if (is_interrupted()) [[unlikely]] {
    detail::throw_interruption();
  }
}

/// Re-raises the caught signal, if any. A shell stops its loop only if the process dies by the signal.
void die_if_interrupted();

}  // namespace dapltest
