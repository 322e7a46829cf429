// Shared receive queues: how messages of many connections find their buffers.

#include <array>
#include <set>

#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/srq_fixture.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("an SRQ's buffer completes on the endpoint that takes it", "[srq]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 4, 5000, 300 * kib);
  CAPTURE(size);
  SrqFixture fixture(3);
  CHECK(fixture.receivers[0].query().srq_handle == fixture.srq.handle());
  CHECK(fixture.receivers[0].try_receive({}) == bad_state(DAT_INVALID_STATE_SRQ_IN_USE));
  for (const std::size_t index : {2U, 0U, 1U, 0U}) {
    const Region message(fixture.client, pattern(size, index));
    const Region inbox(fixture.server, size + 9);
    fixture.srq.receive({inbox.local(0, 3), inbox.local(4, size + 5)}, index);
    fixture.senders[index].send({message.local()});

    const DAT_EVENT event = fixture.server.receives.wait();
    CHECK(completion_of(event) == done(index, size));
    CHECK(endpoint_of(event) == fixture.receivers[index].handle());
    CHECK(event.event_data.dto_completion_event_data.operation == DAT_DTO_RECEIVE);
    CHECK(inbox.contents(0, 3) == message.contents(0, 3));
    CHECK(inbox.contents(4, size - 3) == message.contents(3, size - 3));
    CHECK(inbox.contents(3, 1) == zeros(1));
    CHECK(inbox.contents(size + 1, 8) == zeros(8));
    fixture.client.sends.await_successes();
  }
}

TEST_CASE("an SRQ's buffers may be dequeued, and reused, out of posting order", "[srq]") {
  SrqFixture fixture(1, 2);
  Evd slow_queue(fixture.server.ia, DAT_EVD_DTO_FLAG);
  Ep slow(fixture.server.ia, fixture.server.pz,
          {slow_queue, fixture.server.sends, fixture.server.connections}, fixture.srq);
  connect(fixture.client, fixture.client.ep, fixture.server, slow);
  fixture.srq.receive({}, 100);
  fixture.client.ep.send({});
  fixture.client.sends.await_successes();
  REQUIRE(eventually([&] { return fixture.srq.query().available_dto_count == 0; }));

  for (std::uint64_t cookie = 0; cookie < 10; ++cookie) {
    fixture.post_buffers(1);
    fixture.send();
    REQUIRE(fixture.server.receives.completion() == done(cookie, 0));
  }
  CHECK(slow_queue.completion() == done(100, 0));
}

TEST_CASE("a send waits while the SRQ is empty, and holds up nothing else", "[srq][order][rnr]") {
  const std::size_t size = GENERATE(from_range(each_size()));
  SrqFixture fixture(2);
  const Region source(fixture.client, pattern(size));
  const Region behind(fixture.server, size);
  const Region written(fixture.server, size);
  const Region inbox(fixture.server, size);
  fixture.senders[0].send({source.local()}, 1);
  fixture.senders[0].write({source.local()}, behind.remote(), 2);
  CHECK(fixture.client.sends.stays_empty());

  // Another connection, and the other direction of the same one.
  fixture.senders[1].write({source.local()}, written.remote(), 3);
  CHECK(fixture.client.sends.completion() == done(3, size));
  fixture.senders[0].receive({}, 4);
  fixture.receivers[0].read({inbox.local()}, source.remote(), 5);
  fixture.receivers[0].send({}, 6);
  CHECK(fixture.client.receives.completion() == done(4, 0));
  fixture.server.sends.await_successes(2);
  CHECK(behind.untouched());

  fixture.srq.receive({written.local()}, 7);
  CHECK(fixture.client.sends.completion() == done(1, size));  // The server makes no further call.
  CHECK(fixture.client.sends.completion() == done(2, size));
  CHECK(fixture.server.receives.completion() == done(7, size));
  CHECK(behind.contents() == source.contents());
}

