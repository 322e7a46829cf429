#include "dapltest/protocol/messages.hpp"

#include <variant>

namespace dapltest {
namespace {

constexpr std::size_t name_size = 256;
constexpr std::size_t refusal_size = 512;
constexpr std::size_t word_size = sizeof(std::uint32_t);
constexpr std::size_t qualifier_size = sizeof(std::uint64_t);
/// "daplext1", in the padding after the client's or the server's information.
constexpr std::uint64_t extension_marker = 0x317478656c706164;
/// In place of a performance command's kind of transfer: an extended test follows the command.
constexpr std::uint32_t extended_test_follows = 100;

void write_preamble(FieldWriter& out, std::endian byte_order = std::endian::native) {
  out.u32(protocol_version);
  out.flag(byte_order == std::endian::little);
}

std::endian read_preamble(FieldReader& in, Side sender) {
  if (const std::uint32_t version = in.u32(); version != protocol_version) {
    throw ProtocolError(
        text("the {} speaks protocol version {}, not {}", name_of(sender), version, protocol_version));
  }
  return in.flag() ? std::endian::little : std::endian::big;
}

FieldReader control_reader(ConstBytes message) {
  if (message.size() != control_message_size) {
    throw ProtocolError(text("a control message has {} bytes, not {}", message.size(), control_message_size));
  }
  return FieldReader(message);
}

Transfer transfer_from(std::uint32_t value, Transfer highest) {
  if (value > static_cast<std::uint32_t>(highest)) {
    throw ProtocolError(text("the client asks for an unknown kind of transfer, {}", value));
  }
  return static_cast<Transfer>(value);
}

void write_command(FieldWriter& out, const TransactionPlan& plan, const ClientSettings& settings) {
  write_preamble(out);
  out.string(settings.server_name, name_size);
  out.u32(plan.iterations);
  out.u32(plan.threads);
  out.u32(plan.endpoints_per_thread);
  out.flag(plan.use_cno);
  out.flag(plan.reserved_service_points);
  out.flag(settings.debug);
  out.flag(plan.validate);
  out.flag(plan.poll);
  out.u64(settings.qualifier);
  out.string(settings.device, name_size);
  out.u32(settings.qos);
  out.u32(static_cast<std::uint32_t>(plan.operations.size()));
  for (const Operation& operation : plan.operations) {
    out.flag(operation.initiator == Side::server);
    out.u32(static_cast<std::uint32_t>(operation.transfer));
    out.u32(operation.segments.count);
    out.u32(operation.segments.size);
    out.flag(operation.paired);
  }
}

TransactionPlan read_transaction(FieldReader& in) {
  TransactionPlan plan;
  in.skip(2 * word_size + name_size);  // Preamble and server name.
  plan.iterations = in.u32();
  plan.threads = in.u32();
  plan.endpoints_per_thread = in.u32();
  plan.use_cno = in.flag();
  plan.reserved_service_points = in.flag();
  in.skip(word_size);  // Debug.
  plan.validate = in.flag();
  plan.poll = in.flag();
  in.skip(qualifier_size + name_size + word_size);  // Qualifier, device and QoS.
  const std::uint32_t count = in.u32();
  if (count > max_operations) {
    throw ProtocolError(text("the client asks for {} operations; the limit is {}", count, max_operations));
  }
  plan.operations.resize(count);
  for (Operation& operation : plan.operations) {
    operation.initiator = in.flag() ? Side::server : Side::client;
    operation.transfer = transfer_from(in.u32(), Transfer::send);
    operation.segments.count = in.u32();
    operation.segments.size = in.u32();
    operation.paired = in.flag();
  }
  return plan;
}

/// The fields that a classic command and its extension share.
void write_run(FieldWriter& out, const PerformancePlan& plan, std::uint32_t transfer) {
  out.flag(plan.poll);
  out.u32(plan.iterations);
  out.u32(plan.pipeline);
  out.u32(transfer);
  out.u32(plan.segments.size);  // The size comes first here, and last in a transaction's operations.
  out.u32(plan.segments.count);
}

/// Returns the kind of transfer, unchecked.
std::uint32_t read_run(FieldReader& in, PerformancePlan& plan) {
  plan.poll = in.flag();
  plan.iterations = in.u32();
  plan.pipeline = in.u32();
  const std::uint32_t transfer = in.u32();
  plan.segments.size = in.u32();
  plan.segments.count = in.u32();
  return transfer;
}

void write_command(FieldWriter& out, const PerformancePlan& plan, const ClientSettings& settings) {
  const auto transfer = static_cast<std::uint32_t>(plan.transfer);
  const bool is_classic = plan.is_classic();
  write_preamble(out);
  out.string(settings.server_name, name_size);
  out.string(settings.device, name_size);
  out.u32(settings.qos);
  out.flag(settings.debug);
  write_run(out, is_classic ? plan : stand_in_plan, is_classic ? transfer : extended_test_follows);
  out.skip(word_size);  // Reserved service point: never used.
  out.u64(settings.qualifier);
  if (is_classic) return;
  write_run(out, plan, transfer);
  out.flag(plan.bidirectional);
  out.flag(plan.ping_pong);
}

PerformancePlan read_performance(FieldReader& in) {
  PerformancePlan plan;
  in.skip(4 * word_size + 2 * name_size);  // Preamble, server name, device, QoS and debug.
  if (const std::uint32_t transfer = read_run(in, plan); transfer != extended_test_follows) {
    plan.transfer = transfer_from(transfer, Transfer::rdma_write);
    return plan;
  }
  in.skip(word_size + qualifier_size);
  plan.transfer = transfer_from(read_run(in, plan), Transfer::compare_swap);
  plan.bidirectional = in.flag();
  plan.ping_pong = in.flag();
  return plan;
}

void write_command(FieldWriter& out, const QuitPlan& /*plan*/, const ClientSettings& settings) {
  out.string(settings.server_name, name_size);
  out.string(settings.device, name_size);
  out.flag(settings.debug);
  out.u32(settings.qos);
  out.u64(settings.qualifier);
}

void write_record(FieldWriter& out, const MemoryRecord& record) {
  out.u32(record.rkey);
  out.u64(record.address);
}

MemoryRecord read_record(FieldReader& in) { return {.rkey = in.u32(), .address = in.u64()}; }

}  // namespace

ClientInfo ClientInfo::for_plan(const Plan& plan) {
  if (const auto* transaction = std::get_if<TransactionPlan>(&plan)) {
    return {.test = TestType::transaction, .connections = transaction->connections()};
  }
  if (std::holds_alternative<PerformancePlan>(plan)) return {.test = TestType::performance, .connections = 1};
  return {.test = TestType::quit, .connections = 0};
}

void encode(const ClientInfo& info, Bytes message) {
  FieldWriter out(message);
  write_preamble(out, info.dialect.byte_order);
  out.u32(static_cast<std::uint32_t>(info.test));
  out.u32(info.connections);
  out.u64(info.dialect.extended ? extension_marker : 0);
}

ClientInfo decode_client_info(ConstBytes message) {
  FieldReader in = control_reader(message);
  ClientInfo info;
  info.dialect.byte_order = read_preamble(in, Side::client);
  const std::uint32_t test = in.u32();
  info.test = static_cast<TestType>(test);
  if (info.test != TestType::transaction && info.test != TestType::performance &&
      info.test != TestType::quit) {
    throw ProtocolError(text("the client asks for an unknown kind of test, {}", test));
  }
  info.connections = in.u32();
  info.dialect.extended = in.u64() == extension_marker;
  return info;
}

void encode_command(const Plan& plan, const ClientSettings& settings, Bytes message) {
  FieldWriter out(message);
  std::visit([&](const auto& alternative) { write_command(out, alternative, settings); }, plan);
}

Plan decode_command(TestType test, ConstBytes message) {
  FieldReader in = control_reader(message);
  if (test == TestType::quit) return QuitPlan{};
  Plan plan = test == TestType::transaction ? Plan(read_transaction(in)) : Plan(read_performance(in));
  if (const auto error = find_plan_error(plan))
    throw ProtocolError(text("the client's test is invalid: {}", *error));
  return plan;
}

bool ServerInfo::understands(const Plan& plan) const {
  const auto* performance = std::get_if<PerformancePlan>(&plan);
  return extended_performance || performance == nullptr || performance->is_classic();
}

void encode(const ServerInfo& info, Bytes message) {
  FieldWriter out(message);
  write_preamble(out, info.dialect.byte_order);
  out.u32(info.first_qualifier);
  if (!info.dialect.extended) return;
  out.u64(extension_marker);
  out.string(info.refusal, refusal_size);
  out.flag(info.extended_performance);
}

ServerInfo decode_server_info(ConstBytes message) {
  FieldReader in = control_reader(message);
  ServerInfo info;
  info.dialect.byte_order = read_preamble(in, Side::server);
  info.first_qualifier = in.u32();
  info.dialect.extended = in.u64() == extension_marker;
  if (info.dialect.extended) info.refusal = in.string(refusal_size);
  info.extended_performance = info.dialect.extended && in.flag();
  return info;
}

void encode(const PerformanceSetup& setup, Bytes message) {
  FieldWriter out(message);
  write_record(out, setup.target);
  write_record(out, setup.heartbeat);
  out.u32(setup.pipeline);
}

PerformanceSetup decode_performance_setup(ConstBytes message) {
  FieldReader in(message);
  const PerformanceSetup setup{.target = read_record(in), .heartbeat = read_record(in), .pipeline = in.u32()};
  if (setup.pipeline == 0) throw ProtocolError("the peer's pipeline holds no operation");
  return setup;
}

void encode_memory_records(std::span<const MemoryRecord> records, std::endian order, Bytes message) {
  FieldWriter out(message, order);
  for (const MemoryRecord& record : records) write_record(out, record);
}

std::vector<MemoryRecord> decode_memory_records(ConstBytes message, std::endian order) {
  FieldReader in(message, order);
  std::vector<MemoryRecord> records(message.size() / memory_record_size);
  for (MemoryRecord& record : records) record = read_record(in);
  return records;
}

}  // namespace dapltest
