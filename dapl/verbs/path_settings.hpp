#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>

#include "dapl/device/device.hpp"

namespace dapl::verbs {

/// A `code` of 0 sets no bound.
constexpr ibv_mtu smaller_mtu(ibv_mtu mtu, std::uint8_t code) {
  return code != 0 && code < mtu ? static_cast<ibv_mtu>(code) : mtu;
}

/// Those attributes of a queue pair in which the subnet administrator has a say.
struct PathAttributes {
  std::uint8_t service_level;
  ibv_mtu mtu;
  std::uint8_t rate_code;
  std::uint8_t ack_timer;

  bool operator==(const PathAttributes&) const = default;
};

/// The settings that shape a queue pair's path. They are read when the device opens.
struct PathSettings {
  PathSettings();

  /// From a port that has `own_mtu`.
  [[nodiscard]] PathAttributes attributes_for(const QueuePairAddress& peer, ibv_mtu own_mtu) const;

  ibv_mtu max_mtu;
  std::uint8_t ack_timer;
  bool ack_timer_is_chosen;
  std::optional<std::uint8_t> ack_retry;
  std::uint8_t rnr_timer;
  std::uint8_t rnr_retry;
  std::uint8_t hop_limit;
  std::uint8_t traffic_class;
  std::uint8_t service_level;
  bool global_routing;
  std::optional<std::uint8_t> gid_index;
};

}  // namespace dapl::verbs
