#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <span>
#include <string_view>

/// The ports that the devices seem to have. Behind each is the Soft-RoCE device's only one.
///
/// DAPL_TEST_PORTS overrides the profile's. It has a word for each device, in the order in which the devices
/// are to be listed; a word without a name stands for all the others:
///
///   [DEVICE=]PORT[,PORT...]    where PORT is  [COUNT*]infiniband|ethernet:GBPS[:down][:no-gid]
namespace dapl::adapters {

constexpr std::uint8_t real_port = 1;

struct Port {
  bool is_infiniband = false;
  std::uint8_t width = 0;  ///< As in ibv_port_attr.
  std::uint8_t speed = 0;
  bool is_active = true;
  bool has_gids = true;
};

std::span<const Port> ports_of(const ibv_device& device);
/// Null if the device has no such port.
const Port* find_port(const ibv_context* context, std::uint32_t number);
/// Lower for a device that is listed earlier.
std::size_t position_of(const ibv_device* device);

}  // namespace dapl::adapters
