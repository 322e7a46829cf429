#pragma once

#include <functional>

#include "datinfo/processes/report.hpp"

namespace dapl::datinfo {

struct Observation {
  std::vector<pid_t> processes;  ///< None stands for all.
  std::chrono::seconds timeout{5};
  /// Longer than rdma_cm's RNR timer of 655 ms, so that the port's counter moves in it.
  std::chrono::duration<double> interval{1};
  std::optional<unsigned> count;  ///< Of the reports that `watch` makes.
};

/// One report. If a connection waits, its process is asked again after the interval, to see whether it moves.
ProcessesReport look(const Observation& observation);

/// Calls `show` after each interval, until the count is reached or all named processes have exited.
void watch(const Observation& observation, const std::function<void(const ProcessesReport&)>& show);

}  // namespace dapl::datinfo
