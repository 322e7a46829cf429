#pragma once

#include <functional>
#include <vector>

#include "dapltest/performance/link.hpp"
#include "dapltest/progress.hpp"
#include "dapltest/report.hpp"

namespace dapltest {

/// One side of a performance test. In a classic test the server is only a passive target. An extended test
/// has these steps; the client sends first on both connections, as iWARP requires.
///
/// 1. The client and then the server send their PerformanceSetup, on the measured connection.
/// 2. The client signals the start. The streams run, with credits for sends.
/// 3. The server signals how long its stream took, in nanoseconds.
/// 4. The client signals that its streams are over, and the server that it is ready for the latency.
/// 5. After the latency the client signals the end, and disconnects.
class PerformanceTest {
 public:
  PerformanceTest(const Adapter& adapter, const PerformancePlan& plan, Side side, Seconds timeout)
      : link_(adapter, plan, side, timeout) {}

  /// Client: call connect, then run.
  void connect(const Destination& first, Dialect server) { link_.connect(first, server); }
  PerformanceResult run();
  /// Thread-safe.
  [[nodiscard]] double fraction_done() const;

  /// The connections come through public service points.
  [[nodiscard]] std::vector<DAT_EP_HANDLE> reservations() const;
  void serve(TestListeners& listeners, Dialect client, const std::function<bool()>& client_is_gone);

 private:
  void measure_bandwidth(PerformanceResult& result);
  void serve_bandwidth();
  /// An atomic's result shows the effect of the one before it, so one more follows those that are timed.
  void confirm_last_atomic();

  PerformanceLink link_;
  ProgressCounter operations_done_;
};

}  // namespace dapltest
