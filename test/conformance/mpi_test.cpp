// What MVAPICH2 1.7 and Open MPI 1.6.5 do with a DAT stack, beyond what the specification promises.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

DAT_EP_ATTR mvapich_attributes(const Ia& ia) {
  const auto limits = ia.attributes();
  auto attributes = ep_attributes();
  attributes.max_message_size = limits.max_message_size;
  attributes.max_rdma_size = limits.max_rdma_size;
  attributes.max_recv_dtos = 128;
  attributes.max_recv_iov = attributes.max_request_iov = std::min(20, limits.max_iov_segments_per_dto);
  attributes.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
  attributes.max_rdma_read_iov = attributes.max_rdma_write_iov = 0;
  attributes.srq_soft_hw = -12345;  // MVAPICH2 leaves this field uninitialised.
  return attributes;
}

/// Each kind of request, with default flags, gives its completion.
void check_each_request_completes(Pair& pair, std::size_t size) {
  const Region source(pair.client, pattern(size));
  const Region fetched(pair.client, size);
  const Region received(pair.server, size);
  const Region written(pair.server, size);
  pair.server.ep.receive({received.local()});
  pair.client.ep.send({source.local()}, 0);
  pair.client.ep.write({source.local()}, written.remote(), 1);
  pair.client.ep.read({fetched.local()}, written.remote(), 2);
  for (std::uint64_t i = 0; i < 3; ++i) CHECK(completion_of(pair.client.sends.poll()) == done(i, size));
  CHECK(completion_of(pair.server.receives.poll()) == done(0, size));
  CHECK(received.contents() == source.contents());
  CHECK(fetched.contents() == source.contents());
}

TEST_CASE("the odd endpoint attributes of old clients work", "[mpi]") {
  const Side probe(target().entry, std::nullopt);
  DAT_EP_ATTR attributes = ep_attributes();
  SECTION("MVAPICH2's") { attributes = mvapich_attributes(probe.ia); }
  SECTION("Open MPI's, which are the defaults read back") {
    attributes = probe.ep.query().ep_attr;
    attributes.max_recv_dtos = 8;
    attributes.max_request_dtos = 76;
  }
  SECTION("NetPIPE's") { attributes.request_completion_flags = DAT_COMPLETION_SUPPRESS_FLAG; }
  SECTION("dtest's, whose size limits it then exceeds") {
    attributes.max_message_size = 0;
    attributes.max_rdma_size = 64 * kib;
  }
  Pair pair(target().entry, attributes);
  check_each_request_completes(pair, 128 * kib);
}

TEST_CASE("an IA has room for what MVAPICH2 takes without asking", "[mpi]") {
  const DAT_IA_ATTR limits = Ia().attributes();
  CHECK(limits.max_dto_per_ep >= 128);
  CHECK(limits.max_rdma_read_per_ep_in >= 4);
  CHECK(limits.max_rdma_read_per_ep_out >= 4);
  CHECK(limits.max_rdma_size >= mib);
  CHECK(limits.max_evd_qlen >= 6000);  // MVAPICH2's largest EVD, whose overflow it would not notice.
  CHECK(limits.max_lmrs > 1100);       // The size of MVAPICH2's registration cache.
}

