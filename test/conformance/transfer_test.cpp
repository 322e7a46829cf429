// Sends, writes and reads that succeed: their data, their completions and their order.

#include <algorithm>
#include <array>
#include <random>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

auto each_operation() {
  return Catch::Generators::values({DAT_DTO_SEND, DAT_DTO_RDMA_WRITE, DAT_DTO_RDMA_READ});
}

/// Every small size, and both sides of each power of two, where a device may change its protocol.
std::vector<std::size_t> boundary_sizes() {
  std::vector<std::size_t> sizes{199, 200, 201, 1000, 3 * kib + 5, 100'003, mib + 12'345, 5 * mib + 3};
  for (std::size_t size = 0; size <= (target().is_soft ? 300 : 17); ++size) sizes.push_back(size);
  for (std::size_t power = 32; power <= (target().is_soft ? 4 * mib : 64 * kib); power *= 2) {
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  }
  return sizes;
}

/// Moves data by one kind of operation, which the client posts.
struct TransferFixture {
  TransferFixture(DAT_DTOS kind, std::size_t capacity)
      : operation(kind),
        source(operation == DAT_DTO_RDMA_READ ? pair.server : pair.client, pattern(capacity)),
        sink(operation == DAT_DTO_RDMA_READ ? pair.client : pair.server, capacity) {}

  /// Returns when all completions have come, and checks that they report `size`.
  void transfer(std::size_t from, std::size_t to, std::size_t size, DAT_COMPLETION_FLAGS flags = {}) {
    Ep& ep = pair.client.ep;
    if (operation == DAT_DTO_SEND) {
      pair.server.ep.receive({sink.local(to, sink.memory().size() - to)}, size);
      ep.send({source.local(from, size)}, size, flags);
      REQUIRE(pair.server.receives.completion() == done(size, size));
    } else if (operation == DAT_DTO_RDMA_WRITE) {
      ep.write({source.local(from, size)}, sink.remote(to, size), size, flags);
    } else {
      ep.read({sink.local(to, size)}, source.remote(from, size), size, flags);
    }
    REQUIRE(pair.client.sends.completion() == done(size, size));
  }

  DAT_DTOS operation;
  Pair pair;
  Region source;
  Region sink;
};

TEST_CASE("data of any size and alignment arrives exactly", "[transfer]") {
  constexpr std::size_t border = 64;
  const auto operation = GENERATE(each_operation());
  const auto sizes = boundary_sizes();
  TransferFixture fixture(operation, *std::max_element(sizes.begin(), sizes.end()) + 3 * border);
  for (const std::size_t size : sizes) {
    const std::size_t from = size % 13;
    const std::size_t to = border + size % 7;
    CAPTURE(operation, size);
    fixture.transfer(from, to, size);
    REQUIRE(fixture.sink.contents(to, size) == fixture.source.contents(from, size));
    REQUIRE(fixture.sink.contents(0, to) == zeros(to));
    REQUIRE(fixture.sink.contents(to + size, border) == zeros(border));
    fixture.sink.store(zeros(size), to);
  }
  CHECK(fixture.sink.untouched());
}

