// The counters of IAs, endpoints and EVDs.

#define CATCH_CONFIG_ENABLE_PAIR_STRINGMAKER

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// The counters that are not 0, by number.
using Counts = std::map<int, std::uint64_t>;

Counts counts_of(DAT_HANDLE object, int all, bool reset) {
  std::vector<DAT_UINT64> values(static_cast<std::size_t>(all) + 1, 99);
  must(dat_ib_query_counters(object, all, values.data(), reset));
  expect(values.back() == 99, "nothing to be stored past the last counter");
  Counts counts;
  for (int counter = 0; counter < all; ++counter) counts[counter] = values[static_cast<std::size_t>(counter)];
  std::erase_if(counts, [](const auto& count) { return count.second == 0; });
  return counts;
}

// Each of these resets what it reads.
Counts take_counts(const Ia& ia) { return counts_of(ia, DCNT_IA_ALL_COUNTERS, true); }
Counts take_counts(const Ep& ep) { return counts_of(ep, DCNT_EP_ALL_COUNTERS, true); }
Counts take_counts(const Evd& evd) { return counts_of(evd, DCNT_EVD_ALL_COUNTERS, true); }

std::vector<std::string> printed(DAT_HANDLE object, int counter, bool reset = false) {
  const CapturedStderr captured;
  must(dat_ib_print_counters(object, counter, reset));
  return captured.lines();
}

TEST_CASE("an endpoint counts its posts and arrivals, with their bytes", "[counters][immediate][atomic]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  const Region local(pair.client, 1000);
  const Region remote(pair.server, 1000, all_rights_and_atomics);
  for (int i = 0; i < 3; ++i) pair.server.ep.receive({remote.local(0, 100)});
  ep.send({local.local(0, 10), local.local(10, 20)});
  ep.send({local.local(0, 5)});
  ep.write({local.local(0, 300)}, remote.remote());
  ep.read({local.local(0, 400)}, remote.remote());
  must(ep.try_write_immediate({local.local(0, 500)}, remote.remote(), 0));
  must(ep.try_compare_and_swap(local.local(0, 8), remote.remote(), 0, 0));
  for (int i = 0; i < 2; ++i) must(ep.try_fetch_and_add(local.local(0, 8), remote.remote(), 0));
  CHECK(dat_ep_post_send(ep, -1, nullptr, {}, {}) != DAT_SUCCESS);
  for (int i = 0; i < 8; ++i) pair.client.sends.wait();
  for (int i = 0; i < 3; ++i) pair.server.receives.wait();
  pair.server.ep.receive({});  // A flushed receive must not count as an arrival.
  disconnect(pair.client, pair.server);
  pair.server.receives.wait();

  CHECK(take_counts(ep) == Counts{{DCNT_EP_CONNECT, 1},
                                  {DCNT_EP_DISCONNECT, 1},
                                  {DCNT_EP_POST_SEND, 2},
                                  {DCNT_EP_POST_SEND_DATA, 35},
                                  {DCNT_EP_POST_WRITE, 1},
                                  {DCNT_EP_POST_WRITE_DATA, 300},
                                  {DCNT_EP_POST_READ, 1},
                                  {DCNT_EP_POST_READ_DATA, 400},
                                  {DCNT_EP_POST_WRITE_IMM, 1},
                                  {DCNT_EP_POST_WRITE_IMM_DATA, 500},
                                  {DCNT_EP_POST_CMP_SWAP, 1},
                                  {DCNT_EP_POST_FETCH_ADD, 2}});
  CHECK(take_counts(pair.server.ep) == Counts{{DCNT_EP_POST_RECV, 4},
                                              {DCNT_EP_POST_RECV_DATA, 300},
                                              {DCNT_EP_RECV, 2},
                                              {DCNT_EP_RECV_DATA, 35},
                                              {DCNT_EP_RECV_RDMA_IMM, 1},
                                              {DCNT_EP_RECV_RDMA_IMM_DATA, 500}});
  CHECK(take_counts(ep).empty());
}

TEST_CASE("datagrams and their address resolutions have counters of their own", "[counters][datagram]") {
  DatagramPair pair;
  const Region message(pair.client, 10);
  const Region inbox(pair.server, 100);
  pair.server.ep.receive({inbox.local()});
  must(pair.client.ep.try_send_datagram({message.local()}, pair.to_server));
  pair.server.receives.wait();
  CHECK(take_counts(pair.client.ep) ==
        Counts{{DCNT_EP_CONNECT, 1}, {DCNT_EP_POST_SEND_UD, 1}, {DCNT_EP_POST_SEND_UD_DATA, 10}});
  CHECK(take_counts(pair.server.ep) == Counts{{DCNT_EP_POST_RECV, 1},
                                              {DCNT_EP_POST_RECV_DATA, 100},
                                              {DCNT_EP_RECV_UD, 1},
                                              {DCNT_EP_RECV_UD_DATA, routing_header + 10}});
  Counts client = take_counts(pair.client.ia);
  CHECK(client[DCNT_IA_CM_AH_REQ_TX] == 1);
  CHECK(client[DCNT_IA_CM_AH_RESOLVED] == 1);
  CHECK(take_counts(pair.server.ia)[DCNT_IA_CM_AH_REQ_RX] == 1);
}

