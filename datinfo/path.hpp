#pragma once

#include "datinfo/report.hpp"

namespace dapl::datinfo {

/// Queries the SA for a path record as scm would, from the port of `entry` or else the first active port.
/// Throws if there is no path.
PathReport look_up_path(std::uint16_t lid, const std::optional<std::string>& entry);

}  // namespace dapl::datinfo
