#pragma once

#include "dapltest/performance/link.hpp"
#include "dapltest/progress.hpp"
#include "dapltest/timings.hpp"

/// The latency measurement, by the plan's method.
namespace dapltest {

/// Each side must have done this before the client begins.
void prepare_for_latency(PerformanceLink& link);

/// The client's part.
void measure_latency(PerformanceLink& link, ProgressCounter& operations_done, Timings& latency);

/// The server's part of a ping-pong.
void answer_pings(PerformanceLink& link);

}  // namespace dapltest