TEST_CASE("one counter is stored at its own index, and reset alone", "[counters]") {
  Side side;
  const Region inbox(side, 64);
  side.ep.receive({inbox.local()});
  std::array<DAT_UINT64, DCNT_EP_ALL_COUNTERS> values{};
  values.fill(99);
  auto expected = values;
  expected[DCNT_EP_POST_RECV_DATA] = 64;
  for (const bool reset : {false, true}) {
    must(dat_ib_query_counters(side.ep.handle(), DCNT_EP_POST_RECV_DATA, values.data(), reset));
    CHECK(values == expected);
  }
  CHECK(take_counts(side.ep) == Counts{{DCNT_EP_POST_RECV, 1}});
}

TEST_CASE("an EVD counts its waits and dequeues", "[counters]") {
  Pair pair;
  Evd& evd = pair.server.receives;
  CHECK(take_counts(pair.server.connections)[DCNT_EVD_CONN_CALLBACK] == 1);
  must(evd.try_post());
  for (int i = 0; i < 3; ++i) evd.dequeue();
  CHECK(take_counts(evd) == Counts{{DCNT_EVD_DEQUEUE, 3},
                                   {DCNT_EVD_DEQUEUE_FOUND, 1},
                                   {DCNT_EVD_DEQUEUE_NOT_FOUND, 2},
                                   {DCNT_EVD_DEQUEUE_POLL, 2}});

  pair.server.ep.receive({});
  pair.client.ep.send({});
  evd.poll();
  CHECK(take_counts(evd)[DCNT_EVD_DEQUEUE_POLL_FOUND] == 1);

  must(evd.try_post());
  evd.wait();
  CHECK(take_counts(evd) == Counts{{DCNT_EVD_WAIT, 1}});
  pair.server.ep.receive({});
  auto waiter = waiter_on(evd);
  pair.client.ep.send({});
  must(waiter.result());
  Counts counts = take_counts(evd);
  CHECK(counts[DCNT_EVD_WAIT] == 1);
  for (const int counter : {DCNT_EVD_WAIT_BLOCKED, DCNT_EVD_WAIT_NOTIFY, DCNT_EVD_DTO_CALLBACK}) {
    CAPTURE(counter);
    CHECK(counts[counter] >= 1);
  }
}

TEST_CASE("an IA counts the objects that are made and freed", "[counters][srq][rmr]") {
  const Side side;
  take_counts(side.ia);
  {
    const Pz pz(side.ia);
    const Region region(side, 8);
    const Rmr rmr(pz);
    const Srq srq(side.ia, pz);
    const Evd evd(side.ia, DAT_EVD_CR_FLAG);
    const Ep ep = side.new_ep();
    const SpareQualifier spare;
    CHECK(try_listen(side.ia, evd, spare.value()) == DAT_SUCCESS);
    const Psp psp(side.ia, evd);
    const Rsp rsp(side.ia, evd, spare.value(), ep);
    CHECK(try_listen(side.ia, evd, spare.value()) != DAT_SUCCESS);
  }
  Counts expected{{DCNT_IA_PSP_CREATE, 2}, {DCNT_IA_PSP_FREE, 2}, {DCNT_IA_CM_LISTEN, 3}};
  for (const int counter :
       {DCNT_IA_PZ_CREATE, DCNT_IA_PZ_FREE, DCNT_IA_LMR_CREATE, DCNT_IA_LMR_FREE, DCNT_IA_RMR_CREATE,
        DCNT_IA_RMR_FREE, DCNT_IA_SRQ_CREATE, DCNT_IA_SRQ_FREE, DCNT_IA_EVD_CREATE, DCNT_IA_EVD_FREE,
        DCNT_IA_EP_CREATE, DCNT_IA_EP_FREE, DCNT_IA_PSP_CREATE_ANY, DCNT_IA_RSP_CREATE, DCNT_IA_RSP_FREE}) {
    expected[counter] = 1;
  }
  CHECK(take_counts(side.ia) == expected);
}

TEST_CASE("an IA counts the steps of its connections", "[counters]") {
  Listening both;
  Side& client = both.client;
  Side& server = both.server;
  take_counts(client.ia);
  take_counts(server.ia);
  client.ep.connect(both.psp.destination());
  server.requests.request().reject();
  client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED);
  must(dat_ep_reset(client.ep));
  client.ep.connect(both.psp.destination());
  server.requests.request().accept(server.ep);
  client.await_established();
  server.await_established();
  disconnect(client, server);

  CHECK(take_counts(client.ia) == Counts{{DCNT_IA_CM_REQ_TX, 2},
                                         {DCNT_IA_CM_USER_REJ_RX, 1},
                                         {DCNT_IA_CM_REP_RX, 1},
                                         {DCNT_IA_CM_RTU_TX, 1},
                                         {DCNT_IA_CM_ACTIVE_EST, 1},
                                         {DCNT_IA_CM_DREQ_TX, 1}});
  CHECK(take_counts(server.ia) == Counts{{DCNT_IA_SP_CR, 2},
                                         {DCNT_IA_SP_CR_ACCEPTED, 1},
                                         {DCNT_IA_SP_CR_REJECTED, 1},
                                         {DCNT_IA_CM_REQ_RX, 2},
                                         {DCNT_IA_CM_USER_REJ_TX, 1},
                                         {DCNT_IA_CM_REP_TX, 1},
                                         {DCNT_IA_CM_RTU_RX, 1},
                                         {DCNT_IA_CM_PASSIVE_EST, 1},
                                         {DCNT_IA_CM_DREQ_RX, 1}});
}

