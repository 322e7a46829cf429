#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>

#include "dapltest/failure.hpp"
#include "dapltest/interruption.hpp"

namespace dapltest {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// The conditions that abort a wait for the peer.
struct WaitOptions {
  Seconds timeout;
  /// Requested when another thread of the test has failed.
  std::stop_token stop{};
  /// Detects a dead peer while the waiter has no connection of its own to it.
  std::function<bool()> peer_is_gone{};
  /// Changes while the peer makes progress that gives the waiter no event. Each change restarts the time-out.
  std::function<std::uint64_t()> peer_heartbeat{};

  /// Extends the time-out by what the slowest expected network needs for transfers that give the waiter no
  /// event.
  [[nodiscard]] WaitOptions extended_for(double round_trips, double bytes) const {
    constexpr Seconds slowest_round_trip{0.1};
    constexpr Seconds slowest_byte{1e-6};
    return {timeout + round_trips * slowest_round_trip + bytes * slowest_byte, stop, peer_is_gone,
            peer_heartbeat};
  }

  void throw_if_stopped() const {
    throw_if_interrupted();
    if (stop.stop_requested()) throw Failure("DAT_ABORT", "the test was stopped");
  }
};

}  // namespace dapltest
