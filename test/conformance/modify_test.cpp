// Changing an endpoint after it is made, and watching how many receives it holds.

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr DAT_EP_PARAM_MASK all_evds =
    DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE;
constexpr DAT_COUNT no_mark = DAT_WATERMARK_INFINITE;

/// All other fields are zero, which shows if the provider looks beyond the mask.
DAT_RETURN modify(const Ep& ep, DAT_EP_PARAM_MASK mask, auto DAT_EP_ATTR::*field, auto value) {
  DAT_EP_PARAM parameters{};
  parameters.ep_attr.*field = value;
  return dat_ep_modify(ep, mask, &parameters);
}

DAT_RETURN set_receive_depth(const Ep& ep, DAT_COUNT depth) {
  return modify(ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &DAT_EP_ATTR::max_recv_dtos, depth);
}

DAT_RETURN set_zone(const Ep& ep, const Pz& pz) {
  DAT_EP_PARAM parameters{};
  parameters.pz_handle = pz;
  return dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE, &parameters);
}

DAT_RETURN move_all_streams(const Ep& ep, const Evd& evd) {
  DAT_EP_PARAM parameters{};
  parameters.recv_evd_handle = parameters.request_evd_handle = parameters.connect_evd_handle = evd;
  return dat_ep_modify(ep, all_evds, &parameters);
}

DAT_COUNT receives_held(const Ep& ep) {
  DAT_COUNT count = -1;
  DAT_COUNT span = -1;
  must(dat_ep_recv_query(ep, &count, &span));
  expect(span == count, "a span that equals the count");
  return count;
}

