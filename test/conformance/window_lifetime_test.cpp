// How a memory window is revoked: by a bind, a free, the peer's invalidation, or with its connection.

#include <algorithm>

#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/window.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

Failure in_use() { return bad_state(DAT_INVALID_STATE_LMR_IN_USE); }

DAT_DTO_COMPLETION_EVENT_DATA transfer_data(Evd& evd) {
  return evd.wait_for(DAT_DTO_COMPLETION_EVENT).event_data.dto_completion_event_data;
}

/// Verbs invalidates only windows of type 2.
std::vector<DAT_RMR_SCOPE> scopes_to_invalidate() {
  if (target().is_soft) return {DAT_RMR_SCOPE_PZ, DAT_RMR_SCOPE_EP};
  return {DAT_RMR_SCOPE_EP};
}

enum class End { rebind, unbind, free };

void end_window(End how, Side& owner, Rmr& rmr, const Lmr& elsewhere) {
  if (how == End::rebind) owner.bind(rmr, {elsewhere, elsewhere.local()});
  if (how == End::unbind) owner.bind(rmr, {});
  if (how == End::free) must(rmr.free());
}

TEST_CASE("a rebind, an unbind or a free ends a key, and releases its LMR", "[rmr][protection]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const End how = GENERATE(End::rebind, End::unbind, End::free);
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(scope, how, size);
  RmrFixture both(scope, size);
  const Lmr same_memory(both.server.ia, both.server.pz, both.memory, local_rights);
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(1));
  CHECK(both.memory.free() == in_use());
  for (int use = 0; use < 3; ++use) REQUIRE(both.read(window) == granted);

  end_window(how, both.server, both.rmr, same_memory);
  CHECK(both.write(window) == refused);
  CHECK(both.memory.untouched());
  CHECK(both.memory.free() == DAT_SUCCESS);
}

TEST_CASE("an LMR is in use until the last of its windows has gone", "[rmr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  Rmr second(both.server.pz);
  both.server.bind(both.rmr, both.part(0));
  both.server.bind(both.rmr, both.part(1));
  both.server.bind(second, both.part(1));
  both.server.bind(both.rmr, {});
  CHECK(both.memory.free() == in_use());
  both.server.bind(second, {});
  CHECK(both.memory.free() == DAT_SUCCESS);
  CHECK_NOTHROW(exchange_messages(both.client, both.server));
}

TEST_CASE("a window ends with its connection only if its scope is the endpoint", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const bool owner_disconnects = GENERATE(true, false);
  CAPTURE(scope, owner_disconnects);
  RmrFixture both(scope);
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(1));
  REQUIRE(both.read(window) == granted);
  disconnect(owner_disconnects ? both.server : both.client, owner_disconnects ? both.client : both.server);
  reconnect(both.client, both.server);

  const bool survives = scope == DAT_RMR_SCOPE_PZ;
  CHECK(both.rmr.is_bound() == survives);
  CHECK(both.write(window) == (survives ? granted : refused));
  if (survives) {
    CHECK(both.memory.free() == in_use());
  } else {
    CHECK(both.memory.untouched());
    await_break(both.client, both.server);
    reconnect(both.client, both.server);
  }
  both.memory.clear();
  CHECK(both.write(both.server.bind(both.rmr, both.part(2))) == granted);
  CHECK(both.written_only_in(2));
}

TEST_CASE("freeing an endpoint releases the LMRs of its own windows", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  RmrFixture both(scope);
  both.server.bind(both.rmr, both.part(1));
  must(both.server.ep.free());
  if (scope == DAT_RMR_SCOPE_PZ) {
    CHECK(both.memory.free() == in_use());
    must(both.rmr.free());
  }
  CHECK(both.memory.free() == DAT_SUCCESS);
}

TEST_CASE("a bind on a disconnected endpoint is flushed, and changes nothing", "[rmr][flush]") {
  const auto scope = GENERATE(from_range(each_scope()));
  RmrFixture both(scope);
  both.server.bind(both.rmr, both.part(1));
  disconnect(both.client, both.server);
  const DAT_RMR_CONTEXT before = both.rmr.query().rmr_context;
  Region other(both.server, 64);

  CHECK(both.rmr.bind(both.server.ep, {other, other.local()}, 4, DAT_COMPLETION_SUPPRESS_FLAG).rmr_context ==
        0);
  CHECK(both.server.sends.bind_completion() == flushed(4));
  CHECK(both.rmr.query().rmr_context == before);
  CHECK(other.free() == DAT_SUCCESS);
}

