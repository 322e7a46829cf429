#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace dapl::ucm {

/// The DAPL_UCM_* settings, as they are when an HCA opens.
struct Options {
  using Duration = std::chrono::milliseconds;

  static Options from_settings();

  /// The time from one send to the next. With T for `first`, resends fall T, 2T, 4T... after the first send.
  static Duration timeout(Duration first, unsigned resends) {
    constexpr Duration longest = std::chrono::years(1);  // The settings' limits would overflow the clock.
    return resends == 0 ? first : std::min(first * (std::int64_t{1} << (resends - 1)), longest);
  }

  Duration reply_timeout;
  Duration rtu_timeout;
  Duration drep_timeout;
  Duration time_wait;
  Duration tick;
  unsigned tries;  ///< Of a REQ or a REP.
  unsigned dreq_resends;
  unsigned dreq_resends_at_close;  ///< Those that the HCA stays open for.
  std::size_t initial_connections;
  std::size_t max_connections;

  std::uint32_t queue_depth;
  std::uint32_t cq_depth;
  std::uint32_t sends_per_signal;
};

}  // namespace dapl::ucm
