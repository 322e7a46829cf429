#pragma once

#include "datinfo/report.hpp"

namespace dapl::datinfo {

/// The hardware and software versions that a bug report needs. `device` need not exist.
Platform platform_of(const std::string& device);

}  // namespace dapl::datinfo
