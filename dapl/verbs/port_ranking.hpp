#pragma once

#include <cstdint>
#include <span>
#include <string>

/// Which port the device string "auto" takes. Only what like nodes have in common counts, so that they agree.
namespace dapl::verbs {

struct ActivePort {
  std::string device;
  std::uint8_t number = 1;
  bool has_gid = true;
  bool is_infiniband = false;
  unsigned megabits = 0;
  /// On the PCI bus; empty for a software driver. Names may follow the order in which the devices were
  /// probed.
  std::string bus_address{};
};

/// A link's nominal rate, from ibv_port_attr's codes. 0 if either is unknown.
unsigned megabits_of(std::uint8_t active_width, std::uint8_t active_speed);

struct PortChoice {
  ActivePort port;
  std::string reason;
};

/// `ports` is not empty. A `preferred` number above 1 counts for more than the kind of link and its rate.
PortChoice best_port(std::span<const ActivePort> ports, unsigned preferred);

}  // namespace dapl::verbs
