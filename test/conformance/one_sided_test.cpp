// Transfers land while their target makes no DAT call, and in the order that polling MPIs rely on.

#include <algorithm>
#include <array>

#include "test/conformance/fixture/child.hpp"
#include "test/support/catch.hpp"
#include "test/support/peer_ordering.hpp"

namespace dapl::test {
namespace {

constexpr std::array<std::size_t, 5> sizes{8, 61, 4 * kib + 4, 70 * kib, mib + 8};
constexpr std::size_t largest = sizes.back();

/// Polls until the device's progress thread backs off in favour of this thread.
void poll_for_a_while(Side& side, std::chrono::milliseconds at_least = {}) {
  const auto end = Clock::now() + at_least;
  for (int i = 0; i < 2000 || Clock::now() < end; ++i)
    expect(!side.receives.dequeue() && !side.sends.dequeue(), "no event");
}

/// Throws unless the first `size` bytes are `expected` by the time any of their last 8 shows.
void await_message(const Region& region, const Bytes& expected, std::size_t flag_distance) {
  const std::size_t size = expected.values.size();
  const std::size_t body = size - 8;
  expect(region.sees_arrival_at(size - flag_distance), "the flag to arrive");
  ordering::after_receiving_from_peer();  // The peer stores the flag after this process has copied its share.
  // From the end, since that is where a copy still under way would have got to last.
  expect(std::equal(expected.values.rend() - static_cast<std::ptrdiff_t>(body), expected.values.rend(),
                    region.memory().first(body).rbegin()),
         "the body to arrive before the flag");
}

TEST_CASE("writes, reads and sends reach a target that makes no call", "[one-sided]") {
  // After the longest time, the software device's progress thread has backed off further.
  const int milliseconds_polled = GENERATE(0, 1, 25);
  Pair pair;
  for (const std::size_t size : sizes) {
    CAPTURE(milliseconds_polled, size);
    const auto poll_then_idle = [&] {
      if (milliseconds_polled > 0)
        poll_for_a_while(pair.server, std::chrono::milliseconds(milliseconds_polled));
    };
    const Region source(pair.client, pattern(size));
    const Region fetched(pair.client, size);
    const Region written(pair.server, size);
    const Region received(pair.server, size);

    poll_then_idle();
    pair.client.ep.write({source.local()}, written.remote());
    CHECK(written.sees_arrival_at(size - 1));  // The initiator makes no call either.
    pair.client.sends.await_successes();
    CHECK(written.contents() == source.contents());

    poll_then_idle();
    pair.client.ep.read({fetched.local()}, written.remote());
    pair.client.sends.await_successes();
    CHECK(fetched.contents() == source.contents());

    pair.server.ep.receive({received.local()});
    poll_then_idle();
    pair.client.ep.send({source.local()});
    CHECK(received.sees_arrival_at(size - 1));
    pair.client.sends.await_successes();
    pair.server.receives.await_successes();
    CHECK(received.contents() == source.contents());
  }
}

TEST_CASE("writes, reads and sends reach a process that makes no call", "[one-sided][peer]") {
  const bool target_was_polling = GENERATE(false, true);
  PeerProcess peer(2 * largest, [&](PeerProcess::Self self) {
    for (const std::size_t size : sizes) {
      self.side.ep.receive({self.region.local(largest, size)});
      if (target_was_polling) poll_for_a_while(self.side);
      self.parent.notify();
      expect(self.region.sees_arrival_at(largest + size - 1), "the send to land");
      self.side.receives.await_successes();
      expect(self.region.contents(0, size) == pattern(size, size), "the write to have landed");
      expect(self.region.contents(largest, size) == pattern(size, size), "the message to be intact");
      self.region.clear();
    }
    self.parent.await();
  });
  Side side;
  DAT_RMR_TRIPLET remote = peer.connect(side);
  for (const std::size_t size : sizes) {
    CAPTURE(target_was_polling, size);
    const Region source(side, pattern(size, size));
    const Region fetched(side, size);
    remote.segment_length = static_cast<DAT_SEG_LENGTH>(size);
    peer.channel().await();
    side.ep.write({source.local()}, remote);
    side.ep.read({fetched.local()}, remote);
    side.sends.await_successes(2);
    CHECK(fetched.contents() == source.contents());
    side.ep.send({source.local()});
    side.sends.await_successes();
  }
  peer.channel().notify();
  CHECK(peer.succeeds());
}

TEST_CASE("a write's last 8 bytes land last, and no byte is stored twice", "[one-sided][peer]") {
  const bool target_polls = GENERATE(false, true);
  const std::size_t rounds = sizes.size() * (target().is_soft ? 40 : 2);
  const auto message_of = [](std::size_t round) { return pattern(sizes.at(round % sizes.size()), round); };

  PeerProcess peer(largest, [&](PeerProcess::Self self) {
    std::atomic<bool> finished{false};
    const auto watch = [&] {
      for (std::size_t round = 0; round < rounds; ++round) {
        const Bytes message = message_of(round);
        const std::size_t size = message.values.size();
        const Bytes blank = zeros(size);
        self.parent.notify();
        await_message(self.region, message, round % 2 == 0 ? 1 : 8);
        expect(self.region.sees_arrival_at(size - 1) && self.region.sees_arrival_at(size - 8), "the flag");
        self.region.store(blank);
        self.parent.await();  // The write has completed.
        expect(self.region.contents(0, size) == blank, "cleared bytes to stay cleared");
      }
      finished = true;
    };
    const auto poll = [&] {
      if (target_polls) spin_until([&] { return self.side.receives.dequeue() || finished; });
    };
    in_parallel({watch, poll});
  });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  Region source(side, largest);
  for (std::size_t round = 0; round < rounds; ++round) {
    const Bytes message = message_of(round);
    source.store(message);
    peer.channel().await();
    side.ep.write({source.local(0, message.values.size())}, remote);
    REQUIRE(completion_of(side.sends.poll()) == done(0, message.values.size()));
    peer.channel().notify();
  }
  CHECK(peer.succeeds());
}

TEST_CASE("a small write announces the large ones before it", "[one-sided][peer]") {
  constexpr std::size_t piece = 96 * kib;
  constexpr std::size_t pieces = 4;
  constexpr std::size_t size = pieces * piece + 8;
  const std::size_t rounds = target().is_soft ? 50 : 3;
  PeerProcess peer(size, [&](PeerProcess::Self self) {
    for (std::size_t round = 0; round < rounds; ++round) {
      const Bytes message = pattern(size, round);
      self.parent.notify();
      await_message(self.region, message, 1);
      self.parent.await();
      self.region.clear();
    }
  });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  Region source(side, size);
  for (std::size_t round = 0; round < rounds; ++round) {
    source.store(pattern(size, round));
    peer.channel().await();
    for (std::size_t at = 0; at < size; at += piece) {
      const DAT_LMR_TRIPLET from = source.local(at, std::min(piece, size - at));
      side.ep.write({from}, {remote.virtual_address + at, from.segment_length, remote.rmr_context});
    }
    side.sends.await_successes(pieces + 1);
    peer.channel().notify();
  }
  CHECK(peer.succeeds());
}

}  // namespace
}  // namespace dapl::test