TEST_CASE("an endpoint moves to other EVDs with its receives, and releases the old ones", "[modify]") {
  Side client;
  Side server;
  const Region message(client, pattern(1000));
  const Region inbox(server, 1000);
  server.ep.receive({inbox.local(0, 400), inbox.local(400, 600)}, 1);
  server.ep.receive({}, 2);
  Evd all(server.ia, DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG);
  must(move_all_streams(server.ep, all));
  const DAT_EP_PARAM parameters = server.ep.query();
  CHECK(parameters.recv_evd_handle == all.handle());
  CHECK(parameters.request_evd_handle == all.handle());
  CHECK(parameters.connect_evd_handle == all.handle());
  CHECK(all.free() == bad_state(DAT_INVALID_STATE_EVD_IN_USE));
  for (Evd* old : {&server.receives, &server.sends, &server.connections}) {
    CHECK_FALSE(old->dequeue().has_value());
    CHECK(old->free() == DAT_SUCCESS);
  }

  const Psp psp(server.ia, server.requests);
  client.ep.connect(psp.destination());
  server.requests.request().accept(server.ep);
  client.await_established();
  CHECK(all.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  client.ep.send({message.local()});
  CHECK(all.completion() == done(1, 1000));
  CHECK(inbox.contents() == message.contents());
  server.ep.read({inbox.local()}, message.remote(), 3);
  CHECK(all.completion() == done(3, 1000));
  server.ep.disconnect();
  CHECK(all.completion() == flushed(2));
  CHECK(all.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("an endpoint that moves to another zone reaches that zone's memory alone", "[modify]") {
  Side client;
  Side server;
  Pz first(server.ia);
  Ep ep(server.ia, first, server.dispatchers());
  const Region source(client, pattern(300));
  const Region sink(server, 300);
  GuardedMemory left_behind(300);
  Lmr old_region(server.ia, first, left_behind.inside());
  must(set_zone(ep, server.pz));
  CHECK(ep.query().pz_handle == server.pz.handle());

  connect(client, client.ep, server, ep);
  client.ep.write({source.local()}, sink.remote(), 1);
  client.ep.write({source.local()}, old_region.remote(), 2);
  CHECK(client.sends.completion() == done(1, 300));
  CHECK(client.sends.completion() == failed(2, DAT_DTO_ERR_REMOTE_ACCESS));
  CHECK(sink.contents() == source.contents());
  CHECK(left_behind.untouched());
  must(old_region.free());
  CHECK(first.free() == DAT_SUCCESS);
}

TEST_CASE("modified depths and segment counts take effect, and keep what is posted", "[modify]") {
  auto small = ep_attributes(2);
  small.max_recv_iov = small.max_request_iov = 1;
  Side client(target().entry, small);
  Side server(target().entry, small);
  const Region message(client, pattern(300));
  const Region inbox(server, 300);
  server.ep.receive({}, 0);
  server.ep.receive({}, 1);
  constexpr DAT_COUNT depth = 20;
  DAT_EP_PARAM larger{};
  larger.ep_attr = ep_attributes(depth);
  for (const Side* side : {&client, &server}) {
    must(dat_ep_modify(side->ep,
                       DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS | DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS |
                           DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV | DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV,
                       &larger));
  }
  connect(client, server);

  for (std::uint64_t cookie = 2; cookie < depth - 1; ++cookie) server.ep.receive({}, cookie);
  server.ep.receive({inbox.local(0, 100), inbox.local(100, 100), inbox.local(200, 100)}, depth - 1);
  CHECK(server.ep.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));
  for (int i = 0; i < depth - 1; ++i) client.ep.send({});
  client.ep.send({message.local(0, 1), message.local(1, 299)});
  for (std::uint64_t cookie = 0; cookie < depth; ++cookie) {
    REQUIRE(server.receives.completion() == done(cookie, cookie == depth - 1 ? 300 : 0));
  }
  CHECK(inbox.contents() == message.contents());
}

TEST_CASE("a modify sets each attribute in its mask, and no other", "[modify]") {
  const Side side;
  const std::vector<std::pair<DAT_EP_PARAM_MASK, DAT_COUNT DAT_EP_ATTR::*>> counts{
      {DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &DAT_EP_ATTR::max_recv_dtos},
      {DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &DAT_EP_ATTR::max_request_dtos},
      {DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV, &DAT_EP_ATTR::max_recv_iov},
      {DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV, &DAT_EP_ATTR::max_request_iov},
      {DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN, &DAT_EP_ATTR::max_rdma_read_in},
      {DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT, &DAT_EP_ATTR::max_rdma_read_out},
      {DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV, &DAT_EP_ATTR::max_rdma_read_iov},
      {DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV, &DAT_EP_ATTR::max_rdma_write_iov}};
  const DAT_COUNT most_read_segments = side.ia.attributes().max_iov_segments_per_rdma_read;
  DAT_EP_ATTR expected = ep_attributes();
  for (const auto& changed : counts) {
    CAPTURE(changed.first);
    expected.*changed.second = 3;
    expected.max_rdma_read_iov = std::min(expected.max_rdma_read_iov, most_read_segments);
    must(modify(side.ep, changed.first, changed.second, 3));
    const DAT_EP_ATTR actual = side.ep.query().ep_attr;
    for (const auto& count : counts) CHECK(actual.*count.second == expected.*count.second);
  }
  must(modify(side.ep, DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE, &DAT_EP_ATTR::max_message_size, 100U));
  must(modify(side.ep, DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE, &DAT_EP_ATTR::max_rdma_size, 200U));
  CHECK(side.ep.query().ep_attr.max_message_size == 100);
  CHECK(side.ep.query().ep_attr.max_rdma_size == 200);
  CHECK(side.ep.query().pz_handle == side.pz.handle());
}

TEST_CASE("a modify that would lose a posted receive is refused whole", "[modify]") {
  Side client;
  Side server;
  const Region inbox(server, 2);
  for (std::uint64_t cookie = 0; cookie < 3; ++cookie)
    server.ep.receive({inbox.local(0, 1), inbox.local(1, 1)}, cookie);
  CHECK(modify(server.ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV, &DAT_EP_ATTR::max_recv_iov, 1) ==
        error(DAT_INVALID_STATE));
  CHECK(modify(server.ep, DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS, &DAT_EP_ATTR::recv_completion_flags,
               DAT_COMPLETION_SOLICITED_WAIT_FLAG) == error(DAT_INVALID_STATE));
  Evd other(server.ia, DAT_EVD_DTO_FLAG);
  DAT_EP_PARAM parameters{};
  parameters.recv_evd_handle = other;
  parameters.ep_attr.max_recv_dtos = 2;
  CHECK(dat_ep_modify(server.ep, DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS,
                      &parameters) == error(DAT_INVALID_STATE));
  CHECK(other.free() == DAT_SUCCESS);
  CHECK(server.ep.query().ep_attr.max_recv_dtos == default_depth);

  must(set_receive_depth(server.ep, 3));
  CHECK(server.ep.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES));
  connect(client, server);
  for (std::uint64_t cookie = 0; cookie < 3; ++cookie) {
    client.ep.send({});
    CHECK(server.receives.completion() == done(cookie, 0));
  }
}

TEST_CASE("an endpoint can be modified until it is accepted, and again after a reset", "[modify]") {
  Side client;
  Side server;
  const Pz other_zone(server.ia);
  const SpareQualifier spare;
  Rsp rsp(server.ia, server.requests, spare.value(), server.ep);
  CHECK(set_receive_depth(server.ep, 5) == DAT_SUCCESS);
  CHECK(set_zone(server.ep, other_zone) == bad_state(DAT_INVALID_STATE_EP_RESERVED));
  client.ep.connect(spare.at(server.ia));
  const Request request = server.requests.request();
  CHECK(set_receive_depth(server.ep, 6) == DAT_SUCCESS);
  CHECK(set_zone(server.ep, other_zone) == bad_state(DAT_INVALID_STATE_EP_PASSCONNPENDING));
  request.accept(DAT_HANDLE_NULL);
  client.await_established();
  server.await_established();
  CHECK(set_receive_depth(server.ep, 7) == bad_state(DAT_INVALID_STATE_EP_CONNECTED));
  CHECK_NOTHROW(exchange_messages(client, server));

  server.ep.receive({}, 1);
  disconnect(client, server);
  must(dat_ep_reset(server.ep));
  CHECK(set_receive_depth(server.ep, 8) == DAT_SUCCESS);
  CHECK(server.receives.completion() == flushed(1));
  reconnect(client, server);
  CHECK_NOTHROW(exchange_messages(client, server));
  CHECK(server.ep.query().ep_attr.max_recv_dtos == 8);
}

TEST_CASE("the receive query counts what is posted and not complete", "[watermark]") {
  Pair pair;
  Ep& ep = pair.server.ep;
  CHECK(receives_held(ep) == 0);
  for (int i = 0; i < 3; ++i) ep.receive({});
  CHECK(receives_held(ep) == 3);
  CHECK(dat_ep_recv_query(ep, nullptr, nullptr) == DAT_SUCCESS);

  pair.client.ep.send({});
  CHECK(eventually([&] { return receives_held(ep) == 2; }));  // Though nobody has dequeued it.
  pair.server.receives.await_successes();
  CHECK(receives_held(ep) == 2);
  ep.disconnect();
  CHECK(receives_held(ep) == 0);
}

TEST_CASE("a soft watermark gives one event for each setting", "[watermark]") {
  Pair pair;
  Ep& ep = pair.server.ep;
  Evd& async_events = pair.server.async_events;
  must(dat_ep_set_watermark(ep, 2, no_mark));
  CHECK(ep.query().ep_attr.srq_soft_hw == 2);
  for (int i = 0; i < 2; ++i) ep.receive({});
  CHECK(async_events.stays_empty());
  ep.receive({});
  CHECK(async_events.async_event() == soft_watermark(ep));
  ep.receive({});
  CHECK(async_events.stays_empty());

  must(dat_ep_set_watermark(ep, 3, no_mark));
  CHECK(async_events.async_event() == soft_watermark(ep));
  must(dat_ep_set_watermark(ep, 4, no_mark));
  must(dat_ep_set_watermark(ep, no_mark, no_mark));
  ep.receive({});
  CHECK(async_events.stays_empty());
  CHECK(ep.state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("the soft watermark among the attributes counts in a modify, not at creation", "[watermark]") {
  auto attributes = ep_attributes();
  attributes.srq_soft_hw = 1;  // Clients leave it uninitialised.
  Side side(target().entry, attributes);
  for (int i = 0; i < 2; ++i) side.ep.receive({});
  DAT_EP_PARAM queried = side.ep.query();
  CHECK(queried.ep_attr.srq_soft_hw == no_mark);
  queried.ep_attr.max_request_dtos = 7;
  must(dat_ep_modify(side.ep, DAT_EP_FIELD_EP_ATTR_ALL, &queried));
  side.ep.receive({});
  CHECK(side.async_events.stays_empty());

  must(modify(side.ep, DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW, &DAT_EP_ATTR::srq_soft_hw, 3));
  side.ep.receive({});
  CHECK(side.async_events.async_event() == soft_watermark(side.ep));
}

TEST_CASE("receives that have completed do not count against a watermark", "[watermark]") {
  Pair pair;
  must(dat_ep_set_watermark(pair.server.ep, 1, 1));
  for (int round = 0; round < 3; ++round) {
    pair.server.ep.receive({});
    pair.client.ep.send({});
    REQUIRE(eventually([&] { return receives_held(pair.server.ep) == 0; }));
  }
  CHECK(pair.server.async_events.stays_empty());
  CHECK(pair.server.ep.state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("holding more than the hard watermark breaks the connection", "[watermark]") {
  Side client;
  Side server;
  const auto post_three = [&] {
    for (std::uint64_t cookie = 0; cookie < 3; ++cookie) server.ep.receive({}, cookie);
  };
  SECTION("by a post") {
    connect(client, server);
    must(dat_ep_set_watermark(server.ep, no_mark, 2));
    post_three();
  }
  SECTION("by the setting") {
    connect(client, server);
    post_three();
    must(dat_ep_set_watermark(server.ep, no_mark, 3));
    CHECK(server.connections.stays_empty());
    must(dat_ep_set_watermark(server.ep, no_mark, 2));
  }
  SECTION("by connecting") {
    must(dat_ep_set_watermark(server.ep, no_mark, 2));
    post_three();
    CHECK(server.ep.state() == DAT_EP_STATE_UNCONNECTED);
    connect(client, server);
  }
  CHECK_NOTHROW(await_break(server, client));
  for (std::uint64_t cookie = 0; cookie < 3; ++cookie) CHECK(server.receives.completion() == flushed(cookie));
}

}  // namespace
}  // namespace dapl::test