TEST_CASE("an IA counts the connects that fail, and its asynchronous errors", "[counters]") {
  Listening both;
  Side& client = both.client;
  const SpareQualifier spare;
  client.ep.connect(spare.at(client.ia));
  client.connections.wait_for(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  must(dat_ep_reset(client.ep));
  client.ep.connect(both.psp.destination(), "", timeout(quiet_period));
  client.connections.wait_for(DAT_CONNECTION_EVENT_TIMED_OUT);
  must(dat_ep_reset(client.ep));
  client.ep.receive({});
  must(dat_ep_set_watermark(client.ep, 0, DAT_WATERMARK_INFINITE));
  client.async_events.wait();
  Counts counts = take_counts(client.ia);
  CHECK(counts[DCNT_IA_CM_ERR] == 2);
  CHECK(counts[DCNT_IA_CM_ERR_REFUSED] == 1);
  CHECK(counts[DCNT_IA_CM_ERR_TIMEOUT] == 1);
  CHECK(counts[DCNT_IA_ASYNC_ERROR] == 1);
}

TEST_CASE("a clean run between a start and a stop counts no link error", "[counters]") {
  Pair pair;
  const Ia& ia = pair.client.ia;
  take_counts(ia);
  for (const auto group : {DCNT_IA_CM, DCNT_IA_LNK, DCNT_IA_DIAG})
    must(dat_ib_start_counter(ia.handle(), group));
  pair.server.ep.receive({});
  pair.client.ep.send({});
  pair.client.sends.await_successes();
  for (const auto group : {DCNT_IA_CM, DCNT_IA_LNK, DCNT_IA_DIAG})
    must(dat_ib_stop_counter(ia.handle(), group));
  pair.client.ep.disconnect();
  CHECK(take_counts(ia) == Counts{{DCNT_IA_CM_DREQ_TX, 1}});
}

TEST_CASE("counters are printed by name, on standard error", "[counters]") {
  Side side;
  const Region inbox(side, 64);
  side.ep.receive({inbox.local()});
  const auto lines = printed(side.ep, DCNT_EP_ALL_COUNTERS);
  REQUIRE(lines.size() == 2);
  CHECK_THAT(lines[0], contains("DCNT_EP_POST_RECV = 1"));
  CHECK_THAT(lines[1], contains("DCNT_EP_POST_RECV_DATA = 64"));
  CHECK_THAT(printed(side.ep, DCNT_EP_POST_RECV, true).at(0), contains("DCNT_EP_POST_RECV = 1"));
  CHECK_THAT(printed(side.ep, DCNT_EP_POST_RECV).at(0), contains("DCNT_EP_POST_RECV = 0"));
  CHECK_THAT(printed(side.ia, DCNT_IA_DIAG_ERR_SQ_TREE).at(0), contains("DCNT_IA_DIAG_ERR_SQ_TREE = 0"));
  CHECK_THAT(printed(side.sends, DCNT_EVD_DTO_CALLBACK).at(0), contains("DCNT_EVD_DTO_CALLBACK = 0"));
}

TEST_CASE("a log setting prints an endpoint's counters at its free, and an IA's at its close", "[counters]") {
  Child child([](const Channel&) {
    setenv("DAPL_DBG_TYPE", "0x1000", 1);
    const CapturedStderr captured;
    const auto shows = [&](std::string_view part) {
      return std::ranges::any_of(captured.lines(), [&](const auto& line) { return line.ends_with(part); });
    };
    Side side;
    side.ep.receive({});
    // Open MPI's shutdown ends with this failed close.
    expect(side.ia.close(DAT_CLOSE_GRACEFUL_FLAG) != DAT_SUCCESS, "the close to be refused");
    expect(shows("DCNT_EP_POST_RECV = 1") && shows("DCNT_IA_EP_CREATE = 1"), "the counters of what is left");
    side.ep.receive({});
    must(side.ep.free());
    expect(shows("DCNT_EP_POST_RECV = 2") && !shows("DCNT_IA_EP_FREE = 1"), "the endpoint's counters");
    must(side.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    expect(shows("DCNT_IA_EP_FREE = 1"), "the IA's counters");
  });
  CHECK(child.succeeds());
}

}  // namespace
}  // namespace dapl::test
