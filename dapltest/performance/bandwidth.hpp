#pragma once

#include "dapltest/performance/link.hpp"
#include "dapltest/progress.hpp"
#include "dapltest/timings.hpp"

namespace dapltest {

/// Runs this side's part of the bandwidth measurement: its own operations, if it has any, and the receives
/// for the peer's. Returns how long its own took; sends count until the peer has received them.
///
/// `post` and `reap` get samples of those calls' times.
Seconds run_stream(PerformanceLink& link, ProgressCounter& operations_done, Timings& post, Timings& reap);

}  // namespace dapltest
