// Bad arguments to the posts, and to the extensions.

#include "test/conformance/arguments/call.hpp"
#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using Flags = DAT_COMPLETION_FLAGS;

// The extensions' macros as functions.
DAT_RETURN fetch_and_add(DAT_EP_HANDLE ep, DAT_UINT64 addend, DAT_LMR_TRIPLET* local, DAT_DTO_COOKIE cookie,
                         DAT_RMR_TRIPLET* remote, Flags flags) {
  return dat_ib_post_fetch_and_add(ep, addend, local, cookie, remote, flags);
}
DAT_RETURN cmp_and_swap(DAT_EP_HANDLE ep, DAT_UINT64 expected, DAT_UINT64 desired, DAT_LMR_TRIPLET* local,
                        DAT_DTO_COOKIE cookie, DAT_RMR_TRIPLET* remote, Flags flags) {
  return dat_ib_post_cmp_and_swap(ep, expected, desired, local, cookie, remote, flags);
}
DAT_RETURN write_immed(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments, DAT_DTO_COOKIE cookie,
                       DAT_RMR_TRIPLET* remote, DAT_UINT32 immediate, Flags flags) {
  return dat_ib_post_rdma_write_immed(ep, count, segments, cookie, remote, immediate, flags);
}
DAT_RETURN send_ud(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET* segments, DAT_IB_ADDR_HANDLE* address,
                   DAT_DTO_COOKIE cookie, Flags flags) {
  return dat_ib_post_send_ud(ep, count, segments, address, cookie, flags);
}
DAT_RETURN ud_cm_free(DAT_EP_HANDLE ep, DAT_CONTEXT context) { return dat_ib_ud_cm_free(ep, context); }
DAT_RETURN ud_ah_free(DAT_EP_HANDLE ep, DAT_IB_ADDR_HANDLE* address) {
  return dat_ib_ud_ah_free(ep, address);
}
DAT_RETURN query_counters(DAT_HANDLE object, int counter, DAT_UINT64* values, int reset) {
  return dat_ib_query_counters(object, counter, values, reset);
}
DAT_RETURN print_counters(DAT_HANDLE object, int counter, int reset) {
  return dat_ib_print_counters(object, counter, reset);
}
DAT_RETURN start_counter(DAT_IA_HANDLE ia, DAT_IA_COUNTER_TYPE type) {
  return dat_ib_start_counter(ia, type);
}
DAT_RETURN stop_counter(DAT_IA_HANDLE ia, DAT_IA_COUNTER_TYPE type) { return dat_ib_stop_counter(ia, type); }
DAT_RETURN open_query(const char* name, DAT_HANDLE* handle, DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR* ia,
                      DAT_PROVIDER_ATTR_MASK provider_mask, DAT_PROVIDER_ATTR* provider) {
  return dat_ib_open_query(name, handle, ia_mask, ia, provider_mask, provider);
}
DAT_RETURN close_query(DAT_HANDLE handle) { return dat_ib_close_query(handle); }

/// The registry, which refuses some handles itself, does not know the kind that an extension needs.
Failure any_bad_handle() { return error(DAT_INVALID_HANDLE); }

constexpr DAT_COUNT most_segments = 4;  // As ep_attributes() asks for.
/// The endpoints are not made for this flag.
constexpr Flags unsignalled = DAT_COMPLETION_UNSIGNALLED_FLAG;

