// Shared receive queues: their counts, their size, their watermarks, and connections that end.

#include "test/conformance/fixture/srq_fixture.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// The buffers that no endpoint has taken, and those that nobody has dequeued.
std::vector<DAT_COUNT> counts_of(const Srq& srq) {
  const DAT_SRQ_PARAM parameters = srq.query();
  return {parameters.available_dto_count, parameters.outstanding_dto_count};
}

bool has_counts(const Srq& srq, DAT_COUNT available, DAT_COUNT outstanding) {
  return counts_of(srq) == std::vector{available, outstanding};
}

TEST_CASE("an SRQ reports how it was made, and holds its zone and is held by its endpoints", "[srq]") {
  Side side;
  Pz pz(side.ia);
  Srq srq(side.ia, pz, 10, 2, 3);
  const DAT_SRQ_PARAM parameters = srq.query();
  CHECK(parameters.ia_handle == side.ia.handle());
  CHECK(parameters.pz_handle == pz.handle());
  CHECK(parameters.srq_state == DAT_SRQ_STATE_OPERATIONAL);
  CHECK(parameters.max_recv_dtos == 10);
  CHECK(parameters.max_recv_iov == 2);
  CHECK(parameters.low_watermark == 3);

  Ep ep(side.ia, pz, side.dispatchers(), srq);
  srq.receive({});
  CHECK(srq.free() == bad_state(DAT_INVALID_STATE_SRQ_IN_USE));
  must(ep.free());
  CHECK(pz.free() == bad_state(DAT_INVALID_STATE_PZ_IN_USE));
  CHECK(srq.free() == DAT_SUCCESS);
  CHECK(pz.free() == DAT_SUCCESS);
  CHECK(side.receives.stays_empty());
  CHECK_FALSE(side.async_events.dequeue().has_value());
}

TEST_CASE("an SRQ counts its buffers, and takes exactly its depth", "[srq]") {
  SrqFixture fixture(1, 5);
  CHECK(counts_of(fixture.srq) == std::vector{0, 0});
  fixture.post_buffers(5);
  CHECK(counts_of(fixture.srq) == std::vector{5, 5});
  CHECK(fixture.srq.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));

  fixture.send(2);
  CHECK(eventually([&] { return has_counts(fixture.srq, 3, 5); }));
  fixture.server.receives.await_successes();
  CHECK(counts_of(fixture.srq) == std::vector{3, 4});
  fixture.server.receives.await_successes();
  fixture.post_buffers(2);
  CHECK(counts_of(fixture.srq) == std::vector{5, 5});
  CHECK(fixture.srq.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));

  DAT_COUNT held = -1;
  must(dat_ep_recv_query(fixture.receivers[0], &held, nullptr));
  CHECK(held == (target().is_soft ? 0 : DAT_VALUE_UNKNOWN));
}

TEST_CASE("resizing an SRQ in use loses no buffer", "[srq][srq_growth]") {
  SrqFixture fixture(1, 4);
  const Region message(fixture.client, pattern(300));
  const Region inbox(fixture.server, 300);
  fixture.post_buffers(3);  // So that the queue has wrapped.
  fixture.send(3);
  fixture.server.receives.await_successes(3);
  fixture.post_buffers(3);
  fixture.srq.receive({inbox.local(0, 100), inbox.local(100, 200)}, fixture.next_cookie++);
  fixture.send();

  must(dat_srq_resize(fixture.srq, 40));
  CHECK(fixture.srq.query().max_recv_dtos == 40);
  fixture.post_buffers(36);
  CHECK(dat_srq_resize(fixture.srq, 36) == error(DAT_INVALID_STATE));
  fixture.send(2);
  fixture.senders[0].send({message.local()});
  fixture.client.sends.await_successes();
  fixture.send(34);
  for (std::uint64_t cookie = 3; cookie < 41; ++cookie) {
    REQUIRE(fixture.server.receives.completion() == done(cookie, cookie == 6 ? 300 : 0));
  }
  CHECK(inbox.contents() == message.contents());

  must(dat_srq_resize(fixture.srq, 2));
  CHECK(fixture.srq.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));
  fixture.send(2);
  CHECK(fixture.server.receives.completion() == done(41, 0));
  CHECK(fixture.server.receives.completion() == done(42, 0));
}

