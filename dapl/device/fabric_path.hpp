#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace dapl {

/// What an InfiniBand subnet administrator prescribes for the traffic to one port, in InfiniBand's codes.
struct FabricPath {
  std::uint8_t service_level;
  std::uint8_t mtu_code;
  std::uint8_t rate_code;
  std::uint8_t lifetime_code;  ///< A packet is under way for at most 4.096 us times 2 to this power.

  bool operator==(const FabricPath&) const = default;
};

constexpr unsigned bytes_of_mtu(unsigned code) { return 128U << code; }

constexpr std::uint16_t last_unicast_lid = 0xbfff;

/// A port whose fabric has a subnet administrator.
struct InfiniBandPort {
  std::string device;
  std::uint8_t number;
  /// Counts the changes of its LID, its subnet manager and the like. Null if no thread watches the port.
  const std::atomic<std::uint32_t>* changes = nullptr;
  bool requires_grh = false;  ///< IBV_QPF_GRH_REQUIRED, which sysfs does not show.
};

}  // namespace dapl
