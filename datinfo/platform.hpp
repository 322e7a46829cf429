#pragma once

#include "datinfo/report.hpp"

namespace dapl::datinfo {

/// What a report from another site must say of its hardware and software. `device` may be any name.
Platform platform_of(const std::string& device);

}  // namespace dapl::datinfo
