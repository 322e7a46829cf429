#pragma once

#include "datinfo/report.hpp"

namespace dapl::datinfo {

/// A dat.conf with entries for each of `ports`, the active ones first, and then for the software device.
GeneratedConf generate_conf(std::vector<RdmaPort> ports);

}  // namespace dapl::datinfo
