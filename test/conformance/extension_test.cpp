// The extensions of a connected endpoint: writes with immediate data, and atomics.

#include <algorithm>
#include <deque>
#include <numeric>

#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/window.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

Extended wrote(Completion completion) { return {DAT_IB_RDMA_WRITE_IMMED, completion}; }
Extended was_written(Completion completion, std::uint32_t immediate) {
  return {DAT_IB_RDMA_WRITE_IMMED_DATA, completion, immediate};
}
Extended added(Completion completion = done(0, 8)) { return {DAT_IB_FETCH_AND_ADD, completion}; }
Extended swapped(Completion completion = done(0, 8)) { return {DAT_IB_CMP_AND_SWAP, completion}; }

/// Atomics that wait for their result, over a side's own endpoint.
class Atomics {
 public:
  explicit Atomics(Side& side) : side_(side), old_value_(side, 8) {}

  std::uint64_t add(DAT_RMR_TRIPLET word, std::uint64_t addend) {
    must(side_.ep.try_fetch_and_add(old_value_.local(), word, addend));
    return result(added());
  }
  std::uint64_t swap(DAT_RMR_TRIPLET word, std::uint64_t expected, std::uint64_t desired) {
    must(side_.ep.try_compare_and_swap(old_value_.local(), word, expected, desired));
    return result(swapped());
  }

 private:
  std::uint64_t result(const Extended& expected) {
    expect(side_.sends.extended() == expected, "the atomic to succeed");
    expect(old_value_.margins_untouched(), "8 bytes of result");
    return old_value_.word();
  }

  Side& side_;
  Region old_value_;
};

