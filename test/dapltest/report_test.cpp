#include "dapltest/report.hpp"

#include <cmath>

#include "test/support/catch.hpp"

namespace dapltest {

using dapl::test::contains;
using namespace std::chrono_literals;

TEST_CASE("a transaction's statistics have the classic lines") {
  const TransactionPlan plan{.iterations = 1000,
                             .threads = 2,
                             .endpoints_per_thread = 5,
                             .operations = {{Side::client, Transfer::send, {100, 2}},
                                            {Side::server, Transfer::send, {300, 1}},
                                            {Side::client, Transfer::rdma_read, {400, 1}},
                                            {Side::server, Transfer::rdma_read, {100, 1}},
                                            {Side::server, Transfer::rdma_write, {700, 1}}}};
  CHECK(format_report(plan, 2s) ==
        "----- Stats ---- : 2 threads, 5 EPs\n"
        "Total WQE        :   25000.00 WQE/Sec\n"
        "Total Time       :       2.00 sec\n"
        "Total Send       :       2.00 MB -       1.00 MB/Sec\n"
        "Total Recv       :       3.00 MB -       1.50 MB/Sec\n"
        "Total RDMA Read  :       5.00 MB -       2.50 MB/Sec\n"
        "Total RDMA Write :       7.00 MB -       3.50 MB/Sec");
  CHECK_THAT(format_report(plan, 0s), !contains("inf") && !contains("nan"));
}

TEST_CASE("a performance test's statistics end in the line for scripts") {
  const PerformancePlan plan{1024, 8, true, Transfer::rdma_read, {2048, 2}};
  PerformanceResult result{.pipeline = 8, .elapsed = 500ms, .processor_time = 125ms};
  for (const auto latency : {9020ns, 3020ns, 15020ns}) result.latency.add(latency);
  result.post.add(1us);
  result.reap.add(2us);

  const std::string report = format_report(plan, result);
  CHECK(report.substr(report.rfind('\n') + 1) ==
        "raw: RR, 1024, 2048, 2, 8, 25.00, 2048.00, 8.00, 9.02, 1.00, 2.00 ");
  CHECK_THAT(report, contains("Latency\n"
                              "    Arithmetic mean      : 9.02 us\n"
                              "    maximum              : 15.02 us\n"
                              "    minimum              : 3.02 us\n"));
  CHECK_THAT(report, contains("Percentiles of the latency\n"
                              "    p50                  : 8.99 us\n"
                              "    p90                  : 15.01 us\n"));
  CHECK(format_sweep_row(plan, result) ==
        "      4096       8.00       2048     9.02     8.99    15.01    15.01    15.01");
  CHECK_THAT(format_report(plan, {}), !contains("inf") && !contains("nan"));
}

TEST_CASE("a bidirectional test reports each direction, and all bytes over the time of both") {
  const PerformancePlan plan{1024, 8, true, Transfer::send, {2048, 2}, true};
  const PerformanceResult result{
      .pipeline = 8, .elapsed = 2s, .client_elapsed = 1s, .server_elapsed = 1600ms};
  CHECK_THAT(format_report(plan, result),
             contains("    posted by the client : 4.00 MB/sec, 1024.00 ops/sec\n"
                      "    posted by the server : 2.50 MB/sec, 640.00 ops/sec\n") &&
                 contains("The latency is half a ping-pong of sends.\n") &&
                 contains("raw: SR, 1024, 2048, 2, 8, 0.00, 1024.00, 4.00, "));
  CHECK(format_sweep_row(plan, result).ends_with("     0.00         4.00         2.50"));
}

TEST_CASE("a quantile is within 0.4 % of the time of its rank, on every scale") {
  const std::chrono::nanoseconds unit = GENERATE(as<std::chrono::nanoseconds>{}, 1ns, 37ns, 1us, 13ms, 1h);
  Timings timings;
  for (int i = 1000; i > 0; --i) timings.add(i * unit);
  for (std::uint32_t rank = 1; rank <= 1000; ++rank) {
    CAPTURE(unit.count(), rank);
    REQUIRE(std::abs(timings.quantile(rank) / (rank * unit) - 1) <= 0.004);
  }
}

TEST_CASE("a rare slow repeat shows in the high quantiles only") {
  Timings timings;
  for (int i = 0; i < 99; ++i) timings.add(100ns);
  timings.add(1s);
  CHECK(timings.quantile(990) == Seconds(100ns));
  CHECK(timings.quantile(991) > 996ms);
  CHECK(timings.quantile(991) <= timings.longest());
}

TEST_CASE("with one repeat every figure is its time, and with none zero") {
  Timings timings;
  CHECK(timings.quantile(500) == 0s);
  CHECK(timings.mean() == 0s);
  timings.add(123457ns);
  for (const Seconds figure :
       {timings.quantile(1), timings.quantile(999), timings.mean(), timings.shortest()}) {
    CHECK(figure == timings.longest());
  }
}

}  // namespace dapltest
