// What the software device must do by itself, where hardware would: between processes, and under faults.

#include <algorithm>
#include <array>

#include "dapl/soft/mr/key_sequence.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("a polling receiver gets every message of a one-way stream, of whatever length", "[soft]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 1, 7, 9, 40, 41, 16 * kib, 16 * kib + 1);
  constexpr auto depth = static_cast<std::size_t>(default_depth);
  constexpr std::size_t count = 10 * depth + 5;  // No whole number of batches.
  CAPTURE(size);
  Pair pair;
  const Region sent(pair.client, pattern(size + count));
  const Region received(pair.server, depth * size);
  const auto place = [&](std::size_t number) { return number % depth * size; };

  const auto send = [&] {
    for (std::size_t number = 0; number < count; ++number) {
      if (number >= depth) pair.client.sends.poll();
      pair.client.ep.send({sent.local(number, size)});
    }
  };
  const auto receive = [&] {
    for (std::size_t number = 0; number < count + depth; ++number) {
      if (number >= depth) {
        expect(completion_of(pair.server.receives.poll()) == done(number - depth, size), "the next message");
        expect(received.contents(place(number), size) == sent.contents(number - depth, size), "its bytes");
      }
      pair.server.ep.receive({received.local(place(number), size)}, number);
    }
  };
  CHECK_NOTHROW(in_parallel({send, receive}));
  CHECK(received.margins_untouched());
}

TEST_CASE("a solicited send completes only once it has arrived", "[soft]") {
  PeerProcess peer(kib, [](PeerProcess::Self self) {
    for (int receive = 0; receive < 2; ++receive) self.side.ep.receive({self.region.local()});
    self.side.ep.send({});  // Carries the credits for both receives.
    self.parent.await();
  });
  Side side;
  side.ep.receive({});
  peer.connect(side);
  side.receives.await_successes();
  const Region message(side, 8);

  peer.stop();
  side.ep.send({message.local()}, 1);
  CHECK(side.sends.completion() == done(1, 8));
  side.ep.send({message.local()}, 2, DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  CHECK(side.sends.stays_empty());
  peer.resume();
  CHECK(side.sends.completion() == done(2, 8));
}

TEST_CASE("a peer killed in mid-stream leaves each request completed once", "[soft]") {
  constexpr std::uint64_t count = 16;
  constexpr std::size_t size = 2 * mib + 5;
  PeerProcess peer(size, [](PeerProcess::Self self) { self.parent.await(); });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  Region local(side, size);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (i == count / 2) peer.kill();
    must(i % 2 == 0 ? side.ep.try_write({local.local()}, remote, i)
                    : side.ep.try_read({local.local()}, remote, i));
  }
  for (std::uint64_t i = 0; i < count; ++i) {
    const Completion completion = side.sends.completion();
    CHECK(completion.cookie == i);
    if (i >= count / 2) CHECK(completion == flushed(i));
  }
  CHECK(side.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(side.sends.stays_empty());
  CHECK(local.free() == DAT_SUCCESS);
}

std::vector<std::uint32_t> first_keys_of_new_device(std::size_t count) {
  const Ia ia;
  const Pz pz(ia);
  std::array<std::uint8_t, 8> memory{};
  std::vector<std::uint32_t> keys(count);
  std::ranges::generate(keys, [&] { return Lmr(ia, pz, memory).remote().rmr_context; });
  return keys;
}

TEST_CASE("keys follow no pattern, and a stale one does not come back", "[soft]") {
  CHECK(first_keys_of_new_device(4) != first_keys_of_new_device(4));

  std::vector<std::uint32_t> keys = first_keys_of_new_device(20'000);
  for (unsigned bit = 0; bit < 32; ++bit) {
    std::size_t changes = 0;
    for (std::size_t i = 1; i < keys.size(); ++i) changes += (keys[i] ^ keys[i - 1]) >> bit & 1U;
    CAPTURE(bit, changes);
    CHECK((changes > 9'000 && changes < 11'000));  // A margin of 14 standard deviations.
  }
  std::ranges::sort(keys);
  CHECK(std::ranges::adjacent_find(keys) == keys.end());
}

TEST_CASE("the keys' cipher gives its published test vector", "[soft]") {
  CHECK(soft::KeySequence({0x0100, 0x0908, 0x1110, 0x1918}, 0x6574694c).next() == 0xa86842f2);
}

TEST_CASE("an idle connection wakes no thread", "[soft]") {
  Pair pair;
  exchange_messages(pair.client, pair.server);

  // These end just as a progress call has moved all that it may.
  const Region source(pair.client, 8 * mib);
  const Region sink(pair.server, 8 * mib);
  for (const std::size_t size : {4 * mib, 8 * mib}) {
    pair.client.ep.write({source.local(0, size)}, sink.remote());
    pair.client.sends.await_successes();
  }
  CHECK(stack_falls_asleep());
}

TEST_CASE("messages to a stopped peer wake no thread, and arrive when it runs again", "[soft]") {
  // The first just fills the head of a ring, with its request for credit.
  const auto [credit, size] = GENERATE(table<std::size_t, std::size_t>({{6, 8}, {2, kib}}));
  CAPTURE(credit, size);
  PeerProcess peer(size, [credit = credit, size = size](PeerProcess::Self self) {
    self.parent.await();
    for (std::size_t posted = 0; posted < credit; ++posted) self.side.ep.receive({self.region.local()});
    self.side.ep.send({});  // Carries the credit.
    self.parent.await();
    self.side.ep.receive({self.region.local()});
    self.side.receives.await_successes(credit + 1);
    expect(self.region.contents() == pattern(size), "the messages to be intact");
    self.parent.await();
  });
  Side side;
  side.ep.receive({});
  peer.connect(side);
  peer.channel().notify();
  side.receives.await_successes();
  const Region message(side, pattern(size));

  peer.stop();
  for (std::size_t posted = 0; posted <= credit; ++posted) side.ep.send({message.local()});
  CHECK(stack_falls_asleep());
  peer.resume();
  peer.channel().notify();
  side.sends.await_successes(credit + 1);
  peer.channel().notify();
  CHECK(peer.succeeds());
}

TEST_CASE("a peer that has gone wakes no thread, while a connect to another is unanswered", "[soft]") {
  Listening silent;
  silent.client.ep.connect(silent.psp.destination());
  PeerProcess peer(8, [](PeerProcess::Self self) { self.parent.await(); });
  Side side;
  peer.connect(side);
  must(side.ep.free());
  peer.kill();
  CHECK(stack_falls_asleep());
}

}  // namespace
}  // namespace dapl::test
