// EVDs, receives and SRQs, on adapters whose queues forgive less than Soft-RoCE's.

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
  std::deque<Ep> takers;
  for (DAT_COUNT count = 1; count <= peers; ++count) {
    REQUIRE(dat_evd_resize(shared, count * depth) == DAT_SUCCESS);
    Ep& sender = senders.emplace_back(client.ia, client.pz, client.dispatchers());
    Ep& taker =
        takers.emplace_back(server.ia, server.pz, Ep::Dispatchers{shared, server.sends, server.connections},
                            ep_attributes(depth));
    connect(client, sender, server, taker);
    taker.receive({});
    BlockedCall waiter = waiter_on(shared);
    sender.send({});
    REQUIRE(waiter.result() == DAT_SUCCESS);
    client.sends.await_successes();
  }

  for (DAT_COUNT posted = 0; posted < depth; ++posted) {
    for (Ep& taker : takers) taker.receive({});
    for (Ep& sender : senders) sender.send({});
  }
  constexpr std::size_t all = std::size_t{peers} * depth;
  client.sends.await_successes(all);
  CHECK_NOTHROW(shared.await_successes(all));
  CHECK_FALSE(server.alerts.dequeue());
}

TEST_CASE("a flush that is longer than a shared EVD spares its other endpoints", "[mlx5][hns][iwarp]") {
  Side client;
  Side server;
  Evd shared(server.ia, DAT_EVD_DTO_FLAG, 4);
  Ep active = client.new_ep();
  Ep leaving(server.ia, server.pz, {shared, server.sends, server.connections});
  Ep staying(server.ia, server.pz, {shared, server.sends, server.connections});
  connect(client, active, server, leaving);
  connect(client, client.ep, server, staying);
  for (std::uint64_t cookie = 0; cookie < default_depth; ++cookie) leaving.receive({}, cookie);
  leaving.disconnect();
  server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  for (std::uint64_t cookie = 0; cookie < default_depth; ++cookie)
    REQUIRE(shared.completion() == flushed(cookie));

  staying.receive({}, 99);
  client.ep.send({});
  CHECK(shared.completion() == done(99, 0));
  CHECK(staying.state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("an EVD that takes an SRQ's receives cannot grow, and stays as it was", "[hns]") {
  Hub hub;
  const DAT_COUNT length = hub.server.receives.query().evd_qlen;
  CHECK(dat_evd_resize(hub.server.receives, 32 * length) == error(DAT_MODEL_NOT_SUPPORTED));
  CHECK(hub.server.receives.query().evd_qlen == length);
  hub.stock(1);
  hub.send();
  CHECK(hub.server.receives.completion() == done(0, 0));
}

TEST_CASE("an empty segment takes nothing of a message, in an endpoint's receive or an SRQ's", "[mlx4]") {
  Hub hub;
  connect(hub.client, hub.server);
  const Region message(hub.client, pattern(300));
  Region inbox(hub.server, 300);
  const Segments pieces{inbox.local(0, 0), inbox.local(0, 100), inbox.local(7, 0), inbox.local(100, 200)};
  hub.server.ep.receive(pieces);
  hub.srq.receive(pieces);
  for (Ep* sender : {&hub.client.ep, &hub.senders.front()}) {
    sender->send({message.local()});
    REQUIRE(hub.server.receives.completion() == done(0, 300));
    CHECK(inbox.contents() == message.contents());
    inbox.clear();
  }
}

TEST_CASE("an endpoint with an SRQ ends well, whether or not its adapter reports the last WQE",
          "[mlx4][qedr][iwarp]") {
  Hub hub;
  hub.senders.front().disconnect();
  CHECK(hub.server.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(hub.server.alerts.alert() == last_request(hub.takers.front()));
}

TEST_CASE("an endpoint whose last WQE is owed and never reported breaks, and holds up no other", "[mlx4]") {
  Child child([](const Channel& /*parent*/) {
    const WithSetting only_for_the_trial("DAPL_TEST_LAST_WQE", "first");
    Hub hub;
    const CapturedStderr log;
    hub.senders.front().disconnect();
    hub.client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);

    Pair others;
    exchange_messages(others.client, others.server);
    hub.server.connections.wait_for(DAT_CONNECTION_EVENT_BROKEN);
    const auto names_cause = [](const std::string& line) {
      return line.find("has not flushed") != std::string::npos;
    };
    expect(std::ranges::any_of(log.lines(), names_cause), "the cause to be logged");
  });
  CHECK(child.succeeds());
}

}  // namespace
}  // namespace dapl::test
