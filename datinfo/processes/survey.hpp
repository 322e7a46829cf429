#pragma once

#include "datinfo/processes/report.hpp"

namespace dapl::datinfo {

/// Asks each of `processes`. With none named, it asks all that have an HCA open and would answer this user.
ProcessesReport survey(const std::vector<pid_t>& processes, std::chrono::seconds timeout);

}  // namespace dapl::datinfo
