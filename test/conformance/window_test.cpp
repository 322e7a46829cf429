// RMRs: what a bind grants, and how it takes its place among an endpoint's requests.

#include "test/conformance/fixture/window.hpp"

#include <set>

#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("a bound RMR opens a part of an LMR that has no remote right", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const std::size_t size = GENERATE(as<std::size_t>(), 1, 9 * kib + 3, 300 * kib);
  CAPTURE(scope, size);
  RmrFixture both(scope, size);
  const DAT_RMR_TRIPLET window = both.rmr.bind(both.server.ep, both.part(1), 7);
  const DAT_EVENT event = both.server.sends.wait();
  CHECK(bind_completion_of(event) == done(7, 0));
  CHECK(event.event_data.rmr_completion_event_data.rmr_handle == both.rmr.handle());
  CHECK(both.server.ep.status().requests_idle);

  // The software device caches an rkey at its first use, and may then copy directly.
  for (int use = 0; use < 2; ++use) {
    both.memory.clear();
    both.fetched.clear();
    CHECK(both.write(window) == granted);
    CHECK(both.written_only_in(1));
    CHECK(both.read(window) == granted);
    CHECK(both.fetched.contents() == both.source.contents());
  }
}

TEST_CASE("an RMR reports its scope and its latest bind", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  RmrFixture both(scope);
  const auto check_reports = [&](const Binding& binding) {
    const DAT_RMR_PARAM rmr = both.rmr.query();
    CHECK(rmr.ia_handle == both.server.ia.handle());
    CHECK(rmr.pz_handle == both.server.pz.handle());
    CHECK(rmr.rmr_scope == scope);
    CHECK(rmr.lmr_triplet.virtual_address == binding.range.virtual_address);
    CHECK(rmr.lmr_triplet.segment_length == binding.range.segment_length);
    CHECK(rmr.lmr_triplet.lmr_context == binding.range.lmr_context);
    CHECK(rmr.mem_priv == binding.rights);
    CHECK(rmr.va_type == DAT_VA_TYPE_VA);
    CHECK(rmr.rmr_context == both.rmr.remote().rmr_context);
  };
  const Binding unbound{.rights = 0};
  check_reports(unbound);
  for (const Binding& binding :
       {both.part(0), both.part(2, DAT_MEM_PRIV_REMOTE_READ_FLAG), unbound, unbound}) {
    CHECK((both.server.bind(both.rmr, binding).rmr_context != 0) == (binding.lmr != nullptr));
    check_reports(binding);
  }
}

TEST_CASE("a window is checked against its own bounds and rights, not its LMR's", "[rmr][protection]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const std::size_t size = GENERATE(from_range(each_size()));
  const bool reads = GENERATE(false, true);
  // With no shift, the window lacks the right instead. Soft-RoCE checks a range against the region alone,
  // never the window.
  const int shift = GENERATE(from_range(target().is_soft ? std::vector{-1, 1, 0} : std::vector{0}));
  CAPTURE(scope, size, reads, shift);
  RmrFixture both(scope, size);
  const Lmr all_rights(both.server.ia, both.server.pz, both.memory.memory());
  const unsigned other_right = reads ? DAT_MEM_PRIV_REMOTE_WRITE_FLAG : DAT_MEM_PRIV_REMOTE_READ_FLAG;
  DAT_RMR_TRIPLET window = both.server.bind(
      both.rmr, {all_rights, all_rights.local(size, size), shift == 0 ? other_right : Binding().rights});
  for (int use = 0; use < 2; ++use) REQUIRE((reads ? both.write(window) : both.read(window)) == granted);

  window.virtual_address += static_cast<DAT_VADDR>(shift);
  both.memory.store(pattern(3 * size, 2));
  CHECK((reads ? both.read(window) : both.write(window)) == refused);
  CHECK_NOTHROW(await_break(both.client, both.server));
  CHECK(both.memory.contents() == pattern(3 * size, 2));
  CHECK(both.fetched.untouched());
}

