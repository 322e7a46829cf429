#include "dapltest/report.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace dapltest {
namespace {

constexpr double mebibyte = 1048576;

struct Percentile {
  std::string_view label;
  std::string_view key;
  std::uint32_t thousandths;
};

constexpr auto percentiles = std::to_array<Percentile>(
    {{"p50", "p50", 500}, {"p90", "p90", 900}, {"p99", "p99", 990}, {"p99.9", "p999", 999}});

/// Avoids a division by zero for a run shorter than the clock's resolution.
double per_second(double amount, Seconds elapsed) {
  return amount / std::max<Seconds>(elapsed, Clock::duration(1)).count();
}

double microseconds(Seconds time) { return time / std::chrono::microseconds(1); }

/// What a whole transaction test moves. Sent and received bytes are the client's.
struct Traffic {
  explicit Traffic(const TransactionPlan& plan) {
    const std::uint64_t repeats = std::uint64_t{plan.iterations} * plan.connections();
    for (const Operation& operation : plan.operations) {
      operations += repeats;
      total_for(operation) += repeats * operation.segments.bytes();
    }
  }

  std::uint64_t& total_for(const Operation& operation) {
    if (operation.transfer == Transfer::send) return operation.initiator == Side::client ? sent : received;
    return operation.transfer == Transfer::rdma_read ? read : written;
  }

  std::uint64_t operations = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t read = 0;
  std::uint64_t written = 0;
};

/// The figures of a performance test's pipelined run, or of one direction of it.
struct Rates {
  Rates(std::uint64_t operations, Segments segments, Seconds elapsed)
      : bytes(operations * segments.bytes()),
        operations_per_second(per_second(static_cast<double>(operations), elapsed)),
        bytes_per_second(per_second(static_cast<double>(bytes), elapsed)) {}
  Rates(const PerformancePlan& plan, const PerformanceResult& result)
      : Rates(std::uint64_t{plan.iterations} * (plan.bidirectional ? 2 : 1), plan.segments, result.elapsed) {}

  std::uint64_t bytes;
  double operations_per_second;
  double bytes_per_second;
};

double processor_percent(const PerformanceResult& result) {
  return 100 * per_second(result.processor_time.count(), result.elapsed);
}

/// A direction is named after the side that posts its operations.
struct Direction {
  std::string_view side;
  Seconds elapsed;
  Rates rates;
};

/// Empty unless the test is bidirectional.
std::vector<Direction> directions_of(const PerformancePlan& plan, const PerformanceResult& result) {
  if (!plan.bidirectional) return {};
  const auto direction = [&plan](Side side, Seconds elapsed) {
    return Direction{name_of(side), elapsed, {plan.iterations, plan.segments, elapsed}};
  };
  return {direction(Side::client, result.client_elapsed), direction(Side::server, result.server_elapsed)};
}

std::string format_directions(const PerformancePlan& plan, const PerformanceResult& result) {
  std::string lines;
  for (const Direction& direction : directions_of(plan, result)) {
    lines += text("    posted by the {} : {:.2f} MB/sec, {:.2f} ops/sec\n", direction.side,
                  direction.rates.bytes_per_second / mebibyte, direction.rates.operations_per_second);
  }
  return lines.empty() ? lines : text("Each direction of the totals above\n{}\n", lines);
}

struct MethodNames {
  std::string_view key;
  std::string_view words;
};

MethodNames latency_method_of(const PerformancePlan& plan) {
  const LatencyMethod method = plan.latency_method();
  if (method == LatencyMethod::completion) return {"completion", "from post to completion"};
  if (method == LatencyMethod::send_ping_pong) return {"send_ping_pong", "half a ping-pong of sends"};
  return {"write_ping_pong", "half a ping-pong of writes, polling on memory"};
}

std::string wait_mode_of(const PerformancePlan& plan) { return plan.poll ? "polling" : "blocking"; }

std::string format_time(std::string_view label, Seconds time) {
  return text("    {:<21}: {:.2f} us\n", label, microseconds(time));
}

std::string format_timings(std::string_view title, const Timings& timings) {
  return text("{}\n{}{}{}\n", title, format_time("Arithmetic mean", timings.mean()),
              format_time("maximum", timings.longest()), format_time("minimum", timings.shortest()));
}

/// A separate block, worded so that no script that parses the classic lines matches it.
std::string format_percentiles(const Timings& latency) {
  std::string lines = "Percentiles of the latency\n";
  for (const Percentile& percentile : percentiles) {
    lines += format_time(percentile.label, latency.quantile(percentile.thousandths));
  }
  return lines + '\n';
}

JsonFields json_fields(std::string_view name, const Timings& timings) {
  return {{text("{}_mean_us", name), microseconds(timings.mean())},
          {text("{}_min_us", name), microseconds(timings.shortest())},
          {text("{}_max_us", name), microseconds(timings.longest())}};
}

}  // namespace

std::string format_report(const TransactionPlan& plan, Seconds elapsed) {
  const Traffic traffic(plan);
  const auto line = [elapsed](std::string_view label, std::uint64_t bytes) {
    const double megabytes = static_cast<double>(bytes) / 1e6;
    return text("\nTotal {:<11}: {:10.2f} MB - {:10.2f} MB/Sec", label, megabytes,
                per_second(megabytes, elapsed));
  };
  return text(
             "----- Stats ---- : {} threads, {} EPs\n"
             "Total WQE        : {:10.2f} WQE/Sec\n"
             "Total Time       : {:10.2f} sec",
             plan.threads, plan.endpoints_per_thread,
             per_second(static_cast<double>(traffic.operations), elapsed), elapsed.count()) +
         line("Send", traffic.sent) + line("Recv", traffic.received) + line("RDMA Read", traffic.read) +
         line("RDMA Write", traffic.written);
}

