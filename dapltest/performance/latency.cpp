#include "dapltest/performance/latency.hpp"

#include <algorithm>

namespace dapltest {
namespace {

/// One receive is always spare, so that the next is posted while a message travels, and not before it leaves.
constexpr std::uint32_t receives_ahead = 2;

/// What either side does in the rounds of a ping-pong.
class PingPong {
 public:
  explicit PingPong(PerformanceLink& link)
      : link_(link), writes_(link.plan().latency_method() == LatencyMethod::write_ping_pong) {}

  /// A write's memory must be free before its last byte changes. Sends change nothing, so one may be late.
  void prepare(std::uint32_t round) {
    while (link_.in_flight() > (writes_ ? 0 : 1)) link_.reap();
    if (writes_) link_.local().segments().back().back() = mark_of(round);
  }

  void await_peer(std::uint32_t round) {
    if (writes_) return link_.endpoints().await_write(link_.target().bytes().back(), mark_of(round));
    link_.endpoints().await_receive(PerformanceLink::data);
  }

  void replace_receive(std::uint32_t round) {
    if (!writes_ && link_.plan().iterations - round > receives_ahead) link_.post_receive();
  }

 private:
  /// Differs from that of the round before, and from the zeros that the bandwidth's writes have left.
  static std::uint8_t mark_of(std::uint32_t round) { return static_cast<std::uint8_t>(1 + round % 255); }

  PerformanceLink& link_;
  bool writes_;
};

}  // namespace

void prepare_for_latency(PerformanceLink& link) {
  if (link.plan().latency_method() != LatencyMethod::send_ping_pong) return;
  for (std::uint32_t i = 0; i < std::min(receives_ahead, link.plan().iterations); ++i) link.post_receive();
}

void measure_latency(PerformanceLink& link, ProgressCounter& operations_done, Timings& latency) {
  link.endpoints().set_polling(true);
  const bool is_ping_pong = link.plan().latency_method() != LatencyMethod::completion;
  PingPong ping_pong(link);
  for (std::uint32_t round = 0; round < link.plan().iterations; ++round) {
    if (is_ping_pong) {
      ping_pong.prepare(round);
      const auto round_trip = time_of([&] {
        link.post();
        ping_pong.await_peer(round);
      });
      latency.add(round_trip / 2);
      ping_pong.replace_receive(round);
    } else {
      latency.add(time_of([&] {
        link.post();
        link.reap();
      }));
    }
    operations_done.advance();
    link.keep_alive();
  }
  while (link.in_flight() > 0) link.reap();
}

// The last answer is not reaped: its completion may lose the race with the client's disconnect.
void answer_pings(PerformanceLink& link) {
  link.endpoints().set_polling(true);
  PingPong ping_pong(link);
  for (std::uint32_t round = 0; round < link.plan().iterations; ++round) {
    ping_pong.prepare(round);
    ping_pong.await_peer(round);
    link.post();
    ping_pong.replace_receive(round);
    throw_if_interrupted();
  }
}

}  // namespace dapltest