TEST_CASE("each bind gives a new key, and the window moves with it", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(scope, size);
  RmrFixture both(scope, size);
  std::set<DAT_RMR_CONTEXT> keys;
  for (std::size_t round = 0; round < 40; ++round) {
    const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(round % 3));
    REQUIRE(keys.insert(window.rmr_context).second);
    REQUIRE(both.write(window) == granted);
    REQUIRE(both.written_only_in(round % 3));
    both.memory.clear();
  }
}

// A verbs key has 8 bits that change, and a key of 0 would read as unbound.
TEST_CASE("an RMR can be bound more often than a key has variants", "[rmr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  DAT_RMR_CONTEXT previous = 0;
  for (std::size_t round = 0; round < 600; ++round) {
    const DAT_RMR_CONTEXT key = both.server.bind(both.rmr, both.part(round % 3)).rmr_context;
    REQUIRE((key != 0 && key != previous));
    previous = key;
  }
  CHECK(both.write(both.rmr.remote()) == granted);
  CHECK(both.written_only_in(2));
}

TEST_CASE("RMRs on one LMR are independent", "[rmr][ep_rmr]") {
  RmrFixture both(DAT_RMR_SCOPE_PZ);
  Rmr other(both.server.pz, DAT_RMR_SCOPE_EP);
  Rmr twin(both.server.pz);
  const DAT_RMR_TRIPLET first = both.server.bind(both.rmr, both.part(0));
  const DAT_RMR_TRIPLET last = both.server.bind(other, both.part(2));
  both.server.bind(twin, both.part(0));
  must(twin.free());
  CHECK(both.write(first) == granted);
  CHECK(both.written_only_in(0));

  both.memory.clear();
  both.server.bind(both.rmr, {});
  CHECK(both.write(last) == granted);
  CHECK(both.written_only_in(2));
}

TEST_CASE("an RMR's scope says through which endpoints it can be reached", "[rmr][protection]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const std::size_t size = GENERATE(from_range(each_size()));
  const bool same_zone = GENERATE(true, false);
  CAPTURE(scope, size, same_zone);
  RmrFixture both(scope, size);
  const Pz other_zone(both.server.ia);
  Ep active = both.client.new_ep();
  Ep passive(both.server.ia, same_zone ? both.server.pz : other_zone, both.server.dispatchers());
  connect(both.client, active, both.server, passive);
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(1));
  REQUIRE(both.read(window) == granted);

  active.write({both.source.local()}, window);
  const bool reaches = scope == DAT_RMR_SCOPE_PZ && same_zone;
  CHECK(both.client.sends.completion().status == (reaches ? granted : refused));
  CHECK((reaches ? both.written_only_in(1) : both.memory.untouched()));
  CHECK(both.write(window) == granted);
}

TEST_CASE("an RMR may be bound again through another endpoint", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  RmrFixture both(scope);
  Ep active = both.client.new_ep();
  Ep passive = both.server.new_ep();
  connect(both.client, active, both.server, passive);
  const DAT_RMR_TRIPLET old_window = both.server.bind(both.rmr, both.part(0));
  REQUIRE(both.read(old_window) == granted);
  both.server.bind(both.rmr, {});

  const DAT_RMR_TRIPLET window = both.rmr.bind(passive, both.part(1), 1);
  REQUIRE(both.server.sends.bind_completion() == done(1, 0));
  active.write({both.source.local()}, window);
  both.client.sends.await_successes();
  CHECK(both.write(old_window) == refused);
  CHECK(both.written_only_in(1));
}