TEST_CASE("one buffer serves whichever connection needs it", "[srq][rnr]") {
  SrqFixture fixture(4, 1);
  for (std::uint64_t round = 0; round < 12; ++round) {
    const std::size_t index = round * 3 % 4;
    const bool send_first = round % 3 == 0;
    if (!send_first) fixture.post_buffers(1);
    fixture.senders[index].send({});
    if (send_first) fixture.post_buffers(1);
    const DAT_EVENT event = fixture.server.receives.wait();
    REQUIRE(completion_of(event) == done(round, 0));
    REQUIRE(endpoint_of(event) == fixture.receivers[index].handle());
    fixture.client.sends.await_successes();
  }
}

TEST_CASE("bursts from several threads through a short SRQ keep each connection's order",
          "[srq][threads][rnr]") {
  constexpr std::size_t connections = 4;
  constexpr std::size_t buffers = 5;
  const std::size_t longest = each_size().back();
  const std::size_t bursts = target().is_soft ? 10 : 1;
  constexpr std::size_t burst = 16;
  const auto message_of = [&](std::size_t sender, std::size_t number) {
    return pattern(number % 8 == 7 ? longest : 1 + number % 200, sender * 1000 + number);
  };
  Side client;
  Side server;
  Srq srq(server.ia, server.pz, buffers);
  const Region inbox(server, buffers * longest);
  std::deque<Evd> send_queues;
  std::deque<Ep> senders;
  std::deque<Ep> receivers;
  std::vector<std::function<void()>> jobs;
  for (std::size_t index = 0; index < connections; ++index) {
    const Evd& sends = send_queues.emplace_back(client.ia, DAT_EVD_DTO_FLAG);
    senders.emplace_back(client.ia, client.pz, Ep::Dispatchers{client.receives, sends, client.connections});
    connect(client, senders.back(), server,
            receivers.emplace_back(server.ia, server.pz, server.dispatchers(), srq));
    must(dat_set_consumer_context(receivers.back(), {.as_64 = index}));
    jobs.emplace_back([&, index] {
      Region outbox(client, burst * longest);
      for (std::size_t number = 0; number < bursts * burst; ++number) {
        const Bytes message = message_of(index, number);
        outbox.store(message, number % burst * longest);
        senders[index].send({outbox.local(number % burst * longest, message.values.size())});
        if (number % burst == burst - 1) send_queues[index].await_successes(burst);
      }
    });
  }
  jobs.emplace_back([&] {
    std::array<std::size_t, connections> counts{};
    for (std::size_t slot = 0; slot < buffers; ++slot)
      srq.receive({inbox.local(slot * longest, longest)}, slot);
    for (std::size_t i = 0; i < connections * bursts * burst; ++i) {
      const DAT_EVENT event = server.receives.wait();
      const Completion completion = completion_of(event);
      DAT_CONTEXT sender{};
      must(dat_get_consumer_context(endpoint_of(event), &sender));
      const std::size_t at = completion.cookie * longest;
      expect(inbox.contents(at, completion.length) == message_of(sender.as_64, counts.at(sender.as_64)++),
             "the sender's next message");
      srq.receive({inbox.local(at, longest)}, completion.cookie);
    }
  });
  CHECK_NOTHROW(in_parallel(jobs));
  CHECK(srq.query().available_dto_count == buffers);
  CHECK(inbox.margins_untouched());
}

TEST_CASE("another process's messages land in an SRQ whose owner makes no call", "[srq][peer]") {
  const std::size_t size = GENERATE(as<std::size_t>(), 8, 300 * kib);
  PeerProcess peer(size, [&](PeerProcess::Self self) {
    self.region.store(pattern(size));
    for (int i = 0; i < 3; ++i) self.side.ep.send({self.region.local()});
    self.side.sends.await_successes(3);
    self.parent.await();
  });
  Side side;
  Srq srq(side.ia, side.pz);
  Ep ep(side.ia, side.pz, side.dispatchers(), srq);
  const Region inbox(side, 3 * size);
  for (std::size_t slot = 0; slot < 3; ++slot) srq.receive({inbox.local(slot * size, size)}, slot);
  ep.connect(peer.channel().receive<Destination>());
  side.await_established();

  CHECK(inbox.sees_arrival_at(3 * size - 1));
  for (std::size_t slot = 0; slot < 3; ++slot) {
    CHECK(side.receives.completion() == done(slot, size));
    CHECK(inbox.contents(slot * size, size) == pattern(size));
  }
}

