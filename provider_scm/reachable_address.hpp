#pragma once

#include <optional>

#include "common/sys/net/address_list.hpp"

namespace dapl::scm {

/// What decides among addresses that are all fit for use.
enum class Preference {
  default_route,    ///< Then a route through a gateway, then the first.
  first_interface,  ///< As in the reference.
};

/// The address by which peers are likeliest to reach this host, as its links and its main routing table say.
/// Empty if only the loopback has one.
std::optional<AddressChoice> reachable_address(Preference preference);

}  // namespace dapl::scm
