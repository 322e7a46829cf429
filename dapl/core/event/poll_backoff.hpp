#pragma once

#include <sched.h>

#include <cstdint>

#include "common/sys/event_count.hpp"

namespace dapl {

/// With more processes than cores, a thread that polls in vain may be keeping its peer from running. So it
/// offers its core after a long while, and sooner for as long as that brings quick results.
class PollBackoff {
 public:
  static PollBackoff& of_this_thread() noexcept;

  void on_found() noexcept { empty_polls_ = 0; }

  /// With no lock held.
  void on_empty() noexcept {
    ++empty_polls_;
    if (crowded_ ? empty_polls_ >= polls_when_crowded : empty_polls_ % polls_between_looks == 0)
        [[unlikely]] {
      consider_giving_way();
    }
  }

 private:
  static constexpr std::uint32_t polls_when_crowded = 4;
  static constexpr std::uint32_t polls_between_looks = 64;  // At the clock.

  [[gnu::noinline]] void consider_giving_way() noexcept {
    using namespace std::chrono_literals;
    const auto now = Clock::now();
    if (empty_polls_ == polls_between_looks) patient_until_ = now + 40us;
    if (!crowded_ && now < patient_until_) return;
    sched_yield();
    // Any shorter, and nobody else wanted the core; any longer, and it was not one who waits for us.
    const auto away = Clock::now() - now;
    crowded_ = away > 1500ns && away < 500us;
    empty_polls_ = 0;
  }

  std::uint32_t empty_polls_ = 0;
  bool crowded_ = false;
  Clock::time_point patient_until_;
};

}  // namespace dapl
