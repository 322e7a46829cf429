#include "test/bench/echo.hpp"

#include <algorithm>
#include <stdexcept>

namespace dapl::bench {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

void post_receives(Connection& connection) {
  for (std::uint32_t count = 0; count < connection.plan().idle_depth; ++count) {
    connection.post_receive(connection.incoming());
    for (DAT_EP_HANDLE endpoint : connection.idle()) connection.post_receive(endpoint, connection.incoming());
  }
}

class Client {
 public:
  explicit Client(Connection& connection) : connection_(connection) {
    post_receives(connection);
    connection.reap_any_receive();  // The server's signal that it is ready.
    connection.post_receive(connection.incoming());
  }

  void finish() { connection_.signal(); }

  std::uint64_t send(DAT_EP_HANDLE endpoint) {
    stamp(connection_.outgoing(), ++number_);
    connection_.post_send(endpoint, connection_.outgoing());
    connection_.reap_request();
    return number_;
  }

  /// Returns when the answer came.
  Clock::time_point take_answer(DAT_EP_HANDLE endpoint) {
    const auto answer = connection_.reap_any_receive();
    const auto now = Clock::now();
    if (answer.ep_handle != endpoint) throw std::runtime_error("the answer came on another connection");
    check_stamp(connection_.incoming(), number_);
    connection_.post_receive(endpoint, connection_.incoming());
    return now;
  }

  void chat(Clock::duration span) {
    const auto end = Clock::now() + span;
    do send(connection_.endpoint());
    while (take_answer(connection_.endpoint()) < end);
  }

 private:
  Connection& connection_;
  std::uint64_t number_ = 0;
};

/// Of the plan's number of samples.
Microseconds median_of(const Plan& plan, std::size_t warm_up, const auto& take_sample) {
  std::vector<Microseconds> samples;
  for (std::size_t number = 0; number < warm_up + plan.messages; ++number) {
    const Microseconds sample = take_sample(number);
    if (number >= warm_up) samples.push_back(sample);
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace

void serve_echoes(Connection& connection) {
  post_receives(connection);
  connection.signal();
  for (;;) {
    const auto message = connection.reap_any_receive();
    if (message.transfered_length == 0) return;
    const Bytes answer = connection.outgoing().first(message.transfered_length);
    std::uint64_t number = 0;
    std::memcpy(&number, connection.incoming().data(), sizeof number);
    stamp(answer, number);
    connection.post_send(message.ep_handle, answer);
    connection.post_receive(message.ep_handle, connection.incoming());
    connection.reap_request();
  }
}

Microseconds time_quiet_peers(Connection& connection) {
  Client client(connection);
  const std::vector<DAT_EP_HANDLE>& peers = connection.idle();
  const std::size_t warm_up = std::max<std::size_t>(connection.plan().messages / 10, peers.size());
  const Microseconds round_trip = median_of(connection.plan(), warm_up, [&](std::size_t number) {
    client.chat(300us);
    DAT_EP_HANDLE peer = peers[number % peers.size()];
    const auto start = Clock::now();
    client.send(peer);
    return client.take_answer(peer) - start;
  });
  client.finish();
  return round_trip / 2;
}

Microseconds time_stopped_polling(Connection& connection) {
  Client client(connection);
  const Microseconds wait = median_of(connection.plan(), 1, [&](std::size_t /*number*/) {
    client.chat(30ms);
    const auto start = Clock::now();
    await_tail(connection.incoming(), client.send(connection.endpoint()));
    const auto end = Clock::now();
    client.take_answer(connection.endpoint());
    return end - start;
  });
  client.finish();
  return wait;
}

void make_each_busy_once(Connection& connection) {
  Client client(connection);
  const Plan& plan = connection.plan();
  for (DAT_EP_HANDLE endpoint : connection.idle()) {
    for (std::uint32_t sent = 0; sent < plan.messages; sent += plan.idle_depth) {
      for (std::uint32_t place = 0; place < plan.idle_depth; ++place)
        connection.post_send(
            endpoint, connection.outgoing().first(place == 0 ? plan.size : std::max(plan.size / 8, 8U)));
      for (std::uint32_t place = 0; place < plan.idle_depth; ++place) {
        connection.reap_request();
        connection.reap_any_receive();
        connection.post_receive(endpoint, connection.incoming());
      }
    }
  }
  client.finish();
}

}  // namespace dapl::bench