TEST_CASE("a completion names its endpoint, cookie and operation", "[transfer]") {
  constexpr std::uint64_t cookie = 0xfedcba9876543210;
  Pair pair;
  const Region local(pair.client, 64);
  const Region remote(pair.server, 64);
  const auto check_next = [](Evd& evd, const Ep& ep, DAT_DTOS operation, std::size_t length) {
    const DAT_EVENT event = evd.wait();
    CHECK(completion_of(event) == done(cookie + operation, length));
    CHECK(event.event_data.dto_completion_event_data.ep_handle == ep.handle());
    CHECK(event.event_data.dto_completion_event_data.operation == operation);
  };
  // With no segments at all, and then with one.
  for (const std::size_t length : {0U, 64U}) {
    const auto segments_of = [&](const Region& region) { return Segments(length / 64, region.local()); };
    pair.server.ep.receive(segments_of(remote), cookie + DAT_DTO_RECEIVE);
    pair.client.ep.send(segments_of(local), cookie + DAT_DTO_SEND);
    pair.client.ep.write(segments_of(local), remote.remote(0, length), cookie + DAT_DTO_RDMA_WRITE);
    pair.client.ep.read(segments_of(local), remote.remote(0, length), cookie + DAT_DTO_RDMA_READ);
    for (const auto operation : {DAT_DTO_SEND, DAT_DTO_RDMA_WRITE, DAT_DTO_RDMA_READ}) {
      check_next(pair.client.sends, pair.client.ep, operation, length);
    }
    check_next(pair.server.receives, pair.server.ep, DAT_DTO_RECEIVE, length);
  }
  CHECK(pair.server.receives.stays_empty());
  CHECK_FALSE(pair.server.sends.dequeue().has_value());
}