TEST_CASE("every post checks its arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const Ep& ep = s.own.ep;
  Segments list(most_segments + 1, s.memory.local(0, 8));
  DAT_LMR_TRIPLET* const segments = list.data();
  const DAT_RMR_TRIPLET remote = s.peers_memory.remote();
  const DAT_RMR_TRIPLET sink = s.memory.remote(0, 8);
  const auto too_many = {-1, most_segments + 1};
  const auto bad_flags = {unknown<Flags>(), unsignalled};
  const auto await_send = [&] {
    s.peer.ep.receive({s.peers_memory.local()});
    s.peer.receives.await_successes();
    s.own.sends.await_successes();
  };

  CALL(dat_ep_post_send, ep, most_segments, segments, {}, {})
      .handle<1>(kind::ep)
      .refuses<2>(too_many)
      .refuses<5>(bad_flags)
      .succeeds();
  await_send();
  CALL(dat_ep_post_send_with_invalidate, ep, most_segments, segments, {}, {}, DAT_FALSE, 0)
      .handle<1>(kind::ep)
      .refuses<2>(too_many)
      .needs<3>()
      .refuses<5>(bad_flags)
      .succeeds();
  await_send();
  for (const auto post : {dat_ep_post_rdma_write, dat_ep_post_rdma_read}) {
    INFO((post == dat_ep_post_rdma_write ? "write" : "read"));
    CALL(post, ep, most_segments, segments, {}, &remote, {})
        .handle<1>(kind::ep)
        .refuses<2>(too_many)
        .needs<3>()
        .refuses<6>(bad_flags)
        .succeeds();
    s.own.sends.await_successes();
  }
  CALL(dat_ep_post_rdma_read_to_rmr, ep, &sink, {}, &remote, {})
      .handle<1>(kind::ep)
      .needs<2>()
      .needs<4>()
      .refuses<5>(bad_flags)
      .succeeds();
  s.own.sends.await_successes();
  CALL(dat_ep_post_recv, ep, most_segments, segments, {}, {})
      .handle<1>(kind::ep)
      .refuses<2>(too_many)
      .refuses<5>({unsignalled})
      .succeeds();
}

TEST_CASE("atomics and writes with immediate data check their arguments",
          "[arguments][rmr][srq][immediate][atomic]") {
  SampleObjects s;
  const Ep& ep = s.own.ep;
  Segments list(most_segments + 1, s.memory.local(0, 8));
  DAT_LMR_TRIPLET too_short = s.memory.local(0, 7);
  DAT_RMR_TRIPLET word = s.peers_memory.remote(0, 8);
  DAT_RMR_TRIPLET unaligned = s.peers_memory.remote(4, 8);
  DAT_RMR_TRIPLET whole = s.peers_memory.remote();
  const auto bad_flags = {unknown<Flags>(), unsignalled};

  CALL(fetch_and_add, ep, 1, list.data(), {}, &word, {})
      .handle<1>(kind::ep, any_bad_handle())
      .refuses<1>({s.evd}, not_a(kind::ep))
      .needs<3>()
      .refuses<3>({&too_short}, error(DAT_LENGTH_ERROR))
      .refuses<5>({nullptr, &unaligned})
      .refuses<6>(bad_flags)
      .succeeds();
  CHECK(s.own.sends.extended().completion == done(0, 8));
  CALL(cmp_and_swap, ep, 1, 2, list.data(), {}, &word, {})
      .handle<1>(kind::ep, any_bad_handle())
      .needs<4>()
      .refuses<4>({&too_short}, error(DAT_LENGTH_ERROR))
      .refuses<6>({nullptr, &unaligned})
      .refuses<7>(bad_flags)
      .succeeds();
  CHECK(s.own.sends.extended().completion == done(0, 8));

  s.peer.ep.receive({});
  CALL(write_immed, ep, most_segments, list.data(), {}, &whole, 1, {})
      .handle<1>(kind::ep, any_bad_handle())
      .refuses<2>({-1, most_segments + 1})
      .needs<3>()
      .needs<5>()
      .refuses<7>(bad_flags)
      .succeeds();
  CHECK(s.own.sends.extended().completion.status == DAT_DTO_SUCCESS);
}

TEST_CASE("the datagram calls check their arguments", "[arguments][rmr][srq][datagram]") {
  SampleObjects s;
  Ep& ep = s.new_ep(datagram_attributes());
  Ep peers = s.peer.new_ep(datagram_attributes());
  const UdPeerEvent peer = resolve_ud_peers(s.own, ep, s.peer, peers).of_server;
  DAT_IB_ADDR_HANDLE address = peer.address();
  DAT_IB_ADDR_HANDLE blank{};
  DAT_IB_ADDR_HANDLE made_up = address;
  made_up.ah = reinterpret_cast<ibv_ah*>(s.memory.memory().data());
  Segments list(most_segments + 1, s.memory.local(0, 8));

  CALL(send_ud, ep, most_segments, list.data(), &address, {}, {})
      .handle<1>(kind::ep, any_bad_handle())
      .refuses<1>({s.own.ep}, not_a(kind::ep))
      .refuses<2>({-1, most_segments + 1})
      .needs<3>()
      .refuses<4>({nullptr, &blank, &made_up})
      .refuses<6>({unknown<Flags>(), unsignalled})
      .succeeds();
  CHECK(s.own.sends.extended().completion.status == DAT_DTO_SUCCESS);
  CALL(ud_cm_free, ep, extension_data_of(peer.event).context)
      .handle<1>(kind::ep, any_bad_handle())
      .refuses<2>({{.as_64 = 0}, {.as_64 = UINT64_MAX}})
      .succeeds();
  CALL(ud_ah_free, ep, &address)
      .handle<1>(kind::ep, any_bad_handle())
      .refuses<2>({nullptr, &blank, &made_up})
      .succeeds();
}

