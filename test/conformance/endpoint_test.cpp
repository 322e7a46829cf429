// Endpoints: attributes, status, queue depths, and the calls that each state refuses.

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

DAT_RETURN try_create(const Side& side, DAT_PZ_HANDLE pz, Ep::Dispatchers evds,
                      const DAT_EP_ATTR& attributes) {
  DAT_EP_HANDLE ep = DAT_HANDLE_NULL;
  const DAT_RETURN result =
      dat_ep_create(side.ia, pz, evds.receives, evds.sends, evds.connections, &attributes, &ep);
  if (result == DAT_SUCCESS) must(dat_ep_free(ep));
  return result;
}

void check_requests_are_refused(Side& side, DAT_RETURN_SUBTYPE state) {
  const Region region(side, 8);
  CHECK(side.ep.try_send({region.local()}) == error(DAT_INVALID_STATE, state));
  CHECK(side.ep.try_write({region.local()}, region.remote()) == error(DAT_INVALID_STATE, state));
  CHECK(side.ep.try_read({region.local()}, region.remote()) == error(DAT_INVALID_STATE, state));
}

TEST_CASE("a new endpoint reports how it was made", "[ep]") {
  const Side side(target().entry, std::nullopt);
  const auto ep = side.ep.query();
  CHECK(ep.ia_handle == side.ia.handle());
  CHECK(ep.ep_state == DAT_EP_STATE_UNCONNECTED);
  CHECK(ep.pz_handle == side.pz.handle());
  CHECK(ep.recv_evd_handle == side.receives.handle());
  CHECK(ep.request_evd_handle == side.sends.handle());
  CHECK(ep.connect_evd_handle == side.connections.handle());
  CHECK(ep.srq_handle == nullptr);
  CHECK(Address(ep.local_ia_address_ptr).numeric() == side.ia.address().numeric());
  CHECK(dat_ep_query(side.ep, DAT_EP_FIELD_ALL, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));

  const DAT_EP_ATTR& defaults = ep.ep_attr;
  CHECK(defaults.service_type == DAT_SERVICE_TYPE_RC);
  CHECK(defaults.max_recv_dtos >= 16);
  CHECK(defaults.max_request_dtos >= 16);
  CHECK(defaults.max_recv_iov >= 4);
  CHECK(defaults.max_request_iov >= 4);
  CHECK(defaults.max_rdma_read_in >= 4);
  CHECK(defaults.max_rdma_read_out >= 4);
  CHECK(defaults.max_message_size >= mib);
  CHECK(defaults.max_rdma_size >= mib);
}

TEST_CASE("each endpoint limit that the IA reports is accepted, and one more is refused", "[ep]") {
  const Side side;
  const auto limits = side.ia.attributes();
  const std::vector<std::pair<DAT_COUNT DAT_EP_ATTR::*, DAT_COUNT>> fields{
      {&DAT_EP_ATTR::max_recv_dtos, limits.max_dto_per_ep},
      {&DAT_EP_ATTR::max_request_dtos, limits.max_dto_per_ep},
      {&DAT_EP_ATTR::max_recv_iov, limits.max_iov_segments_per_dto},
      {&DAT_EP_ATTR::max_request_iov, limits.max_iov_segments_per_dto},
      {&DAT_EP_ATTR::max_rdma_read_in, limits.max_rdma_read_per_ep_in},
      {&DAT_EP_ATTR::max_rdma_read_out, limits.max_rdma_read_per_ep_out}};
  for (const auto& field : fields) {
    const DAT_COUNT limit = field.second;
    CAPTURE(&field - fields.data(), limit);
    auto attributes = ep_attributes();
    attributes.*field.first = limit;
    CHECK(side.new_ep(attributes).query().ep_attr.*field.first == limit);
    for (const DAT_COUNT value : {limit + 1, -1}) {
      attributes.*field.first = value;
      CHECK(try_create(side, side.pz, side.dispatchers(), attributes) ==
            error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG6));
    }
  }
}

