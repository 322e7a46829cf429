#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "dapltest/failure.hpp"
#include "dapltest/interruption.hpp"

namespace dapltest {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// What ends a wait for the peer, other than the event that is awaited.
struct WaitOptions {
  Seconds timeout;
  /// Requested when another thread of the test has failed.
  std::stop_token stop{};
  /// Tells of a peer that is gone, where no connection of the waiter's own would.
  std::function<bool()> peer_is_gone{};

  /// Adds the time that the slowest network we expect needs for work that the waiter cannot watch.
  [[nodiscard]] WaitOptions extended_for(double round_trips, double bytes) const {
    constexpr Seconds slowest_round_trip{0.1};
    constexpr Seconds slowest_byte{1e-6};
    return {timeout + round_trips * slowest_round_trip + bytes * slowest_byte, stop, peer_is_gone};
  }

  void throw_if_stopped() const {
    throw_if_interrupted();
    if (stop.stop_requested()) throw Failure("DAT_ABORT", "the test was stopped");
  }
};

}  // namespace dapltest
