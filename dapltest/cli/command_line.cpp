#include "dapltest/cli/command_line.hpp"

#include <dat2/udat.h>
#include <strings.h>

#include <array>
#include <limits>
#include <span>
#include <utility>

#include "dapltest/failure.hpp"
#include "dapltest/modes/functions.hpp"
#include "dapltest/modes/limits.hpp"

namespace dapltest {
namespace {

using Operands = std::span<const std::string>;

constexpr std::uint32_t max_timeout_seconds = 3600;  // A DAT_TIMEOUT holds little more.
constexpr std::uint32_t max_limit_objects = 1'000'000;
constexpr std::uint32_t max_limit_width = 1024;
constexpr std::uint32_t default_sweep_end = 1048576;

std::uint32_t parse_qos(const std::string& word) {
  constexpr std::array<std::pair<const char*, DAT_QOS>, 5> levels{{{"BE", DAT_QOS_BEST_EFFORT},
                                                                   {"HT", DAT_QOS_HIGH_THROUGHPUT},
                                                                   {"LL", DAT_QOS_LOW_LATENCY},
                                                                   {"EC", DAT_QOS_ECONOMY},
                                                                   {"PM", DAT_QOS_PREMIUM}}};
  for (const auto& [name, qos] : levels) {
    if (strcasecmp(word.c_str(), name) == 0) return qos;
  }
  throw UsageError(text("-R takes BE, HT, LL, EC or PM, not \"{}\"", word));
}

CommonOptions take_common(Arguments& arguments) {
  CommonOptions common;
  if (auto device = arguments.take_value("-D")) {
    // An unset shell variable must not quietly select another device.
    if (device->empty()) throw UsageError("-D needs the name of an entry of dat.conf");
    common.device = std::move(*device);
  }
  if (const auto qualifier = arguments.take_value("-n")) {
    common.qualifier = parse_number(*qualifier, "-n", 1, std::numeric_limits<std::uint64_t>::max());
  }
  if (const auto qos = arguments.take_value("-R")) common.qos = parse_qos(*qos);
  common.debug = arguments.take_flag("-d");
  common.json = arguments.take_flag("--json");
  if (const auto seconds = arguments.take_value("--timeout")) {
    common.timeout = std::chrono::seconds(parse_number(*seconds, "--timeout", 1, max_timeout_seconds));
  }
  return common;
}

/// Removes the first operand if it is `word`.
bool skip(Operands& rest, std::string_view word) {
  if (rest.empty() || rest.front() != word) return false;
  rest = rest.subspan(1);
  return true;
}

std::string found(Operands rest) { return rest.empty() ? "nothing" : text("\"{}\"", rest.front()); }

Side take_side(Operands& rest) {
  for (const Side side : {Side::client, Side::server}) {
    if (skip(rest, name_of(side))) return side;
  }
  throw UsageError(text("an operation starts with client or server; found {}", found(rest)));
}

Transfer take_transfer(Operands& rest, std::string_view choices) {
  for (const Transfer transfer : {Transfer::send, Transfer::rdma_write, Transfer::rdma_read,
                                  Transfer::fetch_add, Transfer::compare_swap}) {
    if (skip(rest, name_of(transfer))) return transfer;
  }
  throw UsageError(text("an operation needs {}; found {}", choices, found(rest)));
}

Segments take_segments(Operands& rest, Segments segments = {}) {
  const auto take_number = [&rest](std::uint32_t& number, std::string_view what, std::uint64_t min,
                                   std::uint64_t max) {
    if (rest.empty() || rest.front().find_first_of("0123456789") != 0) return;
    number = static_cast<std::uint32_t>(parse_number(rest.front(), what, min, max));
    rest = rest.subspan(1);
  };
  take_number(segments.size, "a segment size", 0, max_transfer_bytes);
  take_number(segments.count, "a segment count", 1, max_segments);
  return segments;
}

TransactionPlan take_transaction(Arguments& arguments) {
  TransactionPlan plan;
  plan.iterations = arguments.take_count("-i", plan.iterations);
  plan.threads = arguments.take_count("-t", plan.threads, max_connections);
  plan.endpoints_per_thread = arguments.take_count("-w", plan.endpoints_per_thread, max_connections);
  plan.validate = arguments.take_flag("-V");
  plan.poll = arguments.take_flag("-P");
  plan.use_cno = arguments.take_flag("-Q");
  plan.reserved_service_points = arguments.take_flag("-r");

  const Words operands = arguments.take_operands();
  for (Operands rest = operands; !rest.empty();) {
    Operation& operation = plan.operations.emplace_back();
    operation.initiator = take_side(rest);
    operation.transfer = take_transfer(rest, "SR, RW or RR");
    operation.segments = take_segments(rest);
    operation.paired = skip(rest, "-f");
  }
  if (plan.validate) {
    for (const Operation& operation : validation_barrier()) plan.operations.push_back(operation);
  }
  return plan;
}

PerformancePlan take_performance(Arguments& arguments, Segments fallback) {
  PerformancePlan plan;
  plan.iterations = arguments.take_count("-i", plan.iterations);
  plan.pipeline = arguments.take_count("-p", plan.pipeline);
  const std::string waiting = arguments.take_value("-m").value_or("b");
  plan.poll = waiting.starts_with('p');
  if (!plan.poll && !waiting.starts_with('b')) throw UsageError(text("-m takes b or p, not \"{}\"", waiting));
  plan.bidirectional = arguments.take_flag("-b");
  plan.ping_pong = arguments.take_flag("--ping-pong");

  const Words operands = arguments.take_operands();
  Operands rest = operands;
  plan.transfer = take_transfer(rest, "SR, RW, RR, FA or CS");
  plan.segments = take_segments(rest, is_atomic(plan.transfer) ? Segments{atomic_size} : fallback);
  if (!rest.empty())
    throw UsageError(text("the performance test takes one operation; found {}", found(rest)));
  return plan;
}

ClientMode take_client(Arguments& arguments, Plan plan) {
  std::string server = arguments.take_value("-s").value_or("");
  if (server.empty()) throw UsageError("-s must name the server");
  if (const auto error = find_plan_error(plan)) throw UsageError(*error);
  return {std::move(server), std::move(plan)};
}

ClientMode take_performance_client(Arguments& arguments) {
  const auto sweep = arguments.take_value("--sweep");
  const PerformancePlan plan = take_performance(arguments, sweep ? Segments{default_sweep_end} : Segments{});
  if (sweep && is_atomic(plan.transfer)) {
    throw UsageError(
        text("--sweep does not go with {}, which always has {} bytes", name_of(plan.transfer), atomic_size));
  }
  ClientMode mode = take_client(arguments, plan);
  if (!sweep) return mode;
  if (plan.segments.size == 0) throw UsageError("a sweep cannot end at a size of 0");
  mode.sweep_start =
      static_cast<std::uint32_t>(parse_number(*sweep, "the first size of a sweep", 1, plan.segments.size));
  return mode;
}

LimitMode take_limits(Arguments& arguments) {
  LimitMode mode;
  mode.maximum = arguments.take_count("-m", mode.maximum, max_limit_objects);
  mode.width = arguments.take_count("-w", mode.width, max_limit_width);
  mode.tests = arguments.take_operands();
  for (const std::string& test : mode.tests) {
    if (!is_limit_test(test)) throw UsageError(text("there is no limit test \"{}\"", test));
  }
  return mode;
}

FunctionMode take_functions(Arguments& arguments) {
  FunctionMode mode{arguments.take_value("-f").value_or("")};
  if (mode.feature.empty()) throw UsageError("-f must name the feature to test");
  const std::size_t cases = count_function_cases(mode.feature);
  if (cases == 0) throw UsageError(text("there is no feature \"{}\"", mode.feature));

  constexpr std::string_view prefix = "case";
  for (const std::string& word : arguments.take_operands()) {
    if (!word.starts_with(prefix)) throw UsageError(text("cases are named like case0, not \"{}\"", word));
    mode.cases.push_back(
        parse_number(word.substr(prefix.size()), text("a case of {}", mode.feature), 0, cases - 1));
  }
  // OFA DAPL's dapltest accepts these and does nothing with them, so scripts may pass them.
  for (const char* unused : {"-s", "-i", "-t", "-v"}) arguments.take_value(unused);
  return mode;
}

Options interpret(Arguments& arguments, const std::string& mode) {
  Options options{take_common(arguments), ServerMode{}};
  if (mode.starts_with('T')) {
    options.mode = take_client(arguments, take_transaction(arguments));
  } else if (mode.starts_with('P')) {
    options.mode = take_performance_client(arguments);
  } else if (mode.starts_with('Q')) {
    options.mode = take_client(arguments, QuitPlan{});
  } else if (mode.starts_with('L')) {
    options.mode = take_limits(arguments);
  } else if (mode.starts_with('F')) {
    options.mode = take_functions(arguments);
  } else if (!mode.starts_with('S')) {
    throw UsageError(text("-T takes S, T, P, Q, L or F, not \"{}\"", mode));
  }
  arguments.finish(text("-T {}", mode.front()));
  return options;
}

}  // namespace

Options parse_command_line(const Words& words) {
  Arguments arguments(words);
  if (arguments.take_flag("--help") || arguments.take_flag("-h")) return {{}, HelpMode{}};
  const bool json = arguments.take_flag("--json");
  if (arguments.take_flag("--version")) return {{.json = json}, VersionMode{}};

  auto mode = arguments.take_value("-T");
  if (const auto script = mode ? std::nullopt : arguments.take_value("-f")) {
    arguments.finish("a script file");
    arguments = Arguments(read_script(*script));
    mode = arguments.take_value("-T");
  }
  Options options = interpret(arguments, mode.value_or("S"));
  options.common.json |= json;
  return options;
}

}  // namespace dapltest