TEST_CASE("stopped senders keep no buffer of an SRQ from a running one, and lose nothing",
          "[srq][peer][soft]") {
  constexpr std::size_t buffers = 4;
  const std::size_t size = GENERATE(as<std::size_t>(), 8, 300 * kib);
  const bool with_immediate = GENERATE(false, true);
  CAPTURE(size, with_immediate);

  // Each peer posts a message, then a fetch-and-add on a word, then a read of that word.
  const auto send_and_count = [&](PeerProcess::Self self) {
    const auto [scratch, word] = self.parent.receive<std::array<DAT_RMR_TRIPLET, 2>>();
    const Region results(self.side, 16);
    Ep& ep = self.side.ep;
    self.region.store(pattern(size));
    must(with_immediate ? ep.try_write_immediate({self.region.local()}, scratch, 7)
                        : ep.try_send({self.region.local()}));
    must(ep.try_fetch_and_add(results.local(0, 8), word, 1));
    ep.read({results.local(8, 8)}, word);
    self.parent.notify();
    for (int count = 0; count < 3; ++count)
      expect(self.side.sends.wait().event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS,
             "success");
    expect(results.word(0) == 0 && results.word(1) == 1, "the addition to be made once");
  };
  std::deque<PeerProcess> stopped;
  for (std::size_t i = 0; i < buffers; ++i) stopped.emplace_back(size, send_and_count);

  SrqFixture fixture(1, buffers);
  const Region memory(fixture.server, size);
  const Region words(fixture.server, 8 * buffers, all_rights_and_atomics);
  for (std::size_t i = 0; i < buffers; ++i) {
    stopped[i].connect(fixture.server,
                       fixture.receivers.emplace_back(fixture.server.ia, fixture.server.pz,
                                                      fixture.server.dispatchers(), fixture.srq));
    stopped[i].channel().send(std::array{memory.remote(), words.remote(8 * i, 8)});
    stopped[i].channel().await();
    stopped[i].stop();
  }
  REQUIRE(fixture.server.receives.stays_empty());
  fixture.post_buffers(buffers);
  fixture.send(buffers);
  for (std::uint64_t cookie = 0; cookie < buffers; ++cookie)
    CHECK(fixture.server.receives.completion() == done(cookie, 0));

  // Now their messages find the queue empty, and nothing may overtake them.
  for (const PeerProcess& peer : stopped) peer.resume();
  CHECK(fixture.server.receives.stays_empty());
  CHECK(words.untouched());
  for (std::size_t i = 0; i < buffers; ++i) {
    fixture.srq.receive({memory.local()}, i);
    CHECK((with_immediate ? fixture.server.receives.extended().completion
                          : fixture.server.receives.completion()) == done(i, size));
  }
  for (PeerProcess& peer : stopped) CHECK(peer.succeeds());
  CHECK((memory.contents() == pattern(size)));
}

TEST_CASE("both ends may use an SRQ, even the same one", "[srq]") {
  Side side;
  Srq srq(side.ia, side.pz);
  Ep active(side.ia, side.pz, side.dispatchers(), srq, std::nullopt);
  Ep passive(side.ia, side.pz, side.dispatchers(), srq, std::nullopt);
  connect(side, active, side, passive);
  const int early = features().rnr_retry ? 0 : 2;
  for (int i = 0; i < early; ++i) srq.receive({});
  active.send({});
  passive.send({});
  for (int i = early; i < 2; ++i) srq.receive({});
  side.sends.await_successes(2);
  CHECK(std::set{endpoint_of(side.receives.wait()), endpoint_of(side.receives.wait())} ==
        std::set{active.handle(), passive.handle()});
}