TEST_CASE("a bind behind a request that fails is flushed, and leaves no window", "[rmr][flush]") {
  const auto scope = GENERATE(from_range(each_scope()));
  CAPTURE(scope);
  RmrFixture both(scope);
  both.server.ep.read({both.memory.local(0, both.size)}, both.source.remote(1, both.size), 1);
  const DAT_RMR_TRIPLET window = both.rmr.bind(both.server.ep, both.part(1), 2);
  CHECK(both.server.sends.completion() == failed(1, refused));
  CHECK(both.server.sends.bind_completion() == flushed(2));
  await_break(both.server, both.client);
  CHECK_FALSE(both.rmr.is_bound());

  reconnect(both.client, both.server);
  CHECK(both.write(window) == refused);
  CHECK(both.memory.untouched());
  await_break(both.client, both.server);
  reconnect(both.client, both.server);
  CHECK(both.write(both.server.bind(both.rmr, both.part(0))) == granted);
  both.server.bind(both.rmr, {});
  CHECK(both.memory.free() == DAT_SUCCESS);
}

// Soft-RoCE cannot hold a bind behind a send that waits: it runs the bind again with each repeat of the send.
TEST_CASE("an RMR may be freed while its bind is outstanding", "[rmr][soft]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  both.server.ep.send({}, 1);
  const DAT_RMR_TRIPLET window = both.rmr.bind(both.server.ep, both.part(1), 2);
  must(both.rmr.free());
  both.client.ep.receive({});
  // The bind may succeed, or fail and break the connection.
  CHECK(both.server.sends.completion().cookie == 1);
  CHECK(both.server.sends.bind_completion().cookie == 2);
  CHECK(both.write(window) != granted);
  CHECK(both.memory.untouched());
  CHECK(both.memory.free() == DAT_SUCCESS);
}

TEST_CASE("an abrupt close copes with bound windows", "[rmr][rnr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  both.server.bind(both.rmr, both.part(0));
  both.server.ep.send({});
  both.rmr.bind(both.server.ep, both.part(1));
  CHECK(both.server.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(both.rmr.free() == bad_handle(DAT_INVALID_HANDLE_RMR));
}

TEST_CASE("once a window has ended, a streaming or stopped peer touches it no more", "[rmr][soft]") {
  constexpr std::size_t size = 2 * mib + 5;
  const auto scope = GENERATE(from_range(each_scope()));
  const End how = GENERATE(End::rebind, End::unbind, End::free);
  const bool peer_is_stopped = GENERATE(false, true);
  CAPTURE(scope, how, peer_is_stopped);
  PeerProcess peer(size, [](PeerProcess::Self self) {
    const auto window = self.parent.receive<DAT_RMR_TRIPLET>();
    self.region.store(pattern(size));
    const auto write_fails = [&] {
      self.side.ep.write({self.region.local()}, window);
      return completion_of(self.side.sends.poll()).status != granted;
    };
    for (int i = 0; i < 3; ++i) expect(!write_fails(), "the first writes to succeed");
    self.parent.notify();
    expect(spin_until(write_fails), "the stream to fail");
  });
  Side side;
  peer.connect(side);
  Region memory(side, size, local_rights);
  const Region elsewhere(side, 64);
  Rmr rmr(side.pz, scope);
  peer.channel().send(side.bind(rmr, {memory, memory.local()}));
  peer.channel().await();

  if (peer_is_stopped) peer.stop();
  end_window(how, side, rmr, elsewhere);
  // Zeroing a few bytes is quicker than clearing all, and so overtakes a copy that is still in progress.
  std::ptrdiff_t marks = 0;
  for (std::size_t at = 0; at < size; at += 16 * kib, ++marks) memory.memory()[size - 1 - at] = 0;
  if (peer_is_stopped) peer.resume();
  CHECK(peer.succeeds());
  CHECK(std::count(memory.memory().begin(), memory.memory().end(), 0) == marks);
  CHECK(elsewhere.untouched());
}

TEST_CASE("a send with invalidate delivers its message and ends the peer's window",
          "[rmr][invalidate][ep_rmr]") {
  const auto scope = GENERATE(from_range(scopes_to_invalidate()));
  const std::size_t length = GENERATE(as<std::size_t>(), 0, 8, 300 * kib);
  CAPTURE(scope, length);
  RmrFixture both(scope, each_size().back());
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(1));
  const Region message(both.client, pattern(length + 1));
  const Region inbox(both.server, length + 1);
  both.server.ep.receive({inbox.local()}, 1);
  both.client.ep.write({both.source.local()}, window, 0, DAT_COMPLETION_SUPPRESS_FLAG);
  must(both.client.ep.try_send_invalidating(length == 0 ? Segments{} : Segments{message.local(0, length)},
                                            window.rmr_context, 2));

  const auto received = transfer_data(both.server.receives);
  REQUIRE(received.status == DAT_DTO_SUCCESS);
  CHECK(received.user_cookie.as_64 == 1);
  CHECK(received.transfered_length == length);
  CHECK(received.operation == DAT_DTO_RECEIVE_WITH_INVALIDATE);
  CHECK(received.rmr_context == window.rmr_context);
  CHECK(inbox.contents(0, length) == message.contents(0, length));
  CHECK(both.written_only_in(1));
  CHECK_FALSE(both.rmr.is_bound());
  const auto sent = transfer_data(both.client.sends);
  CHECK(sent.status == DAT_DTO_SUCCESS);
  CHECK(sent.operation == DAT_DTO_SEND);

  both.memory.clear();
  CHECK(both.write(window) == refused);
  CHECK(both.memory.untouched());
  CHECK(both.memory.free() == DAT_SUCCESS);
}

