#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// What a client asks a server to do. The command line and the wire both yield plans, under the same rules.
namespace dapltest {

constexpr std::uint32_t default_qualifier = 62000;
constexpr std::size_t max_operations = 100;
constexpr std::uint32_t max_connections = 2048;
constexpr std::uint32_t max_segments = 1024;
constexpr std::uint64_t max_transfer_bytes = std::uint64_t{1} << 31U;
constexpr std::uint32_t atomic_size = 8;

enum class Side { client, server };

constexpr Side peer_of(Side side) { return side == Side::client ? Side::server : Side::client; }

/// The values are those on the wire. Only the performance test has the atomics.
enum class Transfer : std::uint32_t {
  rdma_read = 0,
  rdma_write = 1,
  send = 2,
  fetch_add = 3,
  compare_swap = 4
};

constexpr bool is_atomic(Transfer transfer) {
  return transfer == Transfer::fetch_add || transfer == Transfer::compare_swap;
}

std::string_view name_of(Side side);
/// RR, RW, SR, FA or CS.
std::string_view name_of(Transfer transfer);

struct Segments {
  std::uint32_t size = 4096;
  std::uint32_t count = 1;

  [[nodiscard]] std::uint64_t bytes() const { return std::uint64_t{size} * count; }
  bool operator==(const Segments&) const = default;
};

struct Operation {
  Side initiator = Side::client;
  Transfer transfer = Transfer::send;
  Segments segments{};
  /// -f: the client collects this send's completion only after its next receive.
  bool paired = false;

  /// The side whose memory the data comes from.
  [[nodiscard]] Side source() const;
  bool operator==(const Operation&) const = default;
};

/// As on the command line, such as "client SR 4096 2".
std::string describe(const Operation& operation);

/// The operations that end each iteration of a validated test. No other data moves during them.
std::vector<Operation> validation_barrier();

struct TransactionPlan {
  std::uint32_t iterations = 1000;
  std::uint32_t threads = 1;
  std::uint32_t endpoints_per_thread = 1;
  bool validate = false;
  bool poll = false;
  bool use_cno = false;
  bool reserved_service_points = false;
  /// With `validate`, the list ends in the validation barrier.
  std::vector<Operation> operations{};

  [[nodiscard]] std::uint32_t connections() const { return threads * endpoints_per_thread; }
  /// What one connection moves in one iteration.
  [[nodiscard]] std::uint64_t bytes_per_iteration() const;
  bool operator==(const TransactionPlan&) const = default;
};

enum class LatencyMethod {
  /// From a post to its completion.
  completion,
  /// Half the time from a send to the receive of the peer's answer.
  send_ping_pong,
  /// The same with RDMA writes, which each side sees by polling its memory.
  write_ping_pong
};

struct PerformancePlan {
  std::uint32_t iterations = 1000;
  std::uint32_t pipeline = std::numeric_limits<std::uint32_t>::max();
  bool poll = false;
  Transfer transfer = Transfer::rdma_write;
  Segments segments{};
  /// -b: the server streams the same operations to the client, at the same time.
  bool bidirectional = false;
  /// --ping-pong, which sends imply.
  bool ping_pong = false;

  [[nodiscard]] LatencyMethod latency_method() const;
  /// Whether OFA DAPL's dapltest has this test. All others are called extended.
  [[nodiscard]] bool is_classic() const;
  [[nodiscard]] std::uint32_t connections() const { return is_classic() ? 1 : 2; }
  /// Whether `side` posts operations while the bandwidth is measured.
  [[nodiscard]] bool streams(Side side) const { return side == Side::client || bidirectional; }
  /// Whether `side` posts operations at all.
  [[nodiscard]] bool posts(Side side) const {
    return streams(side) || latency_method() != LatencyMethod::completion;
  }
  bool operator==(const PerformancePlan&) const = default;
};

/// As on the command line, without the sizes, such as "-b RW".
std::string describe(const PerformancePlan& plan);

struct QuitPlan {
  bool operator==(const QuitPlan&) const = default;
};

using Plan = std::variant<TransactionPlan, PerformancePlan, QuitPlan>;

/// The kind of test, in one word.
std::string_view name_of(const Plan& plan);

/// Why the plan cannot be run, if it cannot.
std::optional<std::string> find_plan_error(const Plan& plan);

}  // namespace dapltest