TEST_CASE("a zero-based window is addressed from its own start", "[rmr]") {
  const auto scope = GENERATE(from_range(each_scope()));
  const std::size_t size = GENERATE(from_range(each_size()));
  CAPTURE(scope, size);
  RmrFixture both(scope, size);
  const Binding binding{
      .lmr = both.memory, .range = both.memory.local(size - 8, size + 8), .addressing = DAT_VA_TYPE_ZB};
  if (scope == DAT_RMR_SCOPE_PZ && !target().is_soft) {  // Verbs has no such window of type 1.
    CHECK(both.rmr.try_bind(both.server.ep, binding) == error(DAT_MODEL_NOT_SUPPORTED));
    CHECK_FALSE(both.rmr.is_bound());
    return;
  }
  DAT_RMR_TRIPLET window = both.server.bind(both.rmr, binding);
  CHECK(both.rmr.query().va_type == DAT_VA_TYPE_ZB);
  window.virtual_address = 8;
  for (int use = 0; use < 2; ++use) {
    CHECK(both.write(window) == granted);
    CHECK(both.read(window) == granted);
  }
  CHECK(both.fetched.contents() == both.source.contents());

  // Soft-RoCE refuses only what is outside the region too.
  const bool just_past_end = GENERATE(true, false) && target().is_soft;
  window.virtual_address = just_past_end ? 9 : both.part(1).range.virtual_address;
  CHECK(both.write(window) == refused);
  CHECK(both.written_only_in(1));
}

TEST_CASE("a key may be sent straight behind its bind", "[rmr][order]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  Region key_outbox(both.server, sizeof(std::uint64_t));
  const Region key_inbox(both.client, sizeof(std::uint64_t));
  for (std::size_t round = 0; round < 20; ++round) {
    both.client.ep.receive({key_inbox.local()});
    DAT_RMR_TRIPLET window =
        both.rmr.bind(both.server.ep, both.part(round % 3), 1, DAT_COMPLETION_SUPPRESS_FLAG);
    key_outbox.store_word(window.rmr_context);
    both.server.ep.send({key_outbox.local()}, 2);

    both.client.receives.await_successes();
    window.rmr_context = static_cast<DAT_RMR_CONTEXT>(key_inbox.word());
    REQUIRE(both.write(window) == granted);
    REQUIRE(both.written_only_in(round % 3));
    REQUIRE(both.server.sends.completion() == done(2, 8));
    both.memory.clear();
  }
  CHECK(both.server.ep.status().requests_idle);
}

TEST_CASE("binds complete in order with the other requests", "[rmr][order]") {
  constexpr std::uint64_t count = 24;
  RmrFixture both(GENERATE(from_range(each_scope())));
  Side& server = both.server;
  const auto is_bind = [](std::uint64_t cookie) { return cookie % 4 != 0; };
  const auto post_receives = [&] {
    for (std::uint64_t i = 0; i < count / 4; ++i) both.client.ep.receive({});
  };
  // Soft-RoCE runs a bind again, and fails it, when it repeats an earlier send. So there no send may wait.
  if (!target().is_soft) post_receives();
  for (std::uint64_t cookie = 0; cookie < count; ++cookie) {
    must(is_bind(cookie) ? both.rmr.try_bind(server.ep, both.part(cookie % 3), cookie)
                         : server.ep.try_send({}, cookie));
  }
  if (target().is_soft) {
    CHECK(server.sends.stays_empty());
    post_receives();
  }

  for (std::uint64_t cookie = 0; cookie < count; ++cookie) {
    REQUIRE((is_bind(cookie) ? server.sends.bind_completion() : server.sends.completion()) ==
            done(cookie, 0));
  }
  CHECK(both.write(both.rmr.remote()) == granted);
  CHECK(both.written_only_in((count - 1) % 3));
}

TEST_CASE("suppressed binds take no room in their EVD", "[rmr][overflow]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  Evd tiny(both.server.ia, DAT_EVD_DTO_FLAG, 4);
  Ep active = both.client.new_ep();
  Ep passive(both.server.ia, both.server.pz, {both.server.receives, tiny, both.server.connections});
  connect(both.client, active, both.server, passive);
  for (std::size_t i = 0; i < 9; ++i)
    both.rmr.bind(passive, both.part(i % 3), 0, DAT_COMPLETION_SUPPRESS_FLAG);
  CHECK(both.server.async_events.stays_empty());
  both.rmr.bind(passive, both.part(1), 1);
  CHECK(tiny.bind_completion() == done(1, 0));
}

