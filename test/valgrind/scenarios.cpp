// What valgrind_test runs under Valgrind's tools:  valgrind_scenarios NAME COUNT

#include <malloc.h>

#include <algorithm>
#include <deque>
#include <iostream>
#include <map>
#include <memory>

#include "test/conformance/fixture/child.hpp"
#include "test/ucm/consumer.hpp"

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

/// ucm's handshakes, disconnects and their resends at a rank where `count` other handshakes wait on timers.
void connect_beside_handshakes(std::size_t count) {
  using namespace simulation;
  using namespace std::chrono_literals;
  Network network;
  Operation lost = Operation::rtu;
  network.fate = [&](const Message& message) {
    return message.operation == lost ? std::vector<Time>() : std::vector{Network::latency};
  };
  Node::Setup setup{.number = 1};
  Node rank(network, setup);
  Server server(rank);
  std::deque<End> passive;
  server.action = [&](Server::Request request) { passive.emplace_back(rank).accept(*request); };
  setup.options.initial_connections = 1;
  std::deque<Node> peers;
  std::deque<End> active;
  for (std::size_t i = 0; i < count; ++i) {
    ++setup.number;
    active.emplace_back(peers.emplace_back(network, setup)).connect(rank.ia_address());
  }
  network.run_for(1ms);
  malloc_trim(0);  // Or malloc would sort all that has been freed so far during the count.

  begin_counting();
  lost = Operation::drep;
  for (int i = 0; i < 100; ++i) active.emplace_back(peers.front()).connect(rank.ia_address());
  network.run_for(1ms);
  for (std::size_t i = count; i < passive.size(); ++i) passive[i].release();
  network.run_for(500ms);
  end_counting();
  expect(rank.counter(DCNT_IA_CM_ERR_DREQ_RETRY) == 100 && rank.counter(DCNT_IA_CM_ERR_REP_RETRY) == 0,
         "the timers of the new connections to expire, and no others");
}

}  // namespace
}  // namespace dapl::test

int main(int count, char** arguments) try {
  using namespace dapl::test;
  const std::map<std::string, void (*)(std::size_t)> scenarios{
      {"read_written_memory", read_written_memory},
      {"connect_beside_handshakes", connect_beside_handshakes},
      {"free_endpoints", free_endpoints},
      {"complete_beside_disconnects", complete_beside_disconnects}};
  expect(count == 3, "a name and a count");
  scenarios.at(arguments[1])(std::stoul(arguments[2]));
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
