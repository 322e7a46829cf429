// What valgrind_test runs under Valgrind's tools:  valgrind_scenarios NAME COUNT

#include <algorithm>
#include <deque>
#include <iostream>
#include <map>
#include <memory>

#include "test/conformance/fixture/child.hpp"

namespace dapl::test {
namespace {

/// Callgrind starts to count on entry to the first, and prints its count on entry to the second.
extern "C" [[gnu::noinline]] void begin_counting() { asm volatile("# begin"); }
extern "C" [[gnu::noinline]] void end_counting() { asm volatile("# end"); }

/// Branches on bytes that only the peer's write has initialised.
void read_written_memory(std::size_t size) {
  PeerProcess peer(size, [size](PeerProcess::Self self) {
    self.region.store(pattern(size));
    self.side.ep.write({self.region.local()}, self.parent.receive<DAT_RMR_TRIPLET>());
    self.side.ep.send({});
    self.side.sends.await_successes(2);
    self.parent.await();
  });
  Side side;
  const auto memory = std::make_unique_for_overwrite<std::uint8_t[]>(size);
  const Lmr sink(side.ia, side.pz, {memory.get(), size});
  side.ep.receive({});
  peer.connect(side);
  peer.channel().send(sink.remote());
  side.receives.await_successes();
  expect(std::ranges::equal(sink.memory(), pattern(size).values), "the bytes");
  peer.channel().notify();
  expect(peer.succeeds(), "the peer to succeed");
}

/// Frees endpoints whose receives are flushed to the EVD that also has their connection events.
void free_endpoints(std::size_t count) {
  constexpr DAT_COUNT receives = 128;
  Side side;
  const Evd all(side.ia, DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG);
  std::deque<Ep> endpoints;
  for (std::size_t made = 0; made < count; ++made) {
    Ep& ep =
        endpoints.emplace_back(side.ia, side.pz, Ep::Dispatchers{all, all, all}, ep_attributes(receives));
    for (DAT_COUNT posted = 0; posted < receives; ++posted) ep.receive({});
  }
  begin_counting();
  endpoints.clear();
  end_counting();
}

/// Takes completions from an EVD on which `count` graceful disconnects wait for a send.
void complete_beside_disconnects(std::size_t count) {
  constexpr int messages = 10'000;
  Pair pair;
  std::deque<Ep> endpoints;
  for (std::size_t made = 0; made < count; ++made) {
    Ep& disconnecting = endpoints.emplace_back(pair.client.ia, pair.client.pz, pair.client.dispatchers());
    connect(pair.client, disconnecting, pair.server,
            endpoints.emplace_back(pair.server.ia, pair.server.pz, pair.server.dispatchers()));
    disconnecting.send({});
    disconnecting.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  }
  begin_counting();
  for (int sent = 0; sent < messages; ++sent) {
    pair.server.ep.receive({});
    pair.client.ep.send({});
    while (!pair.client.sends.dequeue()) pair.server.sends.dequeue();
    pair.server.receives.poll();
  }
  end_counting();
}

}  // namespace
}  // namespace dapl::test

int main(int count, char** arguments) try {
  using namespace dapl::test;
  const std::map<std::string, void (*)(std::size_t)> scenarios{
      {"read_written_memory", read_written_memory},
      {"free_endpoints", free_endpoints},
      {"complete_beside_disconnects", complete_beside_disconnects}};
  expect(count == 3, "a name and a count");
  scenarios.at(arguments[1])(std::stoul(arguments[2]));
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
