#include "test/bench/patterns.hpp"

#include <algorithm>

#include "test/bench/echo.hpp"

namespace dapl::bench {
namespace {

constexpr std::uint32_t writes_in_flight = 32;
constexpr std::uint32_t sends_in_flight = 64;
constexpr std::uint32_t receives_ahead = 16;  // So that a ping-pong's reply need not wait for a repost.

/// A run is a warm-up and then a timed round. Their payloads differ, so that what the warm-up
/// delivered cannot pass the final check. Messages are numbered from 1, through both rounds.
struct Round {
  std::uint64_t first;
  std::uint64_t last;
  std::uint64_t seed;
};

enum class Role { client, server };

/// Keeps receives posted, up to a depth, and never more than the round will use.
class Receiver {
 public:
  Receiver(Connection& connection, const Round& round, std::uint32_t depth)
      : connection_(connection), next_(round.first), last_(round.last) {
    for (std::uint32_t i = 0; i < depth; ++i) repost();
  }

  void take(std::uint64_t number) {
    connection_.reap_receive();
    check_stamp(connection_.incoming(number), number);
  }

  void repost() {
    if (next_ <= last_) connection_.post_receive(connection_.incoming(next_++));
  }

 private:
  Connection& connection_;
  std::uint64_t next_;
  std::uint64_t last_;
};

void ping_pong(Connection& connection, const Round& round, Role role) {
  Receiver receiver(connection, round, receives_ahead);
  for (auto number = round.first; number <= round.last; ++number) {
    if (role == Role::server) receiver.take(number);
    stamp(connection.outgoing(), number);
    connection.post_send(connection.outgoing());
    if (role == Role::server || number != round.first) receiver.repost();
    connection.reap_request();
    if (role == Role::client) receiver.take(number);
  }
}

void write_ping_pong(Connection& connection, const Round& round, Role role) {
  for (auto number = round.first; number <= round.last; ++number) {
    if (role == Role::server) await_tail(connection.incoming(), number);
    stamp(connection.outgoing(), number);
    connection.post_write(connection.outgoing());
    connection.reap_request();
    if (role == Role::client) await_tail(connection.incoming(), number);
  }
}

/// Posts a round with `window` requests in flight, reaping one for each that it posts.
void pipeline(Connection& connection, const Round& round, std::uint32_t window, auto post) {
  std::uint32_t in_flight = 0;
  for (auto number = round.first; number <= round.last; ++number) {
    if (in_flight == window) {
      connection.reap_request();
    } else {
      ++in_flight;
    }
    post(number);
  }
  for (; in_flight > 0; --in_flight) connection.reap_request();
}

/// From one buffer to one buffer, as ucx_perftest does it.
void stream(Connection& connection, const Round& round, Role role) {
  if (role == Role::server) return connection.await_signal();
  stamp(connection.outgoing(), round.last);
  pipeline(connection, round, writes_in_flight, [&](auto) { connection.post_write(connection.outgoing()); });
  connection.signal();
}

void rate(Connection& connection, const Round& round, Role role) {
  if (role == Role::client) {
    pipeline(connection, round, sends_in_flight, [&](std::uint64_t number) {
      stamp(connection.outgoing(number), number);
      connection.post_send(connection.outgoing(number));
    });
    return connection.await_signal();  // A send may complete before it has arrived.
  }
  Receiver receiver(connection, round, queue_depth);
  for (auto number = round.first; number <= round.last; ++number) {
    receiver.take(number);
    receiver.repost();
  }
  connection.signal();
}

bool goes_both_ways(Pattern pattern) { return pattern != Pattern::stream && pattern != Pattern::rate; }

Microseconds run_round(Connection& connection, const Round& round, Role role) {
  for (std::uint32_t slot = 0; slot < connection.slots(); ++slot) fill(connection.outgoing(slot), round.seed);
  // The client's clock must not run while the server is still filling.
  if (role == Role::server) {
    connection.signal();
  } else {
    connection.await_signal();
  }

  const auto start = std::chrono::steady_clock::now();
  switch (connection.plan().pattern) {
    case Pattern::latency:
      ping_pong(connection, round, role);
      break;
    case Pattern::write_latency:
      write_ping_pong(connection, round, role);
      break;
    case Pattern::stream:
      stream(connection, round, role);
      break;
    default:
      rate(connection, round, role);
      break;
  }
  const auto elapsed = std::chrono::steady_clock::now() - start;

  if (role == Role::server || goes_both_ways(connection.plan().pattern)) {
    verify(connection.incoming(round.last), round.seed, round.last);
  }
  return elapsed;
}

Microseconds warm_up_and_run(Connection& connection, Role role) {
  const std::uint64_t timed = connection.plan().messages;
  const std::uint64_t warm_up = std::max<std::uint64_t>(timed / 10, 1);
  run_round(connection, {.first = 1, .last = warm_up, .seed = 1}, role);
  return run_round(connection, {.first = warm_up + 1, .last = warm_up + timed, .seed = 2}, role);
}

}  // namespace

Microseconds drive(Connection& connection) {
  const Plan& plan = connection.plan();
  if (plan.pattern == Pattern::quiet_peer) return time_quiet_peers(connection);
  if (plan.pattern == Pattern::stopped_polling) return time_stopped_polling(connection);
  return warm_up_and_run(connection, Role::client) / plan.messages / (goes_both_ways(plan.pattern) ? 2 : 1);
}

void serve(Connection& connection) {
  if (is_echoed(connection.plan().pattern)) return serve_echoes(connection);
  warm_up_and_run(connection, Role::server);
}

}  // namespace dapl::bench