TEST_CASE("an endpoint needs a zone and EVDs of the right kind", "[ep]") {
  const Side side;
  const Side foreign;
  const auto create = [&](DAT_PZ_HANDLE pz, Ep::Dispatchers evds) {
    return try_create(side, pz, evds, ep_attributes());
  };
  const auto invalid = [](DAT_RETURN_SUBTYPE role) { return error(DAT_INVALID_HANDLE, role); };
  CHECK(create(side.sends, side.dispatchers()) == invalid(DAT_INVALID_HANDLE_PZ));
  CHECK(create(foreign.pz, side.dispatchers()) == invalid(DAT_INVALID_HANDLE_PZ));
  CHECK(create(side.pz, {side.requests, side.sends, side.connections}) ==
        invalid(DAT_INVALID_HANDLE_EVD_RECV));
  CHECK(create(side.pz, {side.receives, side.pz, side.connections}) ==
        invalid(DAT_INVALID_HANDLE_EVD_REQUEST));
  CHECK(create(side.pz, {side.receives, side.sends, side.sends}) == invalid(DAT_INVALID_HANDLE_EVD_CONN));
  CHECK(create(side.pz, foreign.dispatchers()) == error(DAT_INVALID_HANDLE));
  CHECK(dat_ep_create(side.ia, side.pz, side.receives, side.sends, side.connections, nullptr, nullptr) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG7));

  auto attributes = ep_attributes();
  attributes.recv_completion_flags = DAT_COMPLETION_SUPPRESS_FLAG;
  CHECK(try_create(side, side.pz, side.dispatchers(), attributes) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG6));
}

TEST_CASE("an endpoint without transfer EVDs can be the target of RDMA", "[ep]") {
  Side client;
  Side server;
  auto attributes = ep_attributes(0);
  attributes.max_recv_iov = attributes.max_request_iov = 0;
  Ep passive(server.ia, server.pz, {DAT_HANDLE_NULL, DAT_HANDLE_NULL, server.connections}, attributes);
  connect(client, client.ep, server, passive);

  const Region source(client, pattern(1000));
  const Region sink(server, 1000);
  client.ep.write({source.local()}, sink.remote());
  client.sends.await_successes();
  CHECK(sink.contents() == source.contents());
}

TEST_CASE("the status says whether anything is outstanding", "[ep][rnr]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  CHECK(ep.state() == DAT_EP_STATE_CONNECTED);
  CHECK(ep.status().receives_idle);
  CHECK(ep.status().requests_idle);
  CHECK(dat_ep_get_status(ep, nullptr, nullptr, nullptr) == DAT_SUCCESS);

  ep.receive({});
  CHECK_FALSE(ep.status().receives_idle);
  CHECK(ep.status().requests_idle);
  ep.send({});
  CHECK_FALSE(ep.status().requests_idle);

  pair.server.ep.receive({});
  pair.server.ep.send({});
  pair.client.sends.await_successes();
  pair.client.receives.await_successes();
  CHECK(ep.status().receives_idle);
  CHECK(ep.status().requests_idle);
}

