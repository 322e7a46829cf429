#pragma once

#include <chrono>
#include <ctime>

namespace dapl {

using Clock = std::chrono::steady_clock;

/// For a system call that takes an absolute time of CLOCK_MONOTONIC.
inline timespec as_timespec(Clock::time_point time) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {.tv_sec = seconds.time_since_epoch().count(), .tv_nsec = (time - seconds).count()};
}

}  // namespace dapl
