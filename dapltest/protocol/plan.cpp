#include "dapltest/protocol/plan.hpp"

#include <algorithm>
#include <array>

#include "dapltest/failure.hpp"

namespace dapltest {
namespace {

using PlanError = std::optional<std::string>;

PlanError error_in(const Segments& segments) {
  if (segments.count == 0 || segments.count > max_segments) {
    return text("an operation has 1 to {} segments, not {}", max_segments, segments.count);
  }
  if (segments.bytes() > max_transfer_bytes) {
    return text("an operation moves at most {} bytes, not {}", max_transfer_bytes, segments.bytes());
  }
  return std::nullopt;
}

PlanError error_in_pairs(const std::vector<Operation>& operations) {
  const char* const rule = "-f comes in pairs: first on a client SR, then on a server SR";
  std::size_t unanswered = 0;
  for (const Operation& operation : operations) {
    if (!operation.paired) continue;
    if (operation.transfer != Transfer::send) return "-f is for SR operations only";
    if (operation.initiator == Side::server && unanswered == 0) return rule;
    unanswered = operation.initiator == Side::client ? unanswered + 1 : unanswered - 1;
  }
  return unanswered == 0 ? PlanError{} : rule;
}

bool has_send(const std::vector<Operation>& operations, Side initiator) {
  return std::any_of(operations.begin(), operations.end(), [initiator](const Operation& operation) {
    return operation.initiator == initiator && operation.transfer == Transfer::send;
  });
}

bool ends_in_barrier(const std::vector<Operation>& operations) {
  const std::vector<Operation> barrier = validation_barrier();
  return operations.size() >= barrier.size() &&
         std::equal(barrier.rbegin(), barrier.rend(), operations.rbegin());
}

PlanError error_in(const TransactionPlan& plan) {
  if (plan.iterations == 0) return "a test needs at least one iteration";
  const std::uint64_t connections = std::uint64_t{plan.threads} * plan.endpoints_per_thread;
  if (connections == 0 || connections > max_connections) {
    return text("threads times endpoints must be 1 to {}, not {}", max_connections, connections);
  }
  if (plan.operations.size() > max_operations) {
    return text("a test has at most {} operations, including the three that -V adds", max_operations);
  }
  for (const Operation& operation : plan.operations) {
    if (is_atomic(operation.transfer)) return "FA and CS are for the performance test only";
    if (PlanError error = error_in(operation.segments)) return error;
  }
  if (plan.validate && !ends_in_barrier(plan.operations)) {
    return "a validated test must end in the three operations that -V adds";
  }
  if (!has_send(plan.operations, Side::client) || !has_send(plan.operations, Side::server)) {
    return "a test needs both a client SR and a server SR, or -V";
  }
  return error_in_pairs(plan.operations);
}

PlanError error_in(const PerformancePlan& plan) {
  if (plan.iterations == 0) return "a test needs at least one iteration";
  if (plan.pipeline == 0) return "the pipeline must hold at least one operation";
  if (is_atomic(plan.transfer) && plan.segments != Segments{atomic_size, 1}) {
    return text("{} works on one segment of {} bytes", name_of(plan.transfer), atomic_size);
  }
  if (plan.ping_pong && plan.latency_method() == LatencyMethod::completion) {
    return text("--ping-pong is for RW and SR; {} is a round trip by itself", name_of(plan.transfer));
  }
  if (plan.latency_method() == LatencyMethod::write_ping_pong && plan.segments.size == 0) {
    return "a ping-pong of RW needs at least one byte to poll";
  }
  return error_in(plan.segments);
}

PlanError error_in(const QuitPlan& /*plan*/) { return std::nullopt; }

}  // namespace

std::string_view name_of(Side side) { return side == Side::client ? "client" : "server"; }

std::string_view name_of(Transfer transfer) {
  constexpr auto names = std::to_array<std::string_view>({"RR", "RW", "SR", "FA", "CS"});
  return names.at(static_cast<std::size_t>(transfer));
}

Side Operation::source() const { return transfer == Transfer::rdma_read ? peer_of(initiator) : initiator; }

std::string describe(const Operation& operation) {
  return text("{} {} {} {}{}", name_of(operation.initiator), name_of(operation.transfer),
              operation.segments.size, operation.segments.count, operation.paired ? " -f" : "");
}

std::vector<Operation> validation_barrier() {
  return {{.initiator = Side::server}, {.initiator = Side::client}, {.initiator = Side::server}};
}

std::uint64_t TransactionPlan::bytes_per_iteration() const {
  std::uint64_t bytes = 0;
  for (const Operation& operation : operations) bytes += operation.segments.bytes();
  return bytes;
}

LatencyMethod PerformancePlan::latency_method() const {
  // A send's completion only says that its memory is free.
  if (transfer == Transfer::send) return LatencyMethod::send_ping_pong;
  return ping_pong && transfer == Transfer::rdma_write ? LatencyMethod::write_ping_pong
                                                       : LatencyMethod::completion;
}

bool PerformancePlan::is_classic() const {
  return (transfer == Transfer::rdma_write || transfer == Transfer::rdma_read) && !bidirectional &&
         !ping_pong;
}

std::string describe(const PerformancePlan& plan) {
  return text("{}{}{}", plan.bidirectional ? "-b " : "", plan.ping_pong ? "--ping-pong " : "",
              name_of(plan.transfer));
}

std::string_view name_of(const Plan& plan) {
  if (std::holds_alternative<TransactionPlan>(plan)) return "transaction";
  return std::holds_alternative<PerformancePlan>(plan) ? "performance" : "quit";
}

std::optional<std::string> find_plan_error(const Plan& plan) {
  return std::visit([](const auto& alternative) { return error_in(alternative); }, plan);
}

}  // namespace dapltest
