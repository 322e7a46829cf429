#pragma once

#include <cstdint>
#include <string>

#include "dapltest/json_output.hpp"
#include "dapltest/protocol/plan.hpp"
#include "dapltest/timings.hpp"

/// What the tests measure, and the lines and the JSON that report it. Scripts parse both.
namespace dapltest {

struct PerformanceResult {
  std::uint32_t pipeline = 0;
  /// `elapsed` and `processor_time` cover the pipelined run, until both directions are over.
  Seconds elapsed{};
  Seconds processor_time{};
  /// How long each side's own operations took, by its own clock.
  Seconds client_elapsed{};
  Seconds server_elapsed{};
  Timings latency{};
  Timings post{};
  Timings reap{};
};

/// `elapsed` is the time of the slowest thread.
std::string format_report(const TransactionPlan& plan, Seconds elapsed);
JsonFields json_fields(const TransactionPlan& plan, Seconds elapsed);

std::string format_report(const PerformancePlan& plan, const PerformanceResult& result);
JsonFields json_fields(const PerformancePlan& plan, const PerformanceResult& result);

/// A sweep's table, which has a row for each size.
std::string format_sweep_heading(const PerformancePlan& plan);
std::string format_sweep_row(const PerformancePlan& plan, const PerformanceResult& result);

}  // namespace dapltest
