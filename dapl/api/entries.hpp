#pragma once

#include <string_view>

#include "dapl/core/object/provider_entry.hpp"

namespace dapl::api {

/// The entry of this name that the registry knows us by now. Throws if there is none.
const ProviderEntry& registered_entry(std::string_view name);

}  // namespace dapl::api
