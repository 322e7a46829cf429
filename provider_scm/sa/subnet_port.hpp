#pragma once

#include <array>
#include <optional>

#include "dapl/device/fabric_path.hpp"

/// A port's subnet attributes, from libibumad, which needs no verbs device and works under ibsim.
namespace dapl::sa {

/// The address of the subnet administrator (SA).
struct SaAddress {
  std::uint16_t lid;
  std::uint8_t service_level;
  std::uint16_t partition_index;  ///< Of the default P_Key, in our port's table.
  /// Set only if our port requires a GRH.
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

/// An active port of the first device that has any: `preferred`, if it is active. Throws PathError if there
/// is none.
InfiniBandPort first_active_port(unsigned preferred = 1);

/// "port 1 of mlx5_0"
std::string name_of(const InfiniBandPort& port);

}  // namespace dapl::sa
