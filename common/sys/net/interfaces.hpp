#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/sys/net/socket_address.hpp"

namespace dapl {

struct Interface {
  unsigned index = 0;
  std::string name;
  bool up = false;
  bool has_carrier = false;
  bool loopback = false;
  /// A bridge whose ports, if any, all lead to this host's own containers and virtual machines.
  bool host_only = false;
};

/// One address of one of this host's network interfaces.
struct InterfaceAddress {
  Interface interface;
  std::string label;  ///< The interface's name, or an alias such as "ib0:1".
  SocketAddress address;
  unsigned prefix_length = 0;
  bool tentative = false;  ///< Duplicate address detection has not finished, so bind fails.
  bool secondary = false;  ///< Or in IPv6, temporary or deprecated.

  [[nodiscard]] Subnet subnet() const { return {address, prefix_length}; }
};

/// These are in the kernel's order, which has IPv4 before IPv6.
std::vector<Interface> network_interfaces();
std::vector<InterfaceAddress> interface_addresses(
    const std::vector<Interface>& interfaces = network_interfaces());

/// The first that has `address`.
std::optional<InterfaceAddress> interface_with(const SocketAddress& address);

/// Also true of an interface without an address, and of an alias such as "ib0:1" of one that exists.
bool interface_exists(const std::string& name);

}  // namespace dapl