TEST_CASE("a write with immediate data lands, and completes a receive without touching it", "[immediate]") {
  Pair pair;
  const Region inbox(pair.server, 16);
  for (const std::size_t size : {1U, 8U, 200U, 5000U, 300'000U, 1'100'000U}) {
    CAPTURE(size);
    const auto immediate = static_cast<std::uint32_t>(0xfe00'0000 + size);
    const Region source(pair.client, pattern(size));
    const Region sink(pair.server, size);
    pair.server.ep.receive({inbox.local()}, 1);
    const Segments pieces =
        size == 1 ? Segments{source.local()} : Segments{source.local(0, 1), source.local(1, size - 1)};
    must(pair.client.ep.try_write_immediate(pieces, sink.remote(), immediate, 2));

    const DAT_EVENT arrival = pair.server.receives.wait();
    CHECK(sink.contents() == source.contents());
    CHECK(extended_of(arrival) == was_written(done(1, size), immediate));
    CHECK(endpoint_of(arrival) == pair.server.ep.handle());
    CHECK(pair.client.sends.extended() == wrote(done(2, size)));
    CHECK(sink.margins_untouched());
  }
  CHECK(inbox.untouched());
}

TEST_CASE("immediate data can go alone, with no remote memory", "[immediate]") {
  Pair pair;
  for (const std::uint32_t immediate : {0U, 0x01020304U, 0xffffffffU}) {
    pair.server.ep.receive({}, 1);
    must(pair.client.ep.try_write_immediate({}, {}, immediate, 2));
    CHECK(pair.server.receives.extended() == was_written(done(1, 0), immediate));
    CHECK(pair.client.sends.extended() == wrote(done(2, 0)));
  }
}

TEST_CASE("writes with immediate data wait for receives, and take them in turn with sends",
          "[immediate][order][rnr]") {
  constexpr std::uint32_t count = 12;
  const std::size_t size = GENERATE(from_range(each_size()));
  Pair pair;
  const Region source(pair.client, pattern(count * size));
  const Region sink(pair.server, count * size);
  const auto is_send = [](std::uint32_t number) { return number % 3 == 1; };
  for (std::uint32_t number = 0; number < count; ++number) {
    const Segments from{source.local(number * size, size)};
    const auto flags = number + 1 < count ? DAT_COMPLETION_SUPPRESS_FLAG : DAT_COMPLETION_DEFAULT_FLAG;
    must(is_send(number) ? pair.client.ep.try_send(from, number, flags)
                         : pair.client.ep.try_write_immediate(from, sink.remote(number * size, size), number,
                                                              number, flags));
  }
  CHECK(pair.server.receives.stays_empty());
  CHECK_FALSE(pair.client.sends.dequeue().has_value());

  for (std::uint32_t number = 0; number < count; ++number) {
    pair.server.ep.receive(is_send(number) ? Segments{sink.local(number * size, size)} : Segments{}, number);
    if (is_send(number)) {
      REQUIRE(pair.server.receives.completion() == done(number, size));
    } else {
      REQUIRE(pair.server.receives.extended() == was_written(done(number, size), number));
    }
  }
  CHECK(sink.contents() == source.contents());
  CHECK(pair.client.sends.extended() == wrote(done(count - 1, size)));
}

TEST_CASE("a write with immediate data completes at a process that makes no call", "[immediate][peer]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 8, mib);
  PeerProcess peer(size, [&](PeerProcess::Self self) {
    for (std::uint32_t round = 0; round < 3; ++round) self.side.ep.receive({}, round);
    self.parent.await();
    expect(self.region.contents() == pattern(size), "the data to be in place");
    for (std::uint32_t round = 0; round < 3; ++round) {
      expect(self.side.receives.extended() == was_written(done(round, size), round), "each immediate, once");
    }
  });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  const Region source(side, pattern(size));
  for (std::uint32_t round = 0; round < 3; ++round) {
    must(side.ep.try_write_immediate({source.local()}, remote, round));
    CHECK(side.sends.extended() == wrote(done(0, size)));
  }
  peer.channel().notify();
  CHECK(peer.succeeds());
}

TEST_CASE("a write with immediate data to memory that was not granted delivers neither", "[immediate]") {
  const std::size_t size = GENERATE(from_range(each_size()));
  const bool lacks_right = GENERATE(true, false);
  CAPTURE(size, lacks_right);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const Region sink(pair.server, size, lacks_right ? DAT_MEM_PRIV_READ_FLAG : DAT_MEM_PRIV_ALL_FLAG);
  pair.server.ep.receive({}, 1);
  must(pair.client.ep.try_write_immediate({source.local()}, sink.remote(lacks_right ? 0 : 1, size), 5, 2));
  CHECK(pair.client.sends.extended() == wrote(failed(2, DAT_DTO_ERR_REMOTE_ACCESS)));
  CHECK_NOTHROW(await_break(pair.client, pair.server));
  CHECK(pair.server.receives.completion().status != DAT_DTO_SUCCESS);
  CHECK(sink.untouched());
}

TEST_CASE("flushed extension requests keep their type", "[immediate][atomic][flush][rnr]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  const Region local(pair.client, 8);
  const Region remote(pair.server, 8, all_rights_and_atomics);
  const auto post_each = [&] {
    must(ep.try_write_immediate({}, {}, 0, 1));  // Stalls on RNR.
    must(ep.try_fetch_and_add(local.local(), remote.remote(), 1, 2, DAT_COMPLETION_SUPPRESS_FLAG));
    must(ep.try_compare_and_swap(local.local(), remote.remote(), 0, 1, 3));
  };
  post_each();
  disconnect(pair.client, pair.server);
  post_each();
  for (int round = 0; round < 2; ++round) {
    CHECK(pair.client.sends.extended() == wrote(flushed(1)));
    CHECK(pair.client.sends.extended() == added(flushed(2)));
    CHECK(pair.client.sends.extended() == swapped(flushed(3)));
  }
  CHECK(remote.untouched());
}

TEST_CASE("atomics give the old value, and change one word of 64 bits", "[atomic]") {
  constexpr std::uint64_t start = 0x0123'4567'ffff'fffe;
  Pair pair;
  Region words(pair.server, 24, all_rights_and_atomics, GENERATE(DAT_VA_TYPE_VA, DAT_VA_TYPE_ZB));
  words.store_word(start, 1);
  const DAT_RMR_TRIPLET word = words.remote(8, 8);
  Atomics atomics(pair.client);

  CHECK(atomics.add(word, 0x1'0000'0003) == start);
  CHECK(atomics.add(word, 0 - std::uint64_t{0x1'0000'0002}) == 0x0123'4569'0000'0001);
  CHECK(words.word(1) == start + 1);
  CHECK(atomics.swap(word, (start + 1) ^ (std::uint64_t{1} << 63U), 7) == start + 1);
  CHECK(words.word(1) == start + 1);
  CHECK(atomics.swap(word, start + 1, ~std::uint64_t{0}) == start + 1);
  CHECK(atomics.add(word, 1) == ~std::uint64_t{0});
  CHECK(words.untouched());
}

TEST_CASE("atomics take effect in order with writes and reads, beyond the read depth", "[atomic][order]") {
  constexpr std::size_t count = 40;
  Pair pair;
  Ep& ep = pair.client.ep;
  const Region word(pair.server, 8, all_rights_and_atomics);
  Region local(pair.client, 8 * (count + 2));
  local.store_word(1000, count);
  ep.write({local.local(8 * count, 8)}, word.remote(), 0, DAT_COMPLETION_SUPPRESS_FLAG);
  for (std::size_t i = 0; i < count; ++i) {
    const DAT_LMR_TRIPLET old_value = local.local(8 * i, 8);
    must(i % 2 == 0 ? ep.try_fetch_and_add(old_value, word.remote(), 1, i)
                    : ep.try_compare_and_swap(old_value, word.remote(), 1000 + i, 1001 + i, i));
  }
  ep.read({local.local(8 * (count + 1), 8)}, word.remote(), count);

  for (std::size_t i = 0; i < count; ++i) {
    REQUIRE(pair.client.sends.extended() == (i % 2 == 0 ? added(done(i, 8)) : swapped(done(i, 8))));
    REQUIRE(local.word(i) == 1000 + i);
  }
  CHECK(pair.client.sends.completion() == done(count, 8));
  CHECK(local.word(count + 1) == 1000 + count);
}

TEST_CASE("contended atomics lose no step, and give each value once", "[atomic][threads]") {
  constexpr std::size_t contenders = 3;
  const std::size_t steps = target().is_soft ? 500 : 30;
  Side server;
  const Region counter(server, 8, all_rights_and_atomics);
  std::deque<Side> clients(contenders);
  std::deque<Ep> eps;
  std::vector<std::uint64_t> taken(contenders * steps);
  std::vector<std::function<void()>> jobs;
  for (std::size_t index = 0; index < contenders; ++index) {
    connect(clients[index], clients[index].ep, server,
            eps.emplace_back(server.ia, server.pz, server.dispatchers()));
    jobs.emplace_back([&, index] {
      Atomics atomics(clients[index]);
      std::uint64_t guess = 0;
      // A swap fails only when the counter has moved on, which it does a bounded number of times.
      const auto step_by_swapping = [&] {
        for (std::size_t tries = 0; tries <= taken.size(); ++tries) {
          const std::uint64_t found = atomics.swap(counter.remote(), guess, guess + 1);
          if (found == guess) return guess++;
          guess = found;
        }
        throw_expected("a swap to succeed");
      };
      for (std::size_t step = 0; step < steps; ++step) {
        taken[index * steps + step] = index == 0 ? step_by_swapping() : atomics.add(counter.remote(), 1);
      }
    });
  }
  // The target polls for a while too, so that its own thread and the progress thread alternate.
  jobs.emplace_back([&] {
    for (std::size_t i = 0; i < 20 * steps; ++i) expect(!server.receives.dequeue(), "no event");
  });
  in_parallel(jobs);

  CHECK(counter.word() == taken.size());
  std::vector<std::uint64_t> each_once(taken.size());
  std::iota(each_once.begin(), each_once.end(), 0);
  std::ranges::sort(taken);
  CHECK((taken == each_once));
}

TEST_CASE("an atomic needs its own right, within its region or window", "[atomic][protection][rmr]") {
  const bool adds = GENERATE(true, false);
  RmrFixture both(DAT_RMR_SCOPE_PZ, 8);
  const Lmr with_right(both.server.ia, both.server.pz, both.memory.memory().first(12),
                       all_rights_and_atomics);
  const Lmr without(both.server.ia, both.server.pz, both.memory, DAT_MEM_PRIV_ALL_FLAG);
  DAT_RMR_TRIPLET word{};
  SECTION("an LMR with all other rights") { word = without.remote(0, 8); }
  SECTION("a word across the end of an LMR") { word = with_right.remote(8, 8); }
  SECTION("a window without the right") {
    word = both.server.bind(both.rmr, {with_right, with_right.local(0, 8)});
  }
  Ep& ep = both.client.ep;
  must(adds ? ep.try_fetch_and_add(both.source.local(), word, 1, 1)
            : ep.try_compare_and_swap(both.source.local(), word, 0, 1, 1));

  const Completion refusal = failed(1, DAT_DTO_ERR_REMOTE_ACCESS);
  CHECK(both.client.sends.extended() == (adds ? added(refusal) : swapped(refusal)));
  CHECK_NOTHROW(await_break(both.client, both.server));
  CHECK(both.memory.untouched());
  CHECK(both.source.contents() == pattern(8));
}

TEST_CASE("a window can grant atomics alone", "[atomic][rmr]") {
  RmrFixture both(GENERATE(from_range(each_scope())), 8);
  const DAT_RMR_TRIPLET word = both.server.bind(both.rmr, both.part(1, DAT_IB_MEM_PRIV_REMOTE_ATOMIC));
  CHECK(Atomics(both.client).add(word, both.source.word()) == 0);
  CHECK(both.written_only_in(1));
  CHECK(both.read(word) == refused);
}

TEST_CASE("an atomic's result needs 8 writable bytes, and fills no more", "[atomic][protection]") {
  Pair pair;
  Region word(pair.server, 8, all_rights_and_atomics);
  word.store_word(5);
  const Region oversized(pair.client, 24);
  must(pair.client.ep.try_fetch_and_add(oversized.local(8, 16), word.remote(), 1));
  CHECK(pair.client.sends.extended() == added());
  CHECK(std::vector{oversized.word(0), oversized.word(1), oversized.word(2)} ==
        std::vector<std::uint64_t>{0, 5, 0});

  const Region unwritable(pair.client, 8, DAT_MEM_PRIV_LOCAL_READ_FLAG);
  must(pair.client.ep.try_fetch_and_add(unwritable.local(), word.remote(), 1, 1));
  CHECK(pair.client.sends.extended() == added(failed(1, DAT_DTO_ERR_LOCAL_PROTECTION)));
  CHECK(unwritable.untouched());
}

}  // namespace
}  // namespace dapl::test
