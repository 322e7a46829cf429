#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "dapltest/dat/endpoints.hpp"
#include "dapltest/exchange/test_listeners.hpp"
#include "dapltest/progress.hpp"
#include "dapltest/protocol/messages.hpp"
#include "dapltest/report.hpp"

namespace dapltest {

/// One side of a performance test. The constructor allocates all resources, before the peer depends on them.
class PerformanceTest {
 public:
  PerformanceTest(const Adapter& adapter, const PerformancePlan& plan, Side side, Seconds timeout);

  /// Client: call connect, then run.
  void connect(const Destination& server_point, Dialect server);
  PerformanceResult run();
  /// Thread-safe.
  [[nodiscard]] double fraction_done() const;

  /// The one connection comes through a public service point.
  static std::vector<DAT_EP_HANDLE> reservations() { return {nullptr}; }
  /// Runs the server's side, which is only the passive target of the RDMA operations.
  void serve(TestListeners& listeners, Dialect client, const std::function<bool()>& client_is_gone);

 private:
  /// Halves `pipeline_` until the adapter can create an endpoint of that depth.
  Endpoints deepest_endpoint();
  void measure_bandwidth(PerformanceResult& result);
  void measure_latency(PerformanceResult& result);

  PerformancePlan plan_;
  WaitOptions wait_;
  std::uint32_t pipeline_;
  ProgressCounter operations_done_;
  MemoryRecord target_{};
  MemoryReservation memory_;
  ProtectionZone zone_;
  Buffer data_;
  Buffer message_out_;
  Buffer message_in_;
  Endpoints endpoint_;  // Freed first, so that the peer loses access before the memory goes.
};

}  // namespace dapltest
