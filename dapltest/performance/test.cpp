#include "dapltest/performance/test.hpp"

#include <ctime>

#include "dapltest/performance/bandwidth.hpp"
#include "dapltest/performance/latency.hpp"

namespace dapltest {
namespace {

Seconds processor_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

using Nanoseconds = std::chrono::duration<std::uint64_t, std::nano>;

}  // namespace

PerformanceResult PerformanceTest::run() {
  PerformanceResult result{.pipeline = link_.pipeline()};
  measure_bandwidth(result);
  if (!link_.plan().is_classic()) {
    prepare_for_latency(link_);
    link_.side_channel().send();
    link_.side_channel().await_signal();
  }
  measure_latency(link_, operations_done_, result.latency);
  confirm_last_atomic();
  link_.finish();
  return result;
}

double PerformanceTest::fraction_done() const {
  return static_cast<double>(operations_done_.get()) / (2.0 * link_.plan().iterations);
}

void PerformanceTest::measure_bandwidth(PerformanceResult& result) {
  const PerformancePlan& plan = link_.plan();
  link_.endpoints().set_polling(plan.poll);
  const Seconds processor_start = processor_time();
  const Seconds both_directions = time_of([&] {
    if (!plan.is_classic()) link_.side_channel().send();
    result.client_elapsed = run_stream(link_, operations_done_, result.post, result.reap);
    if (!plan.is_classic()) result.server_elapsed = Nanoseconds(link_.side_channel().await_value());
  });
  result.processor_time = processor_time() - processor_start;
  result.elapsed = plan.bidirectional ? both_directions : result.client_elapsed;
}

std::vector<DAT_EP_HANDLE> PerformanceTest::reservations() const {
  std::vector<DAT_EP_HANDLE> public_points(link_.plan().connections(), nullptr);
  return public_points;
}

void PerformanceTest::serve(TestListeners& listeners, Dialect client,
                            const std::function<bool()>& client_is_gone) {
  link_.accept(listeners, client, client_is_gone);
  if (!link_.plan().is_classic()) {
    serve_bandwidth();
    link_.side_channel().await_signal();
    confirm_last_atomic();
    prepare_for_latency(link_);
    link_.side_channel().send();
  }
  if (link_.plan().latency_method() != LatencyMethod::completion) answer_pings(link_);
  link_.finish();
}

void PerformanceTest::serve_bandwidth() {
  // Whenever the server is only a target it sleeps, as in a classic test.
  const bool takes_part = link_.plan().bidirectional || link_.receives_stream();
  link_.endpoints().set_polling(takes_part && link_.plan().poll);
  Timings unreported;
  link_.side_channel().await_signal();
  const Seconds elapsed = run_stream(link_, operations_done_, unreported, unreported);
  link_.side_channel().send(std::chrono::duration_cast<Nanoseconds>(elapsed).count());
  link_.endpoints().set_polling(false);
}

void PerformanceTest::confirm_last_atomic() {
  if (!is_atomic(link_.plan().transfer) || !link_.plan().streams(link_.side())) return;
  link_.post();
  link_.reap();
}

}  // namespace dapltest