TEST_CASE("an SRQ can be resized while messages stream through it", "[srq][threads][srq_growth][rnr]") {
  const std::uint64_t count = target().is_soft ? 2000 : 100;
  SrqFixture fixture(1, 8);
  fixture.post_buffers(8);
  const auto send = [&] {
    for (std::uint64_t sent = 0; sent < count; sent += 4) fixture.send(4);
  };
  const auto receive_and_resize = [&] {
    for (std::uint64_t cookie = 0; cookie < count; ++cookie) {
      expect(fixture.server.receives.completion() == done(cookie, 0), "the next buffer");
      fixture.post_buffers(1);
      if (cookie % 10 == 0) must(dat_srq_resize(fixture.srq, static_cast<DAT_COUNT>(8 + cookie % 300)));
    }
  };
  CHECK_NOTHROW(in_parallel({send, receive_and_resize}));
  CHECK(counts_of(fixture.srq) == std::vector{8, 8});
}

TEST_CASE("the low watermark gives one event for each setting, with nobody dequeuing", "[srq][watermark]") {
  SrqFixture fixture;
  Evd& async_events = fixture.server.async_events;
  fixture.post_buffers(6);
  must(dat_srq_set_lw(fixture.srq, 4));
  CHECK(fixture.srq.query().low_watermark == 4);
  fixture.send(2);
  CHECK(async_events.stays_empty());
  fixture.send();
  CHECK(async_events.async_event() == low_watermark(fixture.srq));
  fixture.send();
  CHECK(async_events.stays_empty());

  must(dat_srq_set_lw(fixture.srq, 3));  // Two are left.
  CHECK(async_events.async_event() == low_watermark(fixture.srq));
  must(dat_srq_set_lw(fixture.srq, 1));
  must(dat_srq_set_lw(fixture.srq, DAT_SRQ_LW_DEFAULT));
  fixture.send(2);
  fixture.server.receives.await_successes(6);
  CHECK(async_events.stays_empty());
}

TEST_CASE("a low watermark given at creation waits for a buffer to be taken, and bounds a resize",
          "[srq][watermark][srq_growth]") {
  Side client;
  Side server;
  Srq srq(server.ia, server.pz, 8, 1, 2);
  Ep ep(server.ia, server.pz, server.dispatchers(), srq);
  connect(client, client.ep, server, ep);
  CHECK(dat_srq_resize(srq, 1) == error(DAT_INVALID_STATE));
  must(dat_srq_resize(srq, 16));
  for (int i = 0; i < 2; ++i) srq.receive({});
  CHECK(server.async_events.stays_empty());
  client.ep.send({});
  CHECK(server.async_events.async_event() == low_watermark(srq));
}

TEST_CASE("an endpoint holds one of its SRQ's buffers at a time", "[srq][watermark]") {
  SrqFixture fixture;
  Ep& ep = fixture.receivers[0];
  fixture.post_buffers(8);
  must(dat_ep_set_watermark(ep, 1, 1));
  fixture.send(3);
  fixture.server.receives.await_successes(3);
  must(dat_ep_set_watermark(ep, 0, DAT_WATERMARK_INFINITE));
  CHECK(fixture.server.async_events.stays_empty());
  fixture.send(2);
  fixture.server.receives.await_successes(2);
  CHECK(fixture.server.async_events.async_event() == soft_watermark(ep));
  CHECK(fixture.server.async_events.stays_empty());

  must(dat_ep_set_watermark(ep, DAT_WATERMARK_INFINITE, 0));
  fixture.senders[0].send({});
  CHECK(fixture.server.receives.completion().cookie == 5);
  CHECK(fixture.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
}

TEST_CASE("each connection that ends gives one last-WQE event, and flushes no shared buffer", "[srq]") {
  SrqFixture fixture(5);
  fixture.post_buffers(2);
  fixture.receivers[4].disconnect(DAT_CLOSE_ABRUPT_FLAG);
  fixture.receivers[1].disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  fixture.senders[3].disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  must(fixture.senders[2].free());
  // dtestsrq expects them in the same order as the disconnects.
  for (int i = 0; i < 4; ++i) {
    DAT_EP_HANDLE ended = endpoint_of(fixture.server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED));
    CHECK(async_event_of(fixture.server.async_events.dequeue().value()) == last_wqe_reached(ended));
  }
  CHECK(fixture.server.async_events.stays_empty());
  CHECK_FALSE(fixture.client.async_events.dequeue().has_value());
  CHECK_FALSE(fixture.server.receives.dequeue().has_value());
  CHECK(counts_of(fixture.srq) == std::vector{2, 2});

  fixture.send();
  CHECK(fixture.server.receives.completion() == done(0, 0));
}

