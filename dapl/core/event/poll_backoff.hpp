#pragma once

#include <sched.h>

#include <cstdint>

#include "common/sys/event_count.hpp"

namespace dapl {

/// With more processes than cores, a thread that polls in vain may be keeping its peer from running. So the
/// thread yields after a long while, and sooner for as long as yielding brings quick results.
class PollBackoff {
 public:
  static PollBackoff& of_this_thread() noexcept;

  void on_found() noexcept { empty_polls_ = 0; }

  /// With no lock held.
  void on_empty() noexcept {
    ++empty_polls_;
    if (oversubscribed_ ? empty_polls_ >= polls_when_oversubscribed
                        : empty_polls_ % polls_per_clock_read == 0) [[unlikely]] {
      maybe_yield();
    }
  }

 private:
  static constexpr std::uint32_t polls_when_oversubscribed = 4;
  static constexpr std::uint32_t polls_per_clock_read = 64;

  [[gnu::noinline]] void maybe_yield() noexcept {
    using namespace std::chrono_literals;
    const auto now = Clock::now();
    if (empty_polls_ == polls_per_clock_read) spin_until_ = now + 40us;
    if (!oversubscribed_ && now < spin_until_) return;
    sched_yield();
    // Any shorter, and nobody else wanted the core; any longer, and the other thread was not our peer.
    const auto away = Clock::now() - now;
    oversubscribed_ = away > 1500ns && away < 500us;
    empty_polls_ = 0;
  }

  std::uint32_t empty_polls_ = 0;
  bool oversubscribed_ = false;
  Clock::time_point spin_until_;
};

}  // namespace dapl
