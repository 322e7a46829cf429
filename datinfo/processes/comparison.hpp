#pragma once

#include "datinfo/processes/report.hpp"

namespace dapl::datinfo {

/// Gives the connections of `process` their rates since the report `before`, and finds the stalled ones.
void compare(ProcessReport& process, const ProcessReport& before);

}  // namespace dapl::datinfo