TEST_CASE("the datagram calls refuse a connected endpoint", "[arguments]") {
  const Pair pair;
  DAT_IB_ADDR_HANDLE blank{};
  CHECK(send_ud(pair.client.ep, 0, nullptr, &blank, {}, {}) == not_a(kind::ep));
  CHECK(ud_cm_free(pair.client.ep, {}) == not_a(kind::ep));
  CHECK(ud_ah_free(pair.client.ep, &blank) == not_a(kind::ep));
}

TEST_CASE("the counter calls check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const CapturedStderr printed;
  const std::initializer_list<DAT_HANDLE> without_counters{
      s.own.pz, s.memory, s.rmr, s.cno, s.srq, s.psp, s.live(kind::rsp), s.live(kind::cr), s.csp};
  const std::pair<DAT_HANDLE, int> counted[] = {
      {s.own.ia, DCNT_IA_ALL_COUNTERS}, {s.own.ep, DCNT_EP_ALL_COUNTERS}, {s.evd, DCNT_EVD_ALL_COUNTERS}};
  for (const auto& [object, all] : counted) {
    // With the reset flag set: a refused call must not reset the counters.
    CALL(query_counters, object, all, s.out.counters.data(), 1)
        .handle<1>(kind::any, any_bad_handle())
        .refuses<1>(without_counters, any_bad_handle())
        .refuses<2>({-1, all + 1})
        .needs<3>()
        .succeeds();
    CALL(print_counters, object, all, 1)
        .handle<1>(kind::any, any_bad_handle())
        .refuses<1>(without_counters, any_bad_handle())
        .refuses<2>({-1, all + 1})
        .succeeds();
  }
  for (const auto bracket : {start_counter, stop_counter}) {
    CALL(bracket, s.own.ia, DCNT_IA_LNK)
        .handle<1>(kind::ia, any_bad_handle())
        .refuses<2>({unknown<DAT_IA_COUNTER_TYPE>()})
        .succeeds();
  }
}

TEST_CASE("the open and close queries check their arguments", "[arguments][rmr][srq]") {
  SampleObjects s;
  const std::string too_long(DAT_NAME_MAX_LENGTH, 'x');
  CALL(open_query, target().entry.c_str(), &s.out.handle, DAT_IA_FIELD_ALL, &s.out.query.ia, 0, nullptr)
      .refuses<1>({nullptr, too_long.c_str()})
      .refuses<1>({"no-such-entry"}, error(DAT_PROVIDER_NOT_FOUND))
      .needs<2>()
      .refuses<4>({nullptr}, error(DAT_INVALID_PARAMETER))
      .succeeds();
  CALL(close_query, s.out.handle)
      .handle<1>(kind::any, any_bad_handle())
      .refuses<1>({s.own.ia, s.own.ep, s.evd}, any_bad_handle())
      .succeeds();
}

TEST_CASE("collective operations are refused, and no attribute announces them", "[arguments]") {
  const Ia ia;
  for (int operation = DAT_IB_COLLECTIVE_CREATE_MEMBER_OP; operation <= DAT_IB_COLLECTIVE_BARRIER_OP;
       ++operation) {
    CAPTURE(operation);
    CHECK(dat_extension_op(ia, operation) == bare(DAT_NOT_IMPLEMENTED));
  }
  CHECK(ia.named_attribute(DAT_IB_COLL_BARRIER).empty());
}

}  // namespace
}  // namespace dapl::test