JsonFields json_fields(const TransactionPlan& plan, Seconds elapsed) {
  const Traffic traffic(plan);
  return {{"iterations", plan.iterations},
          {"threads", plan.threads},
          {"endpoints_per_thread", plan.endpoints_per_thread},
          {"validated", plan.validate},
          {"seconds", elapsed.count()},
          {"operations", traffic.operations},
          {"operations_per_second", per_second(static_cast<double>(traffic.operations), elapsed)},
          {"bytes_sent", traffic.sent},
          {"bytes_received", traffic.received},
          {"bytes_read", traffic.read},
          {"bytes_written", traffic.written}};
}

std::string format_report(const PerformancePlan& plan, const PerformanceResult& result) {
  const Rates rates(plan, result);
  const double bandwidth = rates.bytes_per_second / mebibyte;
  return text(
             "------------------------- Statistics -------------------------\n"
             "    Mode                 : {}\n"
             "    Operation Type       : {}\n"
             "    Number of Operations : {}\n"
             "    Segment Size         : {}\n"
             "    Number of Segments   : {}\n"
             "    Pipeline Length      : {}\n\n"
             "    Total Time           : {:.6f} sec\n"
             "    Total Data Exchanged : {:.2f} MB\n"
             "    CPU Utilization      : {:.2f}\n"
             "    Operation Throughput : {:.2f} ops/sec\n"
             "    Bandwidth            : {:.2f} MB/sec\n\n",
             wait_mode_of(plan), name_of(plan.transfer), plan.iterations, plan.segments.size,
             plan.segments.count, result.pipeline, result.elapsed.count(),
             static_cast<double>(rates.bytes) / mebibyte, processor_percent(result),
             rates.operations_per_second, bandwidth) +
         format_directions(plan, result) + format_timings("Latency", result.latency) +
         format_timings("Time Per Post", result.post) + format_timings("Time Per Reap", result.reap) +
         format_percentiles(result.latency) +
         text(
             "The latency is {}.\n"
             "One MB is 1048576 bytes here.\n"
             "raw: {}, {}, {}, {}, {}, {:.2f}, {:.2f}, {:.2f}, {:.2f}, {:.2f}, {:.2f} ",
             latency_method_of(plan).words, name_of(plan.transfer), plan.iterations, plan.segments.size,
             plan.segments.count, result.pipeline, processor_percent(result), rates.operations_per_second,
             bandwidth, microseconds(result.latency.mean()), microseconds(result.post.mean()),
             microseconds(result.reap.mean()));
}

JsonFields json_fields(const PerformancePlan& plan, const PerformanceResult& result) {
  const Rates rates(plan, result);
  JsonFields fields{{"operation", text("{}", name_of(plan.transfer))},
                    {"bidirectional", plan.bidirectional},
                    {"waiting", wait_mode_of(plan)},
                    {"iterations", plan.iterations},
                    {"segment_size", plan.segments.size},
                    {"segments", plan.segments.count},
                    {"pipeline", result.pipeline},
                    {"seconds", result.elapsed.count()},
                    {"bytes", rates.bytes},
                    {"cpu_percent", processor_percent(result)},
                    {"operations_per_second", rates.operations_per_second},
                    {"bytes_per_second", rates.bytes_per_second}};
  for (const Direction& direction : directions_of(plan, result)) {
    fields.emplace_back(text("{}_seconds", direction.side), direction.elapsed.count());
    fields.emplace_back(text("{}_operations_per_second", direction.side),
                        direction.rates.operations_per_second);
    fields.emplace_back(text("{}_bytes_per_second", direction.side), direction.rates.bytes_per_second);
  }
  fields.emplace_back("latency_method", std::string(latency_method_of(plan).key));
  fields = fields + json_fields("latency", result.latency);
  for (const Percentile& percentile : percentiles) {
    fields.emplace_back(text("latency_{}_us", percentile.key),
                        microseconds(result.latency.quantile(percentile.thousandths)));
  }
  return fields + json_fields("post", result.post) + json_fields("reap", result.reap);
}

std::string format_sweep_heading(const PerformancePlan& plan) {
  std::string lines = text("{}, {} operations of each size{}; latency in us, {}\n{:>10} {:>10} {:>10} {:>8}",
                           name_of(plan.transfer), plan.iterations, plan.bidirectional ? " each way" : "",
                           latency_method_of(plan).words, "bytes", "MiB/s", "ops/s", "mean");
  for (const Percentile& percentile : percentiles) lines += text(" {:>8}", percentile.label);
  if (plan.bidirectional) lines += text(" {:>12} {:>12}", "client-MiB/s", "server-MiB/s");
  return lines;
}

std::string format_sweep_row(const PerformancePlan& plan, const PerformanceResult& result) {
  const Rates rates(plan, result);
  std::string row =
      text("{:10} {:10.2f} {:10.0f} {:8.2f}", plan.segments.bytes(), rates.bytes_per_second / mebibyte,
           rates.operations_per_second, microseconds(result.latency.mean()));
  for (const Percentile& percentile : percentiles) {
    row += text(" {:8.2f}", microseconds(result.latency.quantile(percentile.thousandths)));
  }
  for (const Direction& direction : directions_of(plan, result))
    row += text(" {:12.2f}", direction.rates.bytes_per_second / mebibyte);
  return row;
}

}  // namespace dapltest