TEST_CASE("a buffer that is too short, or not granted, breaks only the connection that takes it", "[srq]") {
  const std::size_t size = GENERATE(from_range(each_size()));
  const bool is_short = GENERATE(true, false);
  CAPTURE(size, is_short);
  SrqFixture fixture(2);
  const Region message(fixture.client, pattern(size));
  const Region bad_buffer(fixture.server, size - (is_short ? 1 : 0),
                          is_short ? DAT_MEM_PRIV_ALL_FLAG : DAT_MEM_PRIV_LOCAL_READ_FLAG);
  const Region inbox(fixture.server, size);
  fixture.srq.receive({bad_buffer.local()}, 1);
  fixture.srq.receive({inbox.local()}, 2);
  fixture.senders[0].send({message.local()});

  const DAT_EVENT failure = fixture.server.receives.wait();
  const auto specified = is_short ? DAT_DTO_ERR_LOCAL_LENGTH : DAT_DTO_ERR_LOCAL_PROTECTION;
  CHECK(failed_locally(completion_of(failure), 1, specified));
  CHECK(endpoint_of(failure) == fixture.receivers[0].handle());
  CHECK(endpoint_of(fixture.server.connections.wait_for(DAT_CONNECTION_EVENT_BROKEN)) ==
        fixture.receivers[0].handle());
  CHECK(fixture.server.async_events.async_event() == last_wqe_reached(fixture.receivers[0]));
  CHECK((is_short ? bad_buffer.margins_untouched() : bad_buffer.untouched()));

  fixture.senders[1].send({message.local()});
  CHECK(fixture.server.receives.completion() == done(2, size));
  CHECK(inbox.contents() == message.contents());
  CHECK(fixture.server.async_events.stays_empty());
}

TEST_CASE("an endpoint's zone may differ from its SRQ's if the provider says so", "[srq]") {
  SrqFixture fixture(0);
  const Pz zone(fixture.server.ia);
  DAT_EP_HANDLE made = DAT_HANDLE_NULL;
  const DAT_RETURN result =
      dat_ep_create_with_srq(fixture.server.ia, zone, fixture.server.receives, fixture.server.sends,
                             fixture.server.connections, fixture.srq, nullptr, &made);
  if (fixture.server.ia.provider_attributes().srq_ep_pz_difference_supported == DAT_FALSE) {
    CHECK_FALSE(target().is_soft);
    CHECK(result == error(DAT_MODEL_NOT_SUPPORTED));
    return;
  }
  must(result);
  Ep ep(made);
  connect(fixture.client, fixture.client.ep, fixture.server, ep);
  const Region message(fixture.client, pattern(300));
  Region inbox(fixture.server, 300);
  fixture.srq.receive({inbox.local()}, 1);
  fixture.client.ep.send({message.local()});
  CHECK(fixture.server.receives.completion() == done(1, 300));
  CHECK(inbox.contents() == message.contents());
  fixture.client.sends.await_successes();

  // The buffer's zone allows sends, but no RDMA.
  inbox.clear();
  fixture.client.ep.write({message.local()}, inbox.remote(), 2);
  CHECK(fixture.client.sends.completion() == failed(2, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(inbox.untouched());
}

TEST_CASE("a send with invalidate and a write with immediate data take an SRQ's buffers",
          "[srq][immediate][rmr][ep_rmr][rnr]") {
  SrqFixture fixture;
  const Region source(fixture.client, pattern(300));
  const Region memory(fixture.server, 300);
  Rmr rmr(fixture.server.pz, DAT_RMR_SCOPE_EP);
  const DAT_RMR_TRIPLET window = rmr.bind(fixture.receivers[0], {memory, memory.local()});
  REQUIRE(fixture.server.sends.bind_completion() == done(0, 0));
  must(fixture.senders[0].try_write_immediate({source.local()}, window, 0xfeed));
  must(fixture.senders[0].try_send_invalidating({}, window.rmr_context));
  CHECK(fixture.server.receives.stays_empty());

  fixture.post_buffers(2);
  const DAT_EVENT written = fixture.server.receives.wait();
  CHECK(extended_of(written) == Extended{DAT_IB_RDMA_WRITE_IMMED_DATA, done(0, 300), 0xfeed});
  CHECK(endpoint_of(written) == fixture.receivers[0].handle());
  CHECK(memory.contents() == source.contents());
  const DAT_EVENT invalidating = fixture.server.receives.wait();
  CHECK(completion_of(invalidating) == done(1, 0));
  CHECK(invalidating.event_data.dto_completion_event_data.rmr_context == window.rmr_context);
  CHECK_FALSE(rmr.is_bound());
}

}  // namespace
}  // namespace dapl::test