TEST_CASE("a connect that fails gives no last-WQE event", "[srq]") {
  Listening both;
  Srq srq(both.client.ia, both.client.pz);
  srq.receive({});
  Ep ep(both.client.ia, both.client.pz, both.client.dispatchers(), srq);
  ep.connect(both.psp.destination());
  both.server.requests.request().reject();
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
  CHECK(both.client.async_events.stays_empty());
  CHECK(counts_of(srq) == std::vector{1, 1});
}

TEST_CASE("an endpoint keeps its SRQ across a reset, and a send that waited is gone", "[srq][rnr]") {
  SrqFixture fixture;
  for (std::uint64_t round = 0; round < 3; ++round) {
    fixture.senders[0].send({}, 9);
    CHECK(fixture.server.receives.stays_empty());
    (round == 1 ? fixture.receivers : fixture.senders)[0].disconnect();
    for (Side* side : {&fixture.client, &fixture.server})
      side->connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    CHECK(fixture.client.sends.completion() == flushed(9));
    CHECK(fixture.server.async_events.async_event() == last_wqe_reached(fixture.receivers[0]));

    fixture.post_buffers(1);
    must(dat_ep_reset(fixture.senders[0]));
    must(dat_ep_reset(fixture.receivers[0]));
    connect(fixture.client, fixture.senders[0], fixture.server, fixture.receivers[0]);
    CHECK(counts_of(fixture.srq) == std::vector{1, 1});
    fixture.send();
    CHECK(fixture.server.receives.completion() == done(round, 0));
  }
}

TEST_CASE("a connection that ends in mid-stream leaves each shared buffer completed or available", "[srq]") {
  constexpr std::uint64_t count = 16;
  const std::size_t size = target().is_soft ? mib : 20 * kib;
  SrqFixture fixture(2, count);
  const Region message(fixture.client, size);
  const Region inbox(fixture.server, size);
  for (std::uint64_t cookie = 0; cookie < count; ++cookie) fixture.srq.receive({inbox.local()}, cookie);
  for (std::uint64_t i = 0; i < count; ++i) fixture.senders[1].send({message.local()});
  CHECK(fixture.server.receives.completion() == done(0, size));
  (GENERATE(true, false) ? fixture.receivers : fixture.senders)[1].disconnect();
  fixture.server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);

  std::uint64_t next = 1;
  for (; next < count; ++next) {
    const auto event = fixture.server.receives.dequeue();
    if (!event) break;
    const Completion completion = completion_of(*event);
    CHECK((completion == done(next, size) || completion == flushed(next)));
  }
  const auto left = static_cast<DAT_COUNT>(count - next);
  REQUIRE(counts_of(fixture.srq) == std::vector{left, left});
  for (; next < count; ++next) {
    fixture.senders[0].send({});
    CHECK(fixture.server.receives.completion() == done(next, 0));
  }
}

TEST_CASE("an SRQ's completions may outlive their endpoint, their EVD or the SRQ", "[srq]") {
  SrqFixture fixture(1, 2);
  fixture.post_buffers(2);
  fixture.send(2);
  REQUIRE(eventually([&] { return has_counts(fixture.srq, 0, 2); }));
  must(fixture.receivers[0].free());
  SECTION("the SRQ is freed") {
    must(fixture.srq.free());
    CHECK(fixture.server.receives.completion() == done(0, 0));
    CHECK(fixture.server.receives.completion() == done(1, 0));
  }
  SECTION("the EVD is freed") {
    must(fixture.server.ep.free());
    must(fixture.server.receives.free());
    CHECK(counts_of(fixture.srq) == std::vector{0, 0});
    CHECK_NOTHROW(fixture.post_buffers(2));
  }
  SECTION("the IA is closed") {
    CHECK(fixture.server.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
    CHECK(fixture.srq.free() == bad_handle(DAT_INVALID_HANDLE_SRQ));
  }
}

}  // namespace
}  // namespace dapl::test
