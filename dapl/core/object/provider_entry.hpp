#pragma once

#include <dat2/udat.h>
//
#include <dat2/dat_registry.h>

#include <string>

namespace dapl {

/// A dat.conf entry that this provider serves. The entry lasts as long as the process, since handles point to
/// its table.
struct ProviderEntry {
  DAT_PROVIDER table;
  DAT_PROVIDER_INFO info;
  std::string device_string;
};

}  // namespace dapl
