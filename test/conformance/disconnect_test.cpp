// Disconnects, and the flushing of posted work requests.

#include <functional>

#include "test/conformance/fixture/child.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

void check_one_disconnect_event(Side& side) {
  const DAT_EVENT event = side.connections.wait();
  CHECK(event.event_number == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(event.event_data.connect_event_data.ep_handle == side.ep.handle());
  CHECK(side.ep.state() == DAT_EP_STATE_DISCONNECTED);
  CHECK(side.connections.stays_empty());
}

/// Cookies 0 to `count` - 1 come back flushed, in order, and nothing else does.
void check_flushed(Evd& evd, std::uint64_t count) {
  for (std::uint64_t cookie = 0; cookie < count; ++cookie) REQUIRE(evd.completion() == flushed(cookie));
  CHECK(evd.stays_empty());
}

TEST_CASE("either side disconnects in either way, and both flush their receives", "[disconnect]") {
  const auto how = GENERATE(DAT_CLOSE_ABRUPT_FLAG, DAT_CLOSE_GRACEFUL_FLAG);
  const bool client_disconnects = GENERATE(true, false);
  Pair pair;
  for (std::uint64_t cookie = 0; cookie < 5; ++cookie) {
    pair.client.ep.receive({}, cookie);
    pair.server.ep.receive({}, cookie);
  }
  (client_disconnects ? pair.client : pair.server).ep.disconnect(how);

  for (Side* side : {&pair.client, &pair.server}) {
    REQUIRE(eventually([&] { return side->ep.state() == DAT_EP_STATE_DISCONNECTED; }));
    CHECK(dat_ep_disconnect(side->ep, how) == DAT_SUCCESS);
    check_one_disconnect_event(*side);
    check_flushed(side->receives, 5);
  }
}

TEST_CASE("both sides may disconnect at once", "[disconnect]") {
  Side client;
  Side server;
  for (int round = 0; round < (target().is_soft ? 50 : 6); ++round) {
    const auto how = round % 2 == 0 ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG;
    connect(client, server);
    in_parallel({[&] { client.ep.disconnect(how); }, [&] { server.ep.disconnect(how); }});
    for (Side* side : {&client, &server}) {
      REQUIRE(side->connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
      must(dat_ep_reset(side->ep));
    }
  }
  CHECK(client.connections.stays_empty());
  CHECK(server.connections.stays_empty());
}

TEST_CASE("a graceful disconnect finishes the requests first, with nobody dequeuing", "[disconnect][rnr]") {
  constexpr std::size_t size = 300 * kib;
  const auto flags = GENERATE(DAT_COMPLETION_DEFAULT_FLAG, suppress);
  Pair pair;
  const Region source(pair.client, pattern(size, 1));
  const Region fetched(pair.client, size);
  const Region received(pair.server, size);
  const Region written(pair.server, size);
  const Region offered(pair.server, pattern(size, 2));

  Ep& ep = pair.client.ep;
  ep.send({source.local()}, 0, flags);  // Stalls on RNR, and blocks the later requests.
  ep.read({fetched.local()}, offered.remote(), 1, flags);
  ep.write({source.local()}, written.remote(), 2, flags);
  ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  CHECK(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS);
  CHECK(pair.client.connections.stays_empty());
  CHECK(ep.state() == DAT_EP_STATE_DISCONNECT_PENDING);

  pair.server.ep.receive({received.local()}, 9);
  check_one_disconnect_event(pair.server);
  check_one_disconnect_event(pair.client);
  CHECK(pair.server.receives.completion() == done(9, size));
  CHECK(received.contents() == source.contents());
  CHECK(written.contents() == source.contents());
  CHECK(fetched.contents() == offered.contents());
  for (std::uint64_t cookie = 0; flags != suppress && cookie < 3; ++cookie) {
    CHECK(pair.client.sends.completion() == done(cookie, size));
  }
  CHECK(pair.client.sends.stays_empty());
}

TEST_CASE("a graceful disconnect is cut short by an abrupt one from either side", "[disconnect][rnr]") {
  const bool by_peer = GENERATE(false, true);
  Pair pair;
  pair.client.ep.send({}, 0);
  pair.client.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  (by_peer ? pair.server : pair.client).ep.disconnect();
  check_one_disconnect_event(pair.client);
  check_one_disconnect_event(pair.server);
  check_flushed(pair.client.sends, 1);
}

TEST_CASE("sends that have completed arrive, however soon the sender then disconnects", "[disconnect]") {
  constexpr std::uint64_t count = 20;
  const std::size_t size = GENERATE(as<std::size_t>(), 8, 50 * kib);
  const bool closes = GENERATE(false, true);
  Pair pair;
  const Region source(pair.client, pattern(count * size));
  const Region sink(pair.server, count * size);
  for (std::uint64_t i = 0; i < count; ++i) pair.server.ep.receive({sink.local(i * size, size)}, i);
  for (std::uint64_t i = 0; i < count; ++i) pair.client.ep.send({source.local(i * size, size)});
  pair.client.sends.await_successes(count);
  must(closes ? pair.client.ia.close(DAT_CLOSE_ABRUPT_FLAG)
              : dat_ep_disconnect(pair.client.ep, DAT_CLOSE_ABRUPT_FLAG));

  CHECK(pair.server.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  for (std::uint64_t i = 0; i < count; ++i) REQUIRE(pair.server.receives.completion() == done(i, size));
  CHECK(sink.contents() == source.contents());
}

TEST_CASE("unfinished requests are flushed once, even suppressed ones; finished ones are not",
          "[flush][rnr]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  const Region local(pair.client, pattern(64));
  const Region remote(pair.server, 64);
  // The reply comes after the ACK, so this suppressed send is known to have succeeded.
  ep.receive({});
  pair.server.ep.receive({});
  ep.send({}, 99, suppress);
  pair.server.receives.await_successes();
  pair.server.ep.send({});
  pair.client.receives.await_successes();

  ep.send({}, 0, suppress);  // Stalls on RNR, and blocks the later requests.
  ep.write({local.local()}, remote.remote(), 1);
  ep.read({local.local()}, remote.remote(), 2, suppress);
  ep.send({local.local()}, 3);
  ep.disconnect();

  check_one_disconnect_event(pair.client);
  check_flushed(pair.client.sends, 4);
  check_one_disconnect_event(pair.server);
  CHECK(remote.untouched());
  CHECK(ep.status().requests_idle);
}

TEST_CASE("work posted on a disconnected endpoint is flushed at once", "[flush]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  const Region local(pair.client, 64);
  const Region remote(pair.server, 64);
  ep.receive({local.local()}, 0);
  pair.server.ep.disconnect();
  check_one_disconnect_event(pair.client);

  ep.receive({local.local()}, 1);
  ep.send({local.local()}, 0);
  ep.write({local.local()}, remote.remote(), 1, suppress);
  ep.read({local.local()}, remote.remote(), 2);
  check_flushed(pair.client.receives, 2);
  check_flushed(pair.client.sends, 3);
}

TEST_CASE("a disconnect in mid-stream completes each request once, successes first", "[flush]") {
  constexpr std::uint64_t count = 32;
  constexpr std::size_t size = 256 * kib;
  const bool by_peer = GENERATE(false, true);
  Pair pair;
  const Region source(pair.client, pattern(size));
  const Region sink(pair.server, size);
  for (std::uint64_t i = 0; i < count; ++i) pair.client.ep.write({source.local()}, sink.remote(), i);
  (by_peer ? pair.server : pair.client).ep.disconnect();

  bool flushing = false;
  for (std::uint64_t i = 0; i < count; ++i) {
    const Completion completion = pair.client.sends.completion();
    flushing = flushing || completion.status != DAT_DTO_SUCCESS;
    REQUIRE(completion == (flushing ? flushed(i) : done(i, size)));
  }
  check_one_disconnect_event(pair.client);
  check_one_disconnect_event(pair.server);
  CHECK(pair.client.sends.stays_empty());
}

TEST_CASE("freeing a connected endpoint disconnects it, and leaves its EVDs usable", "[disconnect]") {
  Pair pair;
  pair.client.ep.receive({}, 0);
  pair.server.ep.receive({}, 0);
  pair.server.ep.send({});
  pair.server.sends.await_successes();
  pair.client.ep.receive({}, 1);
  REQUIRE(pair.client.ep.free() == DAT_SUCCESS);
  check_one_disconnect_event(pair.server);
  check_flushed(pair.server.receives, 1);

  // The freed endpoint's two completions may remain or not, but there are no others.
  for (int i = 0; i < 2; ++i) {
    if (const auto event = pair.client.receives.dequeue()) CHECK(completion_of(*event).cookie <= 1);
  }
  CHECK(pair.client.receives.stays_empty());
}

TEST_CASE("an endpoint may be freed while it connects", "[disconnect]") {
  Listening both;
  both.client.ep.connect(both.psp.destination());
  const Request request = both.server.requests.request();
  CHECK(both.client.ep.free() == DAT_SUCCESS);
  CHECK(request.try_reject() == DAT_SUCCESS);

  for (int round = 0; round < 10; ++round) {
    Ep ep = both.client.new_ep();
    ep.connect(both.psp.destination());
    CHECK(ep.free() == DAT_SUCCESS);
  }
}

TEST_CASE("a disconnect copes with more flushed receives than their EVD holds", "[flush]") {
  Side client;
  Side server;
  const Evd tiny(client.ia, DAT_EVD_DTO_FLAG, 2);
  Ep ep(client.ia, client.pz, {tiny, client.sends, client.connections});
  connect(client, ep, server, server.ep);
  for (DAT_COUNT i = 0; i < default_depth; ++i) ep.receive({});
  ep.disconnect();
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(ep.free() == DAT_SUCCESS);
}

TEST_CASE("the death of the peer is a disconnect, and flushes everything",
          "[disconnect][idle_death][peer][rnr]") {
  PeerProcess peer(64, [](PeerProcess::Self self) { self.parent.await(); });
  Side side;
  peer.connect(side);
  for (std::uint64_t cookie = 0; cookie < 3; ++cookie) {
    side.ep.receive({}, cookie);
    side.ep.send({}, cookie);
  }
  peer.kill();
  check_one_disconnect_event(side);
  check_flushed(side.receives, 3);
  check_flushed(side.sends, 3);
}

TEST_CASE("a stopped peer does not hold up an abrupt disconnect or close", "[disconnect][peer]") {
  PeerProcess peer(
      mib, [](PeerProcess::Self self) { self.side.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED); });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  const Region source(side, mib);
  peer.stop();
  side.ep.receive({}, 0);
  for (int i = 0; i < 8; ++i) side.ep.write({source.local()}, remote);

  side.ep.disconnect();
  check_one_disconnect_event(side);
  check_flushed(side.receives, 1);
  for (int i = 0; i < 8; ++i) side.sends.completion();
  CHECK(side.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
  peer.resume();
  CHECK(peer.succeeds());
}

TEST_CASE("a call that races an abrupt close ends, with the handle stale", "[disconnect][soft]") {
  for (int round = 0; round < 200; ++round) {
    Side side;
    std::atomic<bool> calling{false};
    DAT_RETURN last = DAT_SUCCESS;
    const auto keep_calling = [&] {
      calling = true;
      spin_until([&] { return (last = dat_ep_reset(side.ep)) != DAT_SUCCESS; });
    };
    const auto close = [&] {
      expect(spin_until([&] { return calling.load(); }), "the other thread to start");
      must(side.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    };
    in_parallel({keep_calling, close});
    REQUIRE(last == error(DAT_INVALID_HANDLE));
  }
}

TEST_CASE("a peer's disconnect does not overtake a connection that it made before", "[disconnect][soft]") {
  Side server;
  Side client(target().other_entry);
  connect(client, server);
  Ep active = client.new_ep();
  const Ep passive = server.new_ep();
  const Psp psp(server.ia, server.requests);
  active.connect(psp.destination());

  // An agent runs on the server's connection thread. This agent accepts, and then stalls the thread.
  std::atomic<bool> released{false};
  std::function<void()> accept_and_stall = [&, request = server.requests.request()] {
    if (request.try_accept(passive) == DAT_SUCCESS) std::ignore = eventually([&] { return released.load(); });
  };
  const Cno cno(server.ia, {&accept_and_stall, [](void* job, DAT_EVD_HANDLE) {
                              (*static_cast<std::function<void()>*>(job))();
                            }});
  Evd trigger(server.ia, DAT_EVD_SOFTWARE_FLAG, 1, cno);
  must(trigger.try_post());

  client.await_established();
  client.ep.disconnect();
  CHECK(server.connections.stays_empty());
  released = true;
  CHECK(server.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(server.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

}  // namespace
}  // namespace dapl::test
