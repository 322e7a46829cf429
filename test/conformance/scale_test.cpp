// More endpoints, regions and switches between polling and blocking than a device can keep on its fast path
// at once.

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("each of many endpoints on one EVD delivers, also after a long idle time", "[transfer]") {
  constexpr std::uint64_t count = 20;
  Side client;
  Side server;
  std::deque<Ep> active;
  std::deque<Ep> passive;
  for (std::uint64_t i = 0; i < count; ++i) {
    connect(client, active.emplace_back(client.ia, client.pz, client.dispatchers()), server,
            passive.emplace_back(server.ia, server.pz, server.dispatchers()));
  }

  for (const bool polling : {true, false, true}) {
    for (int i = 0; i < 10000; ++i) expect(!server.receives.dequeue(), "no event");
    for (std::uint64_t i = 0; i < count; ++i) {
      passive[i].receive({}, i);
      active[i].send({}, i);
      CHECK(completion_of(polling ? server.receives.poll() : server.receives.wait()) == done(i, 0));
      CHECK(client.sends.completion() == done(i, 0));
    }
  }
}

TEST_CASE("transfers among many regions reach the right one, in any order", "[transfer][soft]") {
  const std::size_t size = GENERATE(std::size_t{24}, 160 * kib);
  constexpr std::size_t count = 80;
  Pair pair;
  std::deque<Region> sources;
  std::deque<Region> targets;
  for (std::size_t i = 0; i < count; ++i) {
    sources.emplace_back(pair.client, pattern(size, i + 1));
    targets.emplace_back(pair.server, size);
  }
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);

  for (int round = 0; round < 3; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    for (Region& target : targets) target.clear();
    for (const std::size_t i : order) {
      pair.client.ep.write({sources[i].local()}, targets[i].remote(), i);
      REQUIRE(pair.client.sends.completion() == done(i, size));
    }
    for (std::size_t i = 0; i < count; ++i) REQUIRE(targets[i].contents() == sources[i].contents());
  }

  // This rkey has long left the connection's cache, and must not be accepted after the free.
  const DAT_RMR_TRIPLET stale = targets[order.front()].remote();
  must(targets[order.front()].free());
  pair.client.ep.write({sources[0].local()}, stale, 1);
  CHECK(pair.client.sends.completion() == failed(1, DAT_DTO_ERR_REMOTE_ACCESS));
}

TEST_CASE("no message is lost while both ends keep changing how they wait", "[transfer][soft]") {
  constexpr std::uint64_t rounds = 3000;
  Pair pair;
  const auto run_side = [](Side& side, bool serves, unsigned seed) {
    std::mt19937 random(seed);
    Region incoming(side, 300 * kib);
    const Region outgoing(side, pattern(300 * kib));
    // Both ends work the size out from the round. Now and then it is more than a ring or a socket holds.
    const auto size_of = [&](std::uint64_t round) { return round % 97 == 0 ? 300 * kib : 1 + round % 150; };
    const auto take = [&](std::uint64_t round) {
      incoming.memory()[size_of(round) - 1] = 0;
      side.ep.receive({incoming.local()}, round);
      const auto way = random() % 8;
      if (way == 0) expect(incoming.sees_arrival_at(size_of(round) - 1), "the message to land with no call");
      const DAT_EVENT event = way % 2 == 0 ? side.receives.wait() : side.receives.poll();
      expect(completion_of(event) == done(round, size_of(round)), "the round's message");
    };
    for (std::uint64_t round = 0; round < rounds; ++round) {
      if (serves) take(round);
      side.ep.send({outgoing.local(0, size_of(round))}, round);
      if (!serves) take(round);
      side.sends.await_successes();
    }
  };
  CHECK_NOTHROW(
      in_parallel({[&] { run_side(pair.client, false, 1); }, [&] { run_side(pair.server, true, 2); }}));
}

}  // namespace
}  // namespace dapl::test
