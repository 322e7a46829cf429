#pragma once

#include <string>

#include "common/sys/net/address_list.hpp"

namespace dapl::cma {

/// The addresses that `list`, of interfaces, addresses, subnets and host names, may stand for; the likeliest
/// first. Throws DAT_INVALID_ADDRESS if there is none, and DAT_INVALID_PARAMETER if it is malformed.
AddressChoices addresses_for(const std::string& list);

}  // namespace dapl::cma
