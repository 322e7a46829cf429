#pragma once

#include <string>

#include "common/sys/net/address_list.hpp"

/// The address that an scm adapter listens on and connects from. Both functions throw DAT_INVALID_ADDRESS if
/// there is none, and DAT_INVALID_PARAMETER for a malformed list.
namespace dapl::scm {

/// DAPL_SCM_NETDEV's address, or else one that peers can reach. It is independent of the verbs device.
AddressChoice address_for_verbs();

/// For the software device. `list` has interfaces, addresses, subnets, or "auto", which chooses as for verbs
/// but prefers the default route.
AddressChoice address_for_soft(const std::string& list);

}  // namespace dapl::scm
