#pragma once

#include <array>
#include <optional>

#include "dapl/device/fabric_path.hpp"

/// A port's place in its subnet, as libibumad sees it. That takes no verbs device, and holds under a
/// simulator.
namespace dapl::sa {

/// Where a port's queries go.
struct SaAddress {
  std::uint16_t lid;
  std::uint8_t service_level;
  std::uint16_t partition_index;  ///< Of the default partition, in our port's table.
  /// Only if our port must send a global routing header.
  std::optional<std::array<std::uint8_t, 16>> gid{};

  bool operator==(const SaAddress&) const = default;
};

struct PortAttributes {
  std::uint16_t lid;
  std::uint16_t first_partition_key;
  SaAddress sa_address;

  bool operator==(const PortAttributes&) const = default;
};

/// Throws PathError if the port has no subnet administrator to ask.
PortAttributes attributes_of(const InfiniBandPort& port);

/// Of the first device that has one: `preferred`, if that is one of them. Throws PathError if there is none.
InfiniBandPort first_active_port(unsigned preferred = 1);

/// "port 1 of mlx5_0"
std::string name_of(const InfiniBandPort& port);

}  // namespace dapl::sa