TEST_CASE("a window can be bound and invalidated over and over", "[rmr][invalidate][ep_rmr]") {
  RmrFixture both(GENERATE(from_range(scopes_to_invalidate())));
  for (std::size_t round = 0; round < 20; ++round) {
    const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(round % 3));
    both.server.ep.receive({});
    REQUIRE(both.write(window) == granted);
    must(both.client.ep.try_send_invalidating({}, window.rmr_context));
    both.client.sends.await_successes();
    REQUIRE(transfer_data(both.server.receives).rmr_context == window.rmr_context);
    REQUIRE(both.written_only_in(round % 3));
    both.memory.clear();
  }
}

TEST_CASE("a window may be bound anew or unbound before its invalidation is dequeued",
          "[rmr][invalidate][ep_rmr]") {
  RmrFixture both(GENERATE(from_range(scopes_to_invalidate())));
  const bool unbinds = GENERATE(false, true);
  const DAT_RMR_TRIPLET old_window = both.server.bind(both.rmr, both.part(0));
  const Region inbox(both.server, both.size);
  both.server.ep.receive({inbox.local()});
  must(both.client.ep.try_send_invalidating({both.source.local()}, old_window.rmr_context));
  both.client.sends.await_successes();
  REQUIRE(inbox.sees_arrival_at(both.size - 1));

  if (unbinds) both.server.bind(both.rmr, {});
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(1));
  CHECK(transfer_data(both.server.receives).rmr_context == old_window.rmr_context);
  CHECK(both.rmr.query().rmr_context == window.rmr_context);
  CHECK(both.write(window) == granted);
  CHECK(both.written_only_in(1));
}

TEST_CASE("without its flag a send with invalidate is a plain send", "[rmr][invalidate][ep_rmr]") {
  RmrFixture both(DAT_RMR_SCOPE_EP);
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(1));
  both.server.ep.receive({});
  must(dat_ep_post_send_with_invalidate(both.client.ep, 0, nullptr, {}, {}, DAT_FALSE, window.rmr_context));
  both.client.sends.await_successes();
  CHECK(transfer_data(both.server.receives).operation == DAT_DTO_RECEIVE);
  CHECK(both.rmr.is_bound());
  CHECK(both.write(window) == granted);
}

TEST_CASE("a key that cannot be invalidated breaks the connection, and stays valid",
          "[rmr][invalidate][ep_rmr]") {
  RmrFixture both(DAT_RMR_SCOPE_EP);
  Ep active = both.client.new_ep();
  Ep passive = both.server.new_ep();
  connect(both.client, active, both.server, passive);
  const Region plain(both.server, both.size);
  DAT_RMR_TRIPLET still_valid = both.rmr.bind(passive, both.part(1));
  REQUIRE(both.server.sends.bind_completion() == done(0, 0));

  DAT_RMR_CONTEXT key = 0;
  SECTION("an unknown key") { key = still_valid.rmr_context ^ 0x00a5a55aU; }
  SECTION("an LMR's") { key = (still_valid = plain.remote()).rmr_context; }
  if (target().is_soft) {  // Soft-RoCE lets any queue pair invalidate any window.
    SECTION("another endpoint's") { key = still_valid.rmr_context; }
  }
  both.server.ep.receive({}, 1);
  must(both.client.ep.try_send_invalidating({}, key, 2));

  const Completion send = both.client.sends.completion();
  const Completion receive = both.server.receives.completion();
  CHECK(receive.status != DAT_DTO_SUCCESS);
  if (target().is_soft) {  // Soft-RoCE acknowledges the send all the same.
    CHECK(send == failed(2, DAT_DTO_ERR_REMOTE_ACCESS));
    CHECK(receive == failed(1, DAT_DTO_ERR_LOCAL_PROTECTION));
  }
  CHECK_NOTHROW(await_break(both.server, both.client));
  active.write({both.source.local()}, still_valid, 3);
  CHECK(both.client.sends.completion() == done(3, both.size));
}

}  // namespace
}  // namespace dapl::test