TEST_CASE("Open MPI's two merged EVDs serve a connection, and grow while it is made", "[mpi][rnr]") {
  Side peer;
  const Side side;
  Evd transfers(side.ia, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG);
  Evd connections(side.ia, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG);
  const Psp psp(side.ia, connections);
  Ep ep(side.ia, side.pz, {transfers, transfers, connections});
  peer.ep.connect(psp.destination());
  must(dat_evd_resize(connections, 2 * connections.query().evd_qlen));
  connections.request().accept(ep);
  CHECK(connections.poll().event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
  peer.await_established();

  // Each side sends at once, whether or not the other has a receive yet.
  ep.receive({}, 1);
  ep.send({}, 2);
  must(dat_evd_resize(transfers, 2 * transfers.query().evd_qlen));
  peer.ep.send({});
  CHECK(completion_of(transfers.poll()) == done(1, 0));
  peer.ep.receive({});
  CHECK(completion_of(transfers.poll()) == done(2, 0));
}

// As in MVAPICH2's on-demand mode, although it opens an entry that is not thread safe.
TEST_CASE("one thread accepts and posts while another polls the same EVDs", "[mpi][rnr]") {
  constexpr std::size_t peers = 4;
  Listening both;
  Side& server = both.server;
  std::deque<Ep> active;
  std::deque<Ep> passive;
  for (std::size_t i = 0; i < peers; ++i) {
    active.emplace_back(both.client.ia, both.client.pz, both.client.dispatchers())
        .connect(both.psp.destination());
  }
  std::atomic<std::size_t> established = 0;
  const auto poll_connections = [&] {
    const auto event = server.connections.dequeue();
    if (event && event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED) ++established;
  };
  const auto accept_all = [&] {
    for (std::size_t i = 0; i < peers; ++i) {
      const Request request = server.requests.request();
      request.accept(passive.emplace_back(server.ia, server.pz, server.dispatchers()));
      expect(spin_until([&] { return poll_connections(), established > i; }), "ESTABLISHED");
      passive.back().receive({});
    }
  };
  const auto send_to_all = [&] {
    for (std::size_t i = 0; i < peers; ++i) {
      const DAT_EVENT event = both.client.connections.wait_for(DAT_CONNECTION_EVENT_ESTABLISHED);
      must(dat_ep_post_send(event.event_data.connect_event_data.ep_handle, 0, nullptr, {}, {}));
    }
  };
  std::size_t received = 0;
  const auto poll_all = [&] {
    spin_until([&] {
      poll_connections();
      if (const auto event = server.receives.dequeue(); event && completion_of(*event) == done(0, 0))
        ++received;
      return received == peers;
    });
  };
  in_parallel({accept_all, send_to_all, poll_all});
  CHECK(established == peers);
  CHECK(received == peers);
}

TEST_CASE("the port in an IA address is the consumer's to use", "[mpi]") {
  Side client;
  Side server;
  const std::uint16_t port = htons(9);
  std::memcpy(&server.ia.attributes().ia_address_ptr->sa_data, &port, sizeof port);
  connect(client, server);
  CHECK_NOTHROW(exchange_messages(client, server));
}

TEST_CASE("a connection advances, and a first send waits, while the peer is outside DAT", "[mpi][rnr]") {
  Listening both;
  const Region first_message(both.client, pattern(36));
  const Region sink(both.server, 8 * kib);
  both.client.ep.connect(both.psp.destination(), "rank");
  const Request request = both.server.requests.request();
  DAT_CR_PARAM parameters{};
  must(dat_cr_query(request.arrival.cr_handle, DAT_CR_FIELD_PRIVATE_DATA, &parameters));
  CHECK(std::memcmp(parameters.private_data, "rank", 4) == 0);
  CHECK(reinterpret_cast<std::uintptr_t>(parameters.private_data) % alignof(int) == 0);
  request.accept(both.server.ep, "peer");

  // The two ESTABLISHED events are told apart by the size of their private data alone.
  CHECK(private_data_of(both.server.connections.poll()).empty());
  CHECK_FALSE(private_data_of(both.client.connections.poll()).empty());
  both.client.ep.send({first_message.local()});
  both.server.ep.receive({sink.local()});
  const DAT_EVENT event = both.server.receives.poll();
  CHECK(completion_of(event) == done(0, 36));
  CHECK(event.event_data.connect_event_data.ep_handle == both.server.ep.handle());
}

TEST_CASE("the accepting side may send the moment it is established", "[mpi]") {
  Listening both;
  both.client.ep.receive({}, 1);
  both.client.ep.connect(both.psp.destination());
  both.server.requests.request().accept(both.server.ep);
  both.server.connections.poll();
  both.server.ep.send({});
  CHECK(both.client.receives.completion() == done(1, 0));
}

TEST_CASE("crossed connects are settled by a reject, a reset and a second accept", "[mpi]") {
  Side lower;
  Side higher;
  const Psp lower_psp(lower.ia, lower.requests);
  const Psp higher_psp(higher.ia, higher.requests);
  lower.ep.connect(higher_psp.destination());
  higher.ep.connect(lower_psp.destination());
  const Request request = lower.requests.request();
  CHECK(request.try_accept(lower.ep) == of_type(DAT_INVALID_STATE));

  higher.requests.request().reject();
  CHECK(lower.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
  must(dat_ep_reset(lower.ep));
  DAT_EP_PARAM parameters{};
  must(dat_ep_query(lower.ep, 0xffff, &parameters));
  CHECK(parameters.ep_state == DAT_EP_STATE_UNCONNECTED);

  request.accept(lower.ep);
  CHECK(lower.ep.try_connect(higher_psp.destination()) == error(DAT_INVALID_STATE));
  lower.await_established();
  higher.await_established();
  CHECK_NOTHROW(exchange_messages(lower, higher));
}

TEST_CASE("a write that has completed on one endpoint may be announced on another", "[mpi]") {
  Pair pair;
  Ep bulk = pair.client.new_ep();
  Ep bulk_peer = pair.server.new_ep();
  connect(pair.client, bulk, pair.server, bulk_peer);
  for (const std::size_t size : {8U, 8000U, 131'072U, 2'000'000U}) {
    const Region source(pair.client, pattern(size));
    const Region sink(pair.server, size);
    pair.server.ep.receive({});
    bulk.write({source.local()}, sink.remote());
    REQUIRE(completion_of(pair.client.sends.poll()) == done(0, size));
    pair.client.ep.send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
    pair.server.receives.poll();
    CHECK(sink.contents() == source.contents());
  }
}

TEST_CASE("a region may be freed after its memory has been unmapped", "[mpi]") {
  const Side side;
  void* memory = mmap(nullptr, mib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  Lmr lmr(side.ia, side.pz, {static_cast<std::uint8_t*>(memory), mib});
  checked(munmap(memory, mib), "munmap");
  CHECK(lmr.free() == DAT_SUCCESS);
}

TEST_CASE("each step of MVAPICH2's shutdown succeeds", "[mpi]") {
  Pair pair;
  for (Side* side : {&pair.client, &pair.server}) {
    Region buffers(*side, 12 * kib);
    for (int i = 0; i < 10; ++i) side->ep.receive({buffers.local()});
    CHECK(buffers.free() == DAT_SUCCESS);
  }
  for (Side* side : {&pair.client, &pair.server}) side->ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  for (Side* side : {&pair.client, &pair.server}) {
    CHECK(side->connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
    CHECK(side->ep.free() == DAT_SUCCESS);
    for (Evd* evd : {&side->requests, &side->connections, &side->receives, &side->sends}) {
      CHECK(evd->free() == DAT_SUCCESS);
    }
    CHECK(side->pz.free() == DAT_SUCCESS);
    CHECK(side->ia.close(DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS);
  }
}

TEST_CASE("Open MPI's shutdown, which is in the wrong order, fails cleanly", "[mpi]") {
  Pair pair;
  Side& side = pair.client;
  Region region(side, kib);
  CHECK(side.receives.free() == error(DAT_INVALID_STATE));
  CHECK(side.connections.free() == error(DAT_INVALID_STATE));
  CHECK(side.pz.free() == error(DAT_INVALID_STATE));
  CHECK(side.ia.close(DAT_CLOSE_GRACEFUL_FLAG) == error(DAT_INVALID_STATE));
  CHECK(region.free() == DAT_SUCCESS);
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("a send that has completed is not overtaken by the freeing of its receive's region", "[mpi]") {
  Pair pair;
  const Region message(pair.client, pattern(300));
  for (std::uint64_t round = 0; round < 50; ++round) {
    Region buffer(pair.server, 300);
    pair.server.ep.receive({buffer.local()}, round);
    // The receiver polls, and then stops: as before the barrier at an MPI's end.
    for (int i = 0; i < 500; ++i) expect(!pair.server.receives.dequeue(), "no event");
    pair.client.ep.send({message.local()});
    pair.client.sends.poll();
    must(buffer.free());
    REQUIRE(pair.server.receives.completion() == done(round, 300));
  }
}

}  // namespace
}  // namespace dapl::test
