// EVDs, receives and SRQs, on adapters whose queues are stricter than Soft-RoCE's.

#include <algorithm>

#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/conformance/fixture/srq_fixture.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

TEST_CASE("an EVD grows for each new endpoint, and each of them wakes its waiter", "[hns][qedr][iwarp]") {
  constexpr DAT_COUNT depth = 16;
  constexpr DAT_COUNT peers = 5;
  Side client;
  Side server;
  Evd shared(server.ia, DAT_EVD_DTO_FLAG, 1);
  std::deque<Ep> senders;
  std::deque<Ep> receivers;
  for (DAT_COUNT count = 1; count <= peers; ++count) {
    REQUIRE(dat_evd_resize(shared, count * depth) == DAT_SUCCESS);
    Ep& sender = senders.emplace_back(client.ia, client.pz, client.dispatchers());
    Ep& receiver = receivers.emplace_back(server.ia, server.pz,
                                          Ep::Dispatchers{shared, server.sends, server.connections},
                                          ep_attributes(depth));
    connect(client, sender, server, receiver);
    receiver.receive({});
    BlockedCall waiter = waiter_on(shared);
    sender.send({});
    REQUIRE(waiter.result() == DAT_SUCCESS);
    client.sends.await_successes();
  }

  for (DAT_COUNT posted = 0; posted < depth; ++posted) {
    for (Ep& receiver : receivers) receiver.receive({});
    for (Ep& sender : senders) sender.send({});
  }
  constexpr std::size_t all = std::size_t{peers} * depth;
  client.sends.await_successes(all);
  CHECK_NOTHROW(shared.await_successes(all));
  CHECK_FALSE(server.async_events.dequeue());
}

TEST_CASE("a flush that is longer than a shared EVD does not affect its other endpoints",
          "[mlx5][hns][iwarp]") {
  Side client;
  Side server;
  Evd shared(server.ia, DAT_EVD_DTO_FLAG, 4);
  Ep active = client.new_ep();
  Ep disconnecting(server.ia, server.pz, {shared, server.sends, server.connections});
  Ep staying(server.ia, server.pz, {shared, server.sends, server.connections});
  connect(client, active, server, disconnecting);
  connect(client, client.ep, server, staying);
  for (std::uint64_t cookie = 0; cookie < default_depth; ++cookie) disconnecting.receive({}, cookie);
  disconnecting.disconnect();
  server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  for (std::uint64_t cookie = 0; cookie < default_depth; ++cookie)
    REQUIRE(shared.completion() == flushed(cookie));

  staying.receive({}, 99);
  client.ep.send({});
  CHECK(shared.completion() == done(99, 0));
  CHECK(staying.state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("an EVD that takes an SRQ's receives cannot grow, and stays as it was", "[hns]") {
  SrqFixture fixture;
  const DAT_COUNT length = fixture.server.receives.query().evd_qlen;
  CHECK(dat_evd_resize(fixture.server.receives, 32 * length) == error(DAT_MODEL_NOT_SUPPORTED));
  CHECK(fixture.server.receives.query().evd_qlen == length);
  fixture.post_buffers(1);
  fixture.send();
  CHECK(fixture.server.receives.completion() == done(0, 0));
}

TEST_CASE("an empty segment takes nothing of a message, in an endpoint's receive or an SRQ's", "[mlx4]") {
  SrqFixture fixture;
  connect(fixture.client, fixture.server);
  const Region message(fixture.client, pattern(300));
  Region inbox(fixture.server, 300);
  const Segments pieces{inbox.local(0, 0), inbox.local(0, 100), inbox.local(7, 0), inbox.local(100, 200)};
  fixture.server.ep.receive(pieces);
  fixture.srq.receive(pieces);
  for (Ep* sender : {&fixture.client.ep, &fixture.senders.front()}) {
    sender->send({message.local()});
    REQUIRE(fixture.server.receives.completion() == done(0, 300));
    CHECK(inbox.contents() == message.contents());
    inbox.clear();
  }
}

TEST_CASE("an endpoint with an SRQ ends well, whether or not its adapter reports the last WQE",
          "[mlx4][qedr][iwarp]") {
  SrqFixture fixture;
  fixture.senders.front().disconnect();
  CHECK(fixture.server.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(fixture.server.async_events.async_event() == last_wqe_reached(fixture.receivers.front()));
}

TEST_CASE("an endpoint whose last WQE is due but never reported breaks, and holds up no other", "[mlx4]") {
  Child child([](const Channel& /*parent*/) {
    const WithSetting first_only("DAPL_TEST_LAST_WQE", "first");
    SrqFixture fixture;
    const CapturedStderr log;
    fixture.senders.front().disconnect();
    fixture.client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);

    Pair others;
    exchange_messages(others.client, others.server);
    fixture.server.connections.wait_for(DAT_CONNECTION_EVENT_BROKEN);
    const auto names_cause = [](const std::string& line) {
      return line.find("has not flushed") != std::string::npos;
    };
    expect(std::ranges::any_of(log.lines(), names_cause), "the cause to be logged");
  });
  CHECK(child.succeeds());
}

}  // namespace
}  // namespace dapl::test
