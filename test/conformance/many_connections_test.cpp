// Connections between the same two processes, which on shared memory have one segment and one socket.

#include <deque>
#include <fstream>
#include <random>

#include "common/util/settings.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

bool takes_shared_memory() { return setting::soft_link.get() != "tcp"; }

std::size_t resident_shared_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "RssShmem:") {
  }
  std::size_t kibibytes = 0;
  expect(bool{status >> kibibytes}, "RssShmem in /proc/self/status");
  return kibibytes * kib;
}

/// Two sides in this process, with more connections beside their own.
struct ManyPairs : Pair {
  explicit ManyPairs(std::size_t count) {
    while (active.size() < count) add();
  }

  void add() {
    connect(client, active.emplace_back(client.ia, client.pz, client.dispatchers()), server,
            passive.emplace_back(server.ia, server.pz, server.dispatchers()));
  }

  /// Messages in a row, so that the ring's head does not suffice.
  void send_burst(std::size_t connection, std::size_t count, std::size_t size) {
    const Region sent(client, pattern(count * size, ++bursts));
    const Region received(server, count * size);
    for (std::size_t number = 0; number < count; ++number)
      passive[connection].receive({received.local(number * size, size)});
    for (std::size_t number = 0; number < count; ++number)
      active[connection].send({sent.local(number * size, size)});
    server.receives.await_successes(count);
    client.sends.await_successes(count);
    expect(received.contents() == sent.contents(), "the burst to be intact");
  }

  std::deque<Ep> active;
  std::deque<Ep> passive;
  std::size_t bursts = 0;
};

TEST_CASE("connects that are made all at once share their descriptors", "[soft]") {
  constexpr std::size_t count = 40;
  Listening both;
  const std::size_t descriptors = open_descriptors().size();
  std::deque<Ep> eps;
  for (std::size_t i = 0; i < count; ++i)
    eps.emplace_back(both.client.ia, both.client.pz, both.client.dispatchers())
        .connect(both.psp.destination());
  for (std::size_t i = 0; i < count; ++i)
    both.server.requests.request().accept(
        eps.emplace_back(both.server.ia, both.server.pz, both.server.dispatchers()));
  for (std::size_t i = 0; i < count; ++i) {
    both.client.await_established();
    both.server.await_established();
  }
  // At each end: the socket and the memory, or a socket for each.
  const std::size_t wanted = descriptors + 2 * (takes_shared_memory() ? 2 : count);
  CHECK(eventually([&] { return open_descriptors().size() == wanted; }));
}