TEST_CASE("each queue takes exactly its depth, and a slot is free once its completion is taken",
          "[ep][rnr]") {
  const DAT_COUNT depth = GENERATE(1, 13);
  Pair pair(target().entry, ep_attributes(depth));
  const Region source(pair.client, 8);
  const Region sink(pair.server, 8);
  REQUIRE(pair.client.ep.query().ep_attr.max_request_dtos == depth);
  REQUIRE(pair.server.ep.query().ep_attr.max_recv_dtos == depth);

  for (DAT_COUNT i = 0; i < depth; ++i) pair.server.ep.receive({});
  CHECK(pair.server.ep.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));
  for (DAT_COUNT i = 0; i < depth; ++i) pair.client.ep.send({});
  for (int round = 0; round < 40; ++round) {
    pair.server.receives.await_successes();
    REQUIRE(pair.server.ep.try_receive({}) == DAT_SUCCESS);
    pair.client.sends.await_successes();
    REQUIRE(pair.client.ep.try_send({}) == DAT_SUCCESS);
  }
  pair.client.sends.await_successes(static_cast<std::size_t>(depth));

  for (DAT_COUNT i = 0; i < depth; ++i) pair.client.ep.send({});  // These sends stall on RNR.
  CHECK(pair.client.ep.try_send({}) == error(DAT_INSUFFICIENT_RESOURCES));
  CHECK(pair.client.ep.try_write({source.local()}, sink.remote()) == error(DAT_INSUFFICIENT_RESOURCES));
  CHECK(pair.client.ep.state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("a post with bad arguments is refused and changes nothing", "[ep]") {
  Pair pair;
  Ep& ep = pair.client.ep;
  const Region local(pair.client, 64);
  const Region remote(pair.server, 64);
  DAT_LMR_TRIPLET segment = local.local();
  const auto bad = [](DAT_RETURN_SUBTYPE argument) { return error(DAT_INVALID_PARAMETER, argument); };
  CHECK(dat_ep_post_send(ep, -1, &segment, {}, {}) == bad(DAT_INVALID_ARG2));
  CHECK(dat_ep_post_recv(ep, -1, &segment, {}, {}) == bad(DAT_INVALID_ARG2));
  CHECK(dat_ep_post_send(ep, 1, nullptr, {}, {}) == bad(DAT_INVALID_ARG3));
  CHECK(dat_ep_post_recv(ep, 1, nullptr, {}, {}) == bad(DAT_INVALID_ARG3));
  CHECK(dat_ep_post_rdma_write(ep, 1, &segment, {}, nullptr, {}) == bad(DAT_INVALID_ARG5));
  CHECK(dat_ep_post_rdma_read(ep, 1, &segment, {}, nullptr, {}) == bad(DAT_INVALID_ARG5));

  const Segments too_many(static_cast<std::size_t>(pair.client.ia.attributes().max_iov_segments_per_dto) + 1,
                          local.local(0, 1));
  CHECK(ep.try_send(too_many) == bad(DAT_INVALID_ARG2));
  CHECK(ep.try_receive(too_many) == bad(DAT_INVALID_ARG2));
  CHECK(ep.try_write(too_many, remote.remote()) == bad(DAT_INVALID_ARG2));
  CHECK(ep.try_read(too_many, remote.remote()) == bad(DAT_INVALID_ARG2));

  CHECK(ep.status().receives_idle);
  CHECK(ep.status().requests_idle);
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("each state refuses the calls that it does not allow, and names itself", "[ep][rnr]") {
  Listening both;
  Ep& ep = both.client.ep;
  const Destination server = both.psp.destination();
  const auto wrong_state = [](DAT_RETURN_SUBTYPE state) { return error(DAT_INVALID_STATE, state); };

  check_requests_are_refused(both.client, DAT_INVALID_STATE_EP_UNCONNECTED);
  CHECK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG) == wrong_state(DAT_INVALID_STATE_EP_UNCONNECTED));

  ep.connect(server);
  CHECK(ep.state() == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
  check_requests_are_refused(both.client, DAT_INVALID_STATE_EP_ACTCONNPENDING);
  CHECK(ep.try_connect(server) == wrong_state(DAT_INVALID_STATE_EP_ACTCONNPENDING));
  CHECK(dat_ep_reset(ep) == wrong_state(DAT_INVALID_STATE_EP_ACTCONNPENDING));

  both.server.requests.request().accept(both.server.ep);
  both.client.await_established();
  CHECK(ep.try_connect(server) == wrong_state(DAT_INVALID_STATE_EP_CONNECTED));
  CHECK(dat_ep_reset(ep) == wrong_state(DAT_INVALID_STATE_EP_CONNECTED));
  CHECK(dat_ep_disconnect(ep, undefined<DAT_CLOSE_FLAGS>()) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));

  ep.send({});  // Stalls on RNR, which delays a graceful disconnect.
  ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  CHECK(ep.state() == DAT_EP_STATE_DISCONNECT_PENDING);
  check_requests_are_refused(both.client, DAT_INVALID_STATE_EP_DISCPENDING);
  CHECK(dat_ep_reset(ep) == wrong_state(DAT_INVALID_STATE_EP_DISCPENDING));

  ep.disconnect();
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(ep.try_connect(server) == wrong_state(DAT_INVALID_STATE_EP_DISCONNECTED));
}

TEST_CASE("resetting an unconnected endpoint keeps its receives", "[ep]") {
  Side client;
  Side server;
  server.ep.receive({}, 7);
  CHECK(dat_ep_reset(server.ep) == DAT_SUCCESS);
  connect(client, server);
  client.ep.send({});
  CHECK(server.receives.completion() == done(7, 0));
}

TEST_CASE("a reset endpoint connects again, in either role, with nothing left over", "[ep][rnr]") {
  Side one;
  Side other;
  for (std::uint64_t round = 0; round < 4; ++round) {
    Side& client = round % 2 == 0 ? one : other;
    Side& server = round % 2 == 0 ? other : one;
    connect(client, server);
    exchange_messages(client, server);

    client.ep.receive({}, round);
    client.ep.send({}, round);
    (round < 2 ? client : server).ep.disconnect();
    for (Side* side : {&client, &server}) {
      REQUIRE(side->connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
      must(dat_ep_reset(side->ep));
      CHECK(side->ep.state() == DAT_EP_STATE_UNCONNECTED);
    }
    // dapltest dequeues the flushed completions only after the reset.
    CHECK(client.receives.completion() == flushed(round));
    CHECK(client.sends.completion() == flushed(round));
  }
}

}  // namespace
}  // namespace dapl::test