TEST_CASE("an RMR changes endpoints only once its bind has completed", "[rmr][soft]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  Ep active = both.client.new_ep();
  Ep passive = both.server.new_ep();
  connect(both.client, active, both.server, passive);
  both.server.ep.send({}, 1);  // Stalls on RNR.
  both.rmr.bind(both.server.ep, both.part(0), 2);
  CHECK(both.rmr.try_bind(passive, both.part(1)) == error(DAT_INVALID_STATE));

  both.client.ep.receive({});
  CHECK(both.server.sends.completion() == done(1, 0));
  CHECK(both.server.sends.bind_completion() == done(2, 0));
  both.rmr.bind(passive, both.part(1), 3);
  CHECK(both.server.sends.bind_completion() == done(3, 0));
}

TEST_CASE("a bind that finds the request queue full leaves the window as it was", "[rmr][rnr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  const DAT_RMR_TRIPLET window = both.server.bind(both.rmr, both.part(0));
  for (DAT_COUNT i = 0; i < default_depth; ++i) both.server.ep.send({});  // Stalled on RNR.
  CHECK(both.rmr.try_bind(both.server.ep, both.part(1)) == error(DAT_INSUFFICIENT_RESOURCES));
  CHECK(both.rmr.query().rmr_context == window.rmr_context);
  CHECK(both.write(window) == granted);
  CHECK(both.written_only_in(0));
}

TEST_CASE("a bind cannot grant more than its LMR and zones allow, and then changes nothing", "[rmr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  Side& server = both.server;
  const DAT_RMR_TRIPLET window = server.bind(both.rmr, both.part(1));
  const auto bind = [&](const Lmr& lmr, unsigned rights) {
    return both.rmr.try_bind(server.ep, {lmr, lmr.local(), rights});
  };
  const Region unwritable(server, 64, DAT_MEM_PRIV_LOCAL_READ_FLAG);
  const Region unreadable(server, 64, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  CHECK(bind(unwritable, DAT_MEM_PRIV_REMOTE_WRITE_FLAG) == error(DAT_PRIVILEGES_VIOLATION));
  CHECK(bind(unwritable, DAT_IB_MEM_PRIV_REMOTE_ATOMIC) == error(DAT_PRIVILEGES_VIOLATION));
  CHECK(bind(unreadable, DAT_MEM_PRIV_REMOTE_READ_FLAG) == error(DAT_PRIVILEGES_VIOLATION));

  const Pz other_zone(server.ia);
  const Lmr foreign(server.ia, other_zone, both.memory.memory());
  Rmr foreign_rmr(other_zone);
  CHECK(bind(foreign, DAT_MEM_PRIV_REMOTE_READ_FLAG) == error(DAT_PROTECTION_VIOLATION));
  CHECK(foreign_rmr.try_bind(server.ep, both.part(0)) == error(DAT_PROTECTION_VIOLATION));
  CHECK(foreign_rmr.try_bind(server.ep, {foreign, foreign.local()}) == error(DAT_PROTECTION_VIOLATION));

  for (const DAT_LMR_TRIPLET range :
       {both.memory.local(1, 3 * both.size), both.memory.local(~std::size_t{0}, 8), foreign.local()}) {
    CHECK(both.rmr.try_bind(server.ep, {both.memory, range}) == bad_argument(3));
  }

  CHECK(server.ep.status().requests_idle);
  CHECK(both.rmr.query().rmr_context == window.rmr_context);
  CHECK(both.write(window) == granted);
  CHECK(both.written_only_in(1));
}

TEST_CASE("a window may expose memory that cannot be written", "[rmr]") {
  RmrFixture both(GENERATE(from_range(each_scope())));
  const Region constant(both.server, pattern(both.size, 5), DAT_MEM_PRIV_LOCAL_READ_FLAG);
  CHECK(both.read(both.server.bind(both.rmr, {constant, constant.local(), DAT_MEM_PRIV_REMOTE_READ_FLAG})) ==
        granted);
  CHECK(both.fetched.contents() == constant.contents());
  must(both.rmr.free());
}

}  // namespace
}  // namespace dapl::test