TEST_CASE("a connection that is stalled, fails or is freed holds up no other", "[soft]") {
  enum : std::size_t { stalled, failing, freed, healthy, count };
  ManyPairs pairs(count);
  const Region large(pairs.client, pattern(mib));
  const Region sink(pairs.server, mib);

  pairs.active[stalled].send({large.local()}, 1);  // With no receive.
  pairs.send_burst(healthy, 40, 3 * kib);

  pairs.active[failing].write({large.local()},
                              {sink.remote().virtual_address, mib, ~sink.remote().rmr_context}, 2);
  CHECK(pairs.client.sends.completion() == failed(2, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(pairs.client.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
  CHECK(pairs.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
  pairs.send_burst(healthy, 40, 3 * kib);

  must(pairs.passive[freed].free());
  CHECK(pairs.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  pairs.send_burst(healthy, 4, 300 * kib);

  pairs.passive[stalled].receive({sink.local()}, 3);
  CHECK(pairs.server.receives.completion() == done(3, mib));
  CHECK(pairs.client.sends.completion() == done(1, mib));
  CHECK(sink.contents() == large.contents());
}

TEST_CASE("a peer's death ends all its connections, and each operation completes once", "[soft]") {
  constexpr std::size_t count = 30;
  Child peer([](const Channel& parent) {
    Side side;
    const Psp psp(side.ia, side.requests);
    parent.send(psp.destination());
    std::deque<Ep> eps;
    for (std::size_t i = 0; i < count; ++i)
      side.requests.request().accept(eps.emplace_back(side.ia, side.pz, side.dispatchers()));
    parent.await();
  });
  const auto destination = peer.channel().receive<Destination>();
  Side side;
  const Region buffer(side, 64 * kib);
  std::deque<Ep> eps;
  for (std::size_t i = 0; i < count; ++i) {
    Ep& ep = eps.emplace_back(side.ia, side.pz, side.dispatchers());
    ep.connect(destination);
    side.await_established();
    ep.receive({buffer.local()}, i);
    ep.send({buffer.local()}, i);
  }

  peer.kill();
  std::vector<int> completions(count);
  for (std::size_t i = 0; i < count; ++i) {
    CHECK(side.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
    for (Evd* evd : {&side.sends, &side.receives}) {
      const Completion completion = evd->completion();
      CHECK(completion.status == DAT_DTO_ERR_FLUSHED);
      ++completions.at(completion.cookie);
    }
  }
  CHECK(completions == std::vector<int>(count, 2));
  CHECK((side.sends.stays_empty() && side.receives.stays_empty() && side.connections.stays_empty()));
  CHECK(count_memfd_mappings() == 0);
}

TEST_CASE("connections that were busy give their memory back, and work as before", "[soft]") {
  constexpr std::size_t count = 8;
  ManyPairs pairs(count);
  const std::size_t idle = resident_shared_memory();
  for (int round = 0; round < 2; ++round) {
    for (std::size_t connection = 0; connection < count; ++connection)
      pairs.send_burst(connection, 60, 3 * kib);
    if (takes_shared_memory()) CHECK(resident_shared_memory() > idle + 180 * kib);
    CHECK(eventually([&] { return resident_shared_memory() <= idle + 32 * kib; }));
  }
  for (std::size_t connection = 0; connection < count; ++connection) pairs.send_burst(connection, 1, 3 * kib);
}

TEST_CASE("a new connection takes the place of one that has ended, and finds none of its data", "[soft]") {
  ManyPairs pairs(0);
  const std::size_t mappings = count_memfd_mappings();
  for (std::size_t round = 0; round < 40; ++round) {
    pairs.add();
    pairs.send_burst(round, 20 + round, round % 2 == 0 ? 8 : 5 * kib);
    (round % 3 == 0 ? pairs.active : pairs.passive).back().disconnect();
    CHECK(pairs.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
    CHECK(pairs.server.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  }
  CHECK(count_memfd_mappings() == mappings);
}

TEST_CASE("a poller gets each message, while connections keep turning busy and quiet", "[soft]") {
  constexpr std::size_t count = 24;
  constexpr std::uint64_t rounds = 300;
  ManyPairs pairs(count);
  const auto run_side = [&](Side& side, std::deque<Ep>& eps, bool serves) {
    std::mt19937 random(1);  // The same at both ends.
    const auto take = [&](std::size_t connection) {
      expect(completion_of(side.receives.poll()) == done(connection, 0), "that connection's message");
      eps[connection].receive({}, connection);
    };
    for (std::size_t connection = 0; connection < count; ++connection)
      eps[connection].receive({}, connection);
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const std::size_t connection = random() % count;
      for (auto messages = random() % 2 == 0 ? 1 : random() % 40; messages > 0; --messages) {
        if (serves) take(connection);
        eps[connection].send({});
        side.sends.poll();
        if (!serves) take(connection);
      }
    }
  };
  CHECK_NOTHROW(in_parallel({[&] { run_side(pairs.client, pairs.active, false); },
                             [&] { run_side(pairs.server, pairs.passive, true); }}));
}

TEST_CASE("a busy connection's traffic lands once its program polls only another EVD", "[soft]") {
  Pair pair;
  Evd other(pair.server.ia, DAT_EVD_DTO_FLAG);
  const Region message(pair.client, pattern(8));
  Region inbox(pair.server, 8);
  for (int round = 0; round < 10; ++round) {
    for (int messages = 0; messages <= 200; ++messages) {
      inbox.clear();
      pair.server.ep.receive({inbox.local()});
      pair.client.ep.send({message.local()});
      if (messages == 200) CHECK(spin_until([&] { return !other.dequeue() && inbox.has_arrival_at(7); }));
      pair.server.receives.poll();
      pair.client.sends.poll();
    }
  }
}

}  // namespace
}  // namespace dapl::test