TEST_CASE("segments are gathered and scattered in order", "[transfer]") {
  Pair pair;
  for (const std::size_t unit : {3U, 1001U, 150'001U}) {
    CAPTURE(unit);
    const Bytes message = pattern(6 * unit, unit);
    // In descending order of address, with gaps, an empty segment and two regions.
    Region first(pair.client, 8 * unit);
    Region second(pair.client, 2 * unit);
    const Segments pieces{first.local(7 * unit, unit), first.local(5 * unit, 0), second.local(),
                          first.local(unit, 3 * unit)};
    first.store(message.slice(0, unit), 7 * unit);
    second.store(message.slice(unit, 2 * unit));
    first.store(message.slice(3 * unit, 3 * unit), unit);
    const Bytes laid_out = first.contents();

    const Region received(pair.server, 12 * unit);
    pair.server.ep.receive(
        {received.local(8 * unit, 4 * unit), received.local(unit, 5 * unit), received.local(0, unit)});
    pair.client.ep.send(pieces);
    CHECK(pair.server.receives.completion() == done(0, 6 * unit));
    CHECK(received.contents(8 * unit, 4 * unit) == message.slice(0, 4 * unit));
    CHECK(received.contents(unit, 2 * unit) == message.slice(4 * unit, 2 * unit));
    CHECK(received.contents(3 * unit, 5 * unit) == zeros(5 * unit));
    CHECK(received.contents(0, unit) == zeros(unit));
    CHECK(pair.client.sends.completion() == done(0, 6 * unit));

    const Region written(pair.server, 6 * unit);
    pair.client.ep.write(pieces, written.remote());
    CHECK(pair.client.sends.completion() == done(0, 6 * unit));
    CHECK(written.contents() == message);

    if (pair.client.ia.attributes().max_iov_segments_per_rdma_read < count_of(pieces)) continue;
    first.clear();
    second.clear();
    pair.client.ep.read(pieces, written.remote());
    CHECK(pair.client.sends.completion() == done(0, 6 * unit));
    CHECK(first.contents() == laid_out);
    CHECK(second.contents() == message.slice(unit, 2 * unit));
  }
}

TEST_CASE("a transfer may have as many segments as the IA reports", "[transfer]") {
  constexpr std::size_t piece = 500;
  const DAT_COUNT count = Ia().attributes().max_iov_segments_per_dto;
  auto attributes = ep_attributes();
  attributes.max_recv_iov = attributes.max_request_iov = count;
  Pair pair(target().entry, attributes);
  const std::size_t size = static_cast<std::size_t>(count) * piece;
  const Region source(pair.client, pattern(size));
  const Region sink(pair.server, size);
  const auto backwards = [&](const Region& region) {
    Segments segments;
    for (std::size_t end = size; end > 0; end -= piece) segments.push_back(region.local(end - piece, piece));
    return segments;
  };
  pair.server.ep.receive(backwards(sink));
  pair.client.ep.send(backwards(source));
  CHECK(pair.server.receives.completion() == done(0, size));
  CHECK(sink.contents() == source.contents());
}

TEST_CASE("the local segments give a read its length", "[transfer]") {
  Pair pair;
  const Region offered(pair.server, pattern(1000));
  for (const std::size_t remote_length : {0U, 1000U}) {
    const Region fetched(pair.client, 400);
    pair.client.ep.read({fetched.local()}, offered.remote(0, remote_length));
    CHECK(pair.client.sends.completion() == done(0, 400));
    CHECK(fetched.contents() == offered.contents(0, 400));
    CHECK(fetched.margins_untouched());
  }
}

TEST_CASE("a send waits for a receive, and holds up what follows it", "[transfer][order][rnr]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 8, 300 * kib);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const Region received(pair.server, size);
  const Region written(pair.server, size);
  pair.client.ep.send({source.local()}, 1);
  pair.client.ep.write({source.local()}, written.remote(), 2);
  CHECK(pair.client.sends.stays_empty());
  CHECK(written.untouched());

  pair.server.ep.receive({received.local()}, 3);
  CHECK(pair.server.receives.completion() == done(3, size));  // Though the client makes no call.
  CHECK(pair.client.sends.completion() == done(1, size));
  CHECK(pair.client.sends.completion() == done(2, size));
  CHECK(received.contents() == source.contents());
  CHECK(written.contents() == source.contents());
}

TEST_CASE("a mixed stream completes in posting order", "[transfer][order]") {
  const std::uint64_t batches = target().is_soft ? 60 : 3;
  constexpr std::size_t slot = 160 * kib;
  constexpr std::uint64_t batch = 24;
  Pair pair;
  const Region source(pair.client, pattern(batch * slot, 1));
  const Region offered(pair.server, pattern(batch * slot, 2));
  Region at_server(pair.server, batch * slot);
  Region at_client(pair.client, batch * slot);
  std::mt19937 random(1);

  for (std::uint64_t round = 0; round < batches; ++round) {
    std::vector<std::pair<DAT_DTOS, std::size_t>> posted;
    for (std::uint64_t i = 0; i < batch; ++i) {
      const auto operation = static_cast<DAT_DTOS>(random() % 3);
      const std::size_t limit = slot >> (random() % 16);
      const std::size_t size = 1 + random() % limit;
      const std::size_t at = i * slot;
      posted.emplace_back(operation, size);
      if (operation == DAT_DTO_SEND) {
        pair.server.ep.receive({at_server.local(at, slot)}, i);
        pair.client.ep.send({source.local(at, size)}, i);
      } else if (operation == DAT_DTO_RDMA_WRITE) {
        pair.client.ep.write({source.local(at, size)}, at_server.remote(at, size), i);
      } else {
        pair.client.ep.read({at_client.local(at, size)}, offered.remote(at, size), i);
      }
    }
    const auto next = [&](Evd& evd) { return completion_of(round % 2 == 0 ? evd.poll() : evd.wait()); };
    for (std::uint64_t i = 0; i < batch; ++i) {
      const bool is_read = posted[i].first == DAT_DTO_RDMA_READ;
      const std::size_t size = posted[i].second;
      CAPTURE(round, i, posted[i].first, size);
      REQUIRE(next(pair.client.sends) == done(i, size));
      if (posted[i].first == DAT_DTO_SEND) REQUIRE(next(pair.server.receives) == done(i, size));
      Region& sink = is_read ? at_client : at_server;
      REQUIRE(sink.contents(i * slot, size) == (is_read ? offered : source).contents(i * slot, size));
      sink.store(zeros(size), i * slot);
    }
  }
}

TEST_CASE("operations on the same memory take effect in posting order", "[transfer][order]") {
  Pair pair;
  for (const std::size_t size : {64U, 5000U, 700'000U}) {
    CAPTURE(size);
    const Region earlier(pair.client, pattern(size, 1));
    const Region later(pair.client, pattern(size, 2));
    const Region fetched(pair.client, size);
    const Region shared(pair.server, size);
    Ep& ep = pair.client.ep;
    // Small and large transfers may take different paths, so they alternate.
    ep.write({later.local(8, 8)}, shared.remote(8, 8));
    ep.write({earlier.local()}, shared.remote());
    ep.write({later.local(size - 8, 8)}, shared.remote(size - 8, 8));
    ep.read({fetched.local()}, shared.remote());
    ep.write({later.local()}, shared.remote(), 0, DAT_COMPLETION_BARRIER_FENCE_FLAG);
    pair.server.ep.receive({});
    ep.send({});

    pair.server.receives.await_successes();
    CHECK(shared.contents() == later.contents());
    pair.client.sends.await_successes(6);
    CHECK(fetched.contents(0, size - 8) == earlier.contents(0, size - 8));
    CHECK(fetched.contents(size - 8, 8) == later.contents(size - 8, 8));
  }
}

TEST_CASE("reads beyond the smaller read depth are queued", "[transfer]") {
  constexpr std::size_t size = 9 * kib;
  constexpr std::uint64_t count = default_depth - 1;
  auto shallow = ep_attributes();
  shallow.max_rdma_read_in = GENERATE(1, 4);
  Side client;
  Side server(target().entry, shallow);
  connect(client, server);
  const Region offered(server, pattern(count * size));
  const Region fetched(client, count * size);
  for (std::uint64_t i = 0; i < count; ++i) {
    client.ep.read({fetched.local(i * size, size)}, offered.remote(i * size, size), i);
  }
  for (std::uint64_t i = 0; i < count; ++i) REQUIRE(client.sends.completion() == done(i, size));
  CHECK(fetched.contents() == offered.contents());
}

TEST_CASE("both sides may send, write and read megabytes at once", "[transfer]") {
  const std::size_t size = target().is_soft ? 8 * mib : mib;
  Pair pair;
  // Each region holds its own data, and then the peer's as received, as written and as read.
  Region at_client(pair.client, 4 * size);
  Region at_server(pair.server, 4 * size);
  at_client.store(pattern(size, 1));
  at_server.store(pattern(size, 2));
  const auto post_all = [size](Side& side, const Region& mine, const Region& theirs) {
    side.ep.send({mine.local(0, size)});
    side.ep.read({mine.local(3 * size, size)}, theirs.remote(0, size));
    side.ep.write({mine.local(0, size)}, theirs.remote(2 * size, size));
  };
  const auto post_receives = [&] {
    pair.client.ep.receive({at_client.local(size, size)});
    pair.server.ep.receive({at_server.local(size, size)});
  };
  if (!features().rnr_retry) post_receives();
  post_all(pair.client, at_client, at_server);
  post_all(pair.server, at_server, at_client);
  if (features().rnr_retry) post_receives();
  for (Side* side : {&pair.client, &pair.server}) {
    side->sends.await_successes(3);
    side->receives.await_successes();
  }
  for (std::size_t part = 1; part < 4; ++part) {
    CHECK(at_client.contents(part * size, size) == at_server.contents(0, size));
    CHECK(at_server.contents(part * size, size) == at_client.contents(0, size));
  }
}

TEST_CASE("suppressed requests give no event, and a later completion frees their slots",
          "[transfer][flags]") {
  constexpr DAT_COUNT depth = 4;
  Pair pair(target().entry, ep_attributes(depth));
  const Region local(pair.client, 2 * kib);
  const Region remote(pair.server, 2 * kib);
  for (std::uint64_t round = 0; round < 20; ++round) {
    pair.server.ep.receive({}, round);
    pair.client.ep.send({}, 100, suppress);
    pair.client.ep.write({local.local(0, kib)}, remote.remote(0, kib), 101, suppress);
    pair.client.ep.read({local.local(kib, kib)}, remote.remote(kib, kib), 102, suppress);
    pair.client.ep.write({local.local(0, 8)}, remote.remote(0, 8), round);
    REQUIRE(pair.client.sends.completion() == done(round, 8));
    REQUIRE(pair.server.receives.completion() == done(round, 0));
  }
  CHECK(pair.client.sends.stays_empty());
}

TEST_CASE("solicited and fenced requests complete like any other", "[transfer][flags]") {
  TransferFixture fixture(DAT_DTO_SEND, 500);
  for (const auto flags : {DAT_COMPLETION_SOLICITED_WAIT_FLAG, DAT_COMPLETION_BARRIER_FENCE_FLAG}) {
    fixture.sink.clear();
    fixture.transfer(0, 0, 500, flags);
    CHECK(fixture.sink.contents() == fixture.source.contents());
  }
}

TEST_CASE("a fenced send forwards what the read before it fetches", "[transfer][flags]") {
  Pair pair;
  for (const std::size_t size : {8U, 5000U, 700'000U}) {  // The first could go inline.
    const Region offered(pair.server, pattern(size));
    const Region relay(pair.client, size);
    const Region returned(pair.server, size);
    pair.server.ep.receive({returned.local()});
    pair.client.ep.read({relay.local()}, offered.remote());
    pair.client.ep.send({relay.local()}, 0, DAT_COMPLETION_BARRIER_FENCE_FLAG);
    pair.server.receives.await_successes();
    pair.client.sends.await_successes(2);
    CHECK(returned.contents() == offered.contents());
  }
}

TEST_CASE("a send's buffer may be reused at completion", "[transfer]") {
  Pair pair;
  for (const std::size_t size : {8U, 5000U, 900'000U}) {
    Region source(pair.client, pattern(size));
    const Region sink(pair.server, size);
    pair.server.ep.receive({sink.local()});
    pair.client.ep.send({source.local()});
    REQUIRE(completion_of(pair.client.sends.poll()) == done(0, size));
    source.clear();
    must(source.free());
    CHECK(pair.server.receives.completion() == done(0, size));
    CHECK(sink.contents() == pattern(size));
  }
}

TEST_CASE("read-only memory can be sent and be read remotely", "[transfer]") {
  static constexpr std::array<std::uint8_t, 64 * kib> constant{1, 2, 3};
  const Bytes expected{{constant.begin(), constant.end()}};
  Pair pair;
  const Lmr source(pair.client.ia, pair.client.pz,
                   {const_cast<std::uint8_t*>(constant.data()), constant.size()}, DAT_MEM_PRIV_READ_FLAG);
  const Region received(pair.server, constant.size());
  const Region fetched(pair.server, constant.size());
  pair.server.ep.receive({received.local()});
  pair.client.ep.send({source.local()});
  pair.server.ep.read({fetched.local()}, source.remote());
  pair.server.receives.await_successes();
  pair.server.sends.await_successes();
  CHECK(received.contents() == expected);
  CHECK(fetched.contents() == expected);
}

TEST_CASE("small sends of every size keep their bytes and their order", "[transfer][soft]") {
  constexpr std::size_t count = 60;
  const std::size_t first_segment = GENERATE(std::size_t{64}, std::size_t{5});
  Pair pair;
  const Region source(pair.client, pattern(count));
  const Region sink(pair.server, count * 64);
  for (std::size_t size = 0; size < count; ++size) {
    const std::size_t place = size * 64;
    pair.server.ep.receive(
        {sink.local(place, first_segment), sink.local(place + first_segment, 64 - first_segment)}, size);
  }
  for (std::size_t size = 0; size < count; ++size) pair.client.ep.send({source.local(0, size)}, size);

  for (std::size_t size = 0; size < count; ++size) {
    CHECK(completion_of(pair.server.receives.poll()) == done(size, size));
    CHECK(pair.client.sends.completion() == done(size, size));
    CHECK(sink.contents(size * 64, size) == source.contents(0, size));
    CHECK(sink.contents(size * 64 + size, 64 - size) == zeros(64 - size));
  }
}

}  // namespace
}  // namespace dapl::test
