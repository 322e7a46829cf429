#pragma once

#include <algorithm>
#include <cstdint>

#include "common/sys/event_count.hpp"

namespace dapl::soft {

/// Keeps a ring's polling reader a batch behind a writer that streams.
///
/// A reader that has caught up polls the very line that is written next, and that cache line then bounces
/// between the cores for each message. So after a long run of messages with none going back, the reader waits
/// for a whole batch, but only briefly; and if none comes, the reader needs a longer run before it tries
/// again.
class RecvBatcher {
 public:
  static constexpr std::uint32_t batch = 16;

  void on_received() noexcept { ++run_; }
  void on_sent() noexcept { run_ = 0; }

  /// Whether the next message follows one of ours, and so is likely to be answered.
  [[nodiscard]] bool is_ping_pong() const noexcept { return run_ == 0; }

  /// Whether to skip this poll of the ring. `take_batch` says whether a whole batch has arrived.
  template <typename TakeBatch>
  bool should_wait(const TakeBatch& take_batch) noexcept {
    if (run_ < run_needed_) return false;
    const bool paused = pause_ends_ != Clock::time_point();
    if (paused && Clock::now() < pause_ends_) return true;
    pause_ends_ = {};
    if (take_batch()) {
      run_needed_ = shortest_run;
      run_ = shortest_run - batch;
    } else if (paused) {
      run_needed_ = std::min(2 * run_needed_, longest_run);
      run_ = 0;
    } else {
      pause_ends_ = Clock::now() + pause;
      return true;
    }
    return false;
  }

 private:
  static constexpr std::uint32_t shortest_run = 32;
  static constexpr std::uint32_t longest_run = 1024;
  static constexpr std::chrono::nanoseconds pause{1500};

  std::uint32_t run_ = 0;
  std::uint32_t run_needed_ = shortest_run;
  Clock::time_point pause_ends_;
};

}  // namespace dapl::soft
