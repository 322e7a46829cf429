#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "common/sys/net/socket_address.hpp"

namespace dapl {

/// One next hop of a unicast route.
struct IpRoute {
  int family;
  std::optional<Subnet> destination;  ///< Empty for a default route.
  std::optional<SocketAddress> preferred_source;
  std::uint32_t metric;
  unsigned interface_index = 0;
  bool has_gateway = false;
  std::optional<SocketAddress> gateway{};  ///< If it is of the route's family.
};

/// Goes through the main routing table, of IPv4 and of IPv6.
void for_each_route(const std::function<void(const IpRoute& route)>& take);

}  // namespace dapl
