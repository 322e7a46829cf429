// dapltest's control messages: well-formed ones with any values in them, and then damaged.

#include <optional>
#include <vector>

#include "dapltest/protocol/messages.hpp"
#include "test/fuzz/input.hpp"

namespace dapl::fuzz {
namespace {

using namespace dapltest;
using Message = std::vector<std::uint8_t>;

/// Maps a ProtocolError to nullopt. Any other exception ends the run.
template <typename Decode>
auto unless_refused(Decode decode) -> std::optional<decltype(decode())> {
  try {
    return decode();
  } catch (const ProtocolError&) {
    return std::nullopt;
  }
}

/// `encode` and `decode` must agree on `value` if it `is_valid`, and on whatever a damaged message decodes
/// to.
template <typename T>
std::optional<T> round_trip_and_damage(Input& input, const T& value, bool is_valid, auto encode,
                                       auto decode) {
  const auto encoded = [&](const T& what) {
    Message message(control_message_size);
    encode(what, message);
    return message;
  };
  const auto decoded = [&](const Message& message) {
    return unless_refused([&] { return decode(message); });
  };

  Message message = encoded(value);
  expect(decoded(message) == (is_valid ? std::optional(value) : std::nullopt),
         "a valid message arrives as it was sent, and an invalid one is refused");

  // The shorter the damaged range, the likelier a hit on a field.
  input.damage(std::as_writable_bytes(std::span(message).first(control_message_size >> input.up_to(8))));
  if (input.flag()) message.resize(input.up_to(2 * control_message_size));
  auto result = decoded(message);
  if (!result) return std::nullopt;
  expect(message.size() == control_message_size, "a message of the wrong size is refused");
  expect(decoded(encoded(*result)) == result, "what was accepted survives being sent on");
  return result;
}

std::endian any_order(Input& input) { return input.flag() ? std::endian::big : std::endian::little; }
Dialect any_dialect(Input& input) { return {any_order(input), input.flag()}; }
std::uint32_t mostly_small(Input& input) {
  return input.flag() ? input.any<std::uint32_t>() : 1 + input.up_to(7);
}
Segments any_segments(Input& input) { return {mostly_small(input), mostly_small(input)}; }
Transfer any_transfer(Input& input, Transfer highest) {
  return static_cast<Transfer>(input.up_to(static_cast<std::uint32_t>(highest)));
}

TransactionPlan any_transaction(Input& input) {
  TransactionPlan plan{mostly_small(input), mostly_small(input), mostly_small(input), input.flag(),
                       input.flag(),        input.flag(),        input.flag()};
  plan.operations.resize(input.up_to(max_operations + 1));
  for (Operation& operation : plan.operations) {
    // An atomic spoils the whole plan, so it is left to the damage.
    operation = {input.flag() ? Side::server : Side::client, any_transfer(input, Transfer::send),
                 any_segments(input), input.flag()};
  }
  if (input.flag()) std::ranges::copy(validation_barrier(), std::back_inserter(plan.operations));
  return plan;
}

PerformancePlan any_performance(Input& input) {
  return {mostly_small(input), mostly_small(input), input.flag(), any_transfer(input, Transfer::compare_swap),
          any_segments(input), input.flag(),        input.flag()};
}

// A server sizes its threads, queues and buffers by these values, so they are checked independently of
// find_plan_error.
void check_bounds(const Segments& segments) {
  expect(segments.count >= 1 && segments.count <= max_segments &&
             std::uint64_t{segments.size} * segments.count <= max_transfer_bytes,
         "an accepted transfer is within the limits");
}

void check_bounds(const TransactionPlan& plan) {
  const std::uint64_t connections = std::uint64_t{plan.threads} * plan.endpoints_per_thread;
  expect(plan.iterations >= 1 && connections >= 1 && connections <= max_connections &&
             plan.operations.size() <= max_operations,
         "an accepted transaction test is within the limits");
  for (const Operation& operation : plan.operations) {
    expect(operation.transfer <= Transfer::send, "an accepted operation is a known one");
    check_bounds(operation.segments);
  }
}

void check_bounds(const PerformancePlan& plan) {
  expect(plan.iterations >= 1 && plan.pipeline >= 1 && plan.transfer <= Transfer::compare_swap,
         "an accepted performance test can be run");
  expect(plan.transfer <= Transfer::send || (plan.segments.size == 8 && plan.segments.count == 1),
         "an accepted atomic has one word");
  expect(plan.latency_method() != LatencyMethod::write_ping_pong || plan.segments.size > 0,
         "an accepted ping-pong of writes has a byte to poll");
  check_bounds(plan.segments);
}

template <typename Kind>
void try_command(Input& input, const Kind& kind) {
  const Plan plan = kind;
  const ClientSettings settings{input.text(input.up_to(300)), input.text(input.up_to(300))};
  const auto accepted = round_trip_and_damage(
      input, plan, !find_plan_error(plan),
      [&](const Plan& what, Bytes message) { encode_command(what, settings, message); },
      [&](ConstBytes message) { return decode_command(ClientInfo::for_plan(plan).test, message); });
  if (accepted) check_bounds(std::get<Kind>(*accepted));
}

constexpr auto encode_info = [](const auto& info, Bytes message) { encode(info, message); };

void try_client_info(Input& input) {
  const std::uint32_t test = input.up_to(5);
  const ClientInfo info{any_dialect(input), static_cast<TestType>(test), input.any<std::uint32_t>()};
  round_trip_and_damage(input, info, test == 1 || test == 2 || test == 4, encode_info, decode_client_info);
}

void try_server_info(Input& input) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  ServerInfo info{any_dialect(input), input.any<std::uint32_t>()};
  if (info.dialect.extended) info.refusal = input.text(input.up_to(511));
  info.extended_performance = info.dialect.extended && input.flag();
  std::erase_if(info.refusal, [&](char c) { return !is_printable(c); });
  const auto accepted = round_trip_and_damage(input, info, true, encode_info, decode_server_info);
  expect(!accepted || std::ranges::all_of(accepted->refusal, is_printable), "a refusal is safe to print");
}

void try_performance_setup(Input& input) {
  const std::string bytes = input.text(performance_setup_size);
  const Message message(bytes.begin(), bytes.end());
  const auto setup = unless_refused([&] { return decode_performance_setup(message); });
  if (!setup) return;
  expect(setup->pipeline >= 1, "an accepted pipeline holds an operation");
  Message again(performance_setup_size);
  encode(*setup, again);
  expect(again == message, "a performance test's set-up loses no bit");
}

void try_memory_records(Input& input) {
  const std::endian order = any_order(input);
  const std::string bytes = input.text(memory_table_size);
  Message message(bytes.begin(), bytes.end());
  const auto records = decode_memory_records(message, order);

  message.resize(message.size() - message.size() % memory_record_size);
  Message again(message.size());
  encode_memory_records(records, order, again);
  expect(again == message, "memory records lose no bit");
}

}  // namespace

void try_input(Input input) {
  switch (input.up_to(5)) {
    case 0:
      return try_client_info(input);
    case 1:
      return try_server_info(input);
    case 2:
      return try_command(input, any_transaction(input));
    case 3:
      return try_command(input, any_performance(input));
    case 4:
      return try_performance_setup(input);
    default:
      return try_memory_records(input);
  }
}

}  // namespace dapl::fuzz
