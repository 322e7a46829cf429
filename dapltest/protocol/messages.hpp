#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dapltest/protocol/fields.hpp"
#include "dapltest/protocol/plan.hpp"

/// The messages of protocol version 6, which is little-endian.
///
/// 1. The client connects and sends its information and its command, 8192 bytes each.
/// 2. The server allocates the test's resources, listens, and replies with the first test qualifier.
/// 3. In a transaction test each thread connects its endpoints in order, and exchanges a 1200-byte table of
///    memory records on each. A 64-byte message each way, the server's first, starts the test; another ends
///    it. In a performance test the server sends one 12-byte record, and the client 12 bytes when it is done.
/// 4. The client disconnects. Until then our server keeps the control connection up, and so notices at once a
///    client that dies during set-up.
///
/// Our ends put the marker `daplext1` after their information, where OFA DAPL's dapltest has zeros. If both
/// have it, `-V` uses the varied pattern, and a server that refuses a test sends its reason.
///
/// A client cannot ask what a server has, and OFA DAPL's server exits if it gets no command that it knows. So
/// the command of an extended performance test begins as that of `stand_in_plan`, with a kind of transfer
/// that no classic test has, and the real plan follows. Our earlier releases refuse that kind. OFA DAPL's
/// server, a passive target, ignores it and listens; the client then ends that test without an operation.
/// performance/test.hpp has the steps of an extended test.
///
/// Nothing here touches a network. Each decoder takes untrusted bytes, and either returns a value that is
/// safe to act on or throws ProtocolError.
namespace dapltest {

constexpr std::uint32_t protocol_version = 6;
constexpr std::uint32_t control_message_size = 8192;
constexpr std::uint32_t memory_record_size = 12;
constexpr std::uint32_t memory_table_size = memory_record_size * max_operations;
constexpr std::uint32_t sync_message_size = 64;
constexpr std::uint32_t performance_setup_size = 2 * memory_record_size + 4;
/// The private data of a transaction test's connection requests.
constexpr std::string_view transaction_private_data = "DAPL and RDMA rule! Test 4321.";

/// What OFA DAPL's server takes an extended performance test for.
constexpr PerformancePlan stand_in_plan{.iterations = 1, .pipeline = 1, .segments = {1, 1}};

/// The byte order and the protocol extension that each side announces.
struct Dialect {
  std::endian byte_order = std::endian::native;
  /// Whether the side supports the varied data pattern and refusals. OFA DAPL's dapltest does not.
  bool extended = true;

  bool operator==(const Dialect&) const = default;
};

/// The values are those on the wire.
enum class TestType : std::uint32_t { transaction = 1, performance = 2, quit = 4 };

/// The client's first message.
struct ClientInfo {
  Dialect dialect{};
  TestType test = TestType::quit;
  std::uint32_t connections = 0;

  static ClientInfo for_plan(const Plan& plan);
  bool operator==(const ClientInfo&) const = default;
};

/// The parts of a command that only record how the client was started. No server acts on them.
struct ClientSettings {
  std::string server_name{};
  std::string device{};
  std::uint64_t qualifier = default_qualifier;
  std::uint32_t qos = 0;
  bool debug = false;
};

/// The server's reply to a command.
struct ServerInfo {
  Dialect dialect{};
  std::uint32_t first_qualifier = 0;
  /// Why the test will not run; empty if it will.
  std::string refusal{};
  /// Whether the server has the extended performance tests. Only the extended dialect can say so.
  bool extended_performance = dialect.extended;

  [[nodiscard]] bool understands(const Plan& plan) const;
  bool operator==(const ServerInfo&) const = default;
};

/// A remote buffer that the peer may write or read.
struct MemoryRecord {
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;

  bool operator==(const MemoryRecord&) const = default;
};

/// Each side's first message in an extended performance test.
struct PerformanceSetup {
  /// Where the peer's RDMA operations and atomics go.
  MemoryRecord target{};
  MemoryRecord heartbeat{};
  /// How many operations this side's queues hold; never 0. Both sides go by the smaller.
  std::uint32_t pipeline = 1;

  bool operator==(const PerformanceSetup&) const = default;
};

void encode(const ClientInfo& info, Bytes message);
ClientInfo decode_client_info(ConstBytes message);

/// The client's second message.
void encode_command(const Plan& plan, const ClientSettings& settings, Bytes message);
Plan decode_command(TestType test, ConstBytes message);

void encode(const ServerInfo& info, Bytes message);
ServerInfo decode_server_info(ConstBytes message);

void encode(const PerformanceSetup& setup, Bytes message);
PerformanceSetup decode_performance_setup(ConstBytes message);

void encode_memory_records(std::span<const MemoryRecord> records, std::endian order, Bytes message);
std::vector<MemoryRecord> decode_memory_records(ConstBytes message, std::endian order);

}  // namespace dapltest
