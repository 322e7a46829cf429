#include "dapltest/performance/side_channel.hpp"

#include <atomic>
#include <ctime>

#include "dapltest/performance/credits.hpp"

namespace dapltest {
namespace {

constexpr std::uint32_t value_size = sizeof(std::uint64_t);
constexpr std::chrono::milliseconds heartbeat_interval{250};

static_assert(SideChannel::depth >= Credits::max_in_flight + 2,
              "one signal goes before the credits, one after");

/// A precise clock would cost about as much as a small post.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

SideChannel::SideChannel(const ProtectionZone& zone, Endpoints& endpoints)
    : endpoints_(endpoints),
      signal_out_(zone, value_size),
      signal_in_(zone, value_size),
      heartbeat_out_(zone, value_size),
      heartbeat_in_(zone, value_size),
      last_beat_(coarse_time()) {
  for (std::uint32_t i = 0; i < depth; ++i) endpoints_.post_receive(endpoint, signal_in_);
}

void SideChannel::send(std::uint64_t value) {
  endpoints_.await_requests(endpoint);
  FieldWriter(signal_out_.bytes()).u64(value);
  send();
}

void SideChannel::send() {
  endpoints_.await_requests(endpoint, depth - 1);
  endpoints_.post_send(endpoint, signal_out_);
}

void SideChannel::await_signal() {
  endpoints_.await_receive(endpoint);
  endpoints_.post_receive(endpoint, signal_in_);
}

std::uint64_t SideChannel::await_value() {
  await_signal();
  return FieldReader(signal_in_.bytes()).u64();
}

std::uint64_t SideChannel::peer_heartbeat() const {
  auto* word = reinterpret_cast<std::uint64_t*>(heartbeat_in_.bytes().data());
  return std::atomic_ref(*word).load(std::memory_order_relaxed);
}

void SideChannel::beat(const MemoryRecord& peer) {
  const auto now = coarse_time();
  if (now - last_beat_ < heartbeat_interval) return;
  last_beat_ = now;
  endpoints_.await_requests(endpoint);
  FieldWriter(heartbeat_out_.bytes()).u64(static_cast<std::uint64_t>(now.count()));
  endpoints_.post(endpoint, Transfer::rdma_write, heartbeat_out_, peer);
}

}  // namespace dapltest
