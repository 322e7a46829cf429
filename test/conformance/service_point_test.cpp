// Public and reserved service points, their qualifiers and their backlog.

#include <deque>

#include "common/util/text.hpp"
#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

constexpr DAT_CONN_QUAL scm_period = 65536;
constexpr DAT_CONN_QUAL cma_period = 32001;
/// Qualifiers above 65535 that are this far apart share a port, on each connection manager.
constexpr DAT_CONN_QUAL alias_distance = scm_period * cma_period;

/// Uses all 64 bits, and on scm has the port of `spare`.
DAT_CONN_QUAL widened(const SpareQualifier& spare) { return spare.value() + 0xfedc'ba98'7654'0000; }

DAT_EVENT_NUMBER outcome_of_connect(Side& client, Destination to) {
  Ep ep = client.new_ep();
  ep.connect(to);
  return client.connections.next();
}

DAT_RETURN try_reserve(const Side& side, DAT_EP_HANDLE ep, DAT_CONN_QUAL qualifier) {
  DAT_RSP_HANDLE rsp = DAT_HANDLE_NULL;
  const DAT_RETURN result = dat_rsp_create(side.ia, qualifier, ep, side.requests, &rsp);
  if (result == DAT_SUCCESS) must(dat_rsp_free(rsp));
  return result;
}

/// A client, and a server whose endpoint is reserved for it.
struct RspFixture {
  Side client;
  Side server;
  SpareQualifier spare;
  Rsp rsp{server.ia, server.requests, spare.value(), server.ep};
  Destination destination = spare.at(server.ia);
};

TEST_CASE("a PSP reports how it was made, and its creation checks arguments", "[psp]") {
  const Side side;
  const Psp psp(side.ia, side.requests);
  DAT_PSP_PARAM parameters{};
  must(dat_psp_query(psp, DAT_PSP_FIELD_ALL, &parameters));
  CHECK(parameters.ia_handle == side.ia.handle());
  CHECK(parameters.conn_qual == psp.destination().qualifier);
  CHECK(parameters.evd_handle == side.requests.handle());
  CHECK(parameters.psp_flags == DAT_PSP_CONSUMER_FLAG);
  CHECK(Psp(side.ia, side.requests).destination().qualifier != parameters.conn_qual);

  const SpareQualifier spare;
  DAT_PSP_HANDLE made = DAT_HANDLE_NULL;
  const auto bad = [](DAT_RETURN_SUBTYPE argument) { return error(DAT_INVALID_PARAMETER, argument); };
  const auto bad_evd = error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CR);
  CHECK(try_listen(side.ia, side.connections, spare.value()) == bad_evd);
  CHECK(try_listen(side.ia, DAT_HANDLE_NULL, spare.value()) == bad_evd);
  CHECK(dat_psp_create(side.ia, spare.value(), side.requests, undefined<DAT_PSP_FLAGS>(), &made) ==
        bad(DAT_INVALID_ARG4));
  CHECK(dat_psp_create(side.ia, spare.value(), side.requests, {}, nullptr) == bad(DAT_INVALID_ARG5));
  CHECK(dat_psp_create_any(side.ia, nullptr, side.requests, {}, &made) == bad(DAT_INVALID_ARG2));
  CHECK(dat_psp_query(psp, DAT_PSP_FIELD_ALL, nullptr) == bad(DAT_INVALID_ARG3));
}

TEST_CASE("a service point whose qualifier the provider picks has a port of DAPL_PORT_RANGE", "[psp]") {
  const SpareQualifier spare;
  const std::uint16_t port = port_of(spare.value());
  const WithSetting range("DAPL_PORT_RANGE", text("{}-{}", port, port));
  Listening both;
  CHECK(both.psp.destination().qualifier == spare.value());
  DAT_CONN_QUAL qualifier = 0;
  DAT_PSP_HANDLE second = DAT_HANDLE_NULL;
  CHECK(dat_psp_create_any(both.client.ia, &qualifier, both.client.requests, {}, &second) ==
        error(DAT_CONN_QUAL_UNAVAILABLE));
  must(both.psp.free());
  if (!target().is_ucm) CHECK(Csp(both.server.ia, both.server.requests).address().port() == port);
}

TEST_CASE("a qualifier is in use until its service point is freed", "[psp]") {
  const Side holder;
  Side other;
  const SpareQualifier spare;
  Psp psp(holder.ia, holder.requests, spare.value());
  CHECK(try_listen(holder.ia, holder.requests, spare.value()) == error(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE));
  CHECK(try_listen(other.ia, other.requests, spare.value()) == bare(DAT_CONN_QUAL_IN_USE));
  CHECK(try_reserve(holder, holder.ep, spare.value()) == of_type(DAT_CONN_QUAL_IN_USE));
  CHECK(try_reserve(other, other.ep, spare.value()) == of_type(DAT_CONN_QUAL_IN_USE));
  CHECK(other.ep.state() == DAT_EP_STATE_UNCONNECTED);

  must(psp.free());
  CHECK(try_listen(other.ia, other.requests, spare.value()) == DAT_SUCCESS);
  CHECK(try_reserve(other, other.ep, spare.value()) == DAT_SUCCESS);
}

TEST_CASE("freeing a PSP refuses new requests, and keeps old ones and connections", "[psp]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  Psp psp(server.ia, server.requests, spare.value());
  client.ep.connect(psp.destination());
  const Request delivered = server.requests.request();
  must(psp.free());

  CHECK(outcome_of_connect(client, psp.destination()) == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  delivered.accept(server.ep);
  client.await_established();
  server.await_established();
  CHECK_NOTHROW(exchange_messages(client, server));
  // On cma the kernel keeps a port for as long as a connection that came through it.
  if (!target().is_cma) CHECK(try_listen(client.ia, client.requests, spare.value()) == DAT_SUCCESS);
  CHECK(try_listen(server.ia, server.requests, spare.value()) == DAT_SUCCESS);
}

TEST_CASE("requests beyond the backlog are refused, and later ones are served", "[psp]") {
  constexpr int excess = 5;
  Side client;
  Side server;
  Evd short_queue(server.ia, DAT_EVD_CR_FLAG, 4);
  const Psp psp(server.ia, short_queue);
  const DAT_COUNT backlog = short_queue.query().evd_qlen;

  std::deque<Ep> eps;
  for (int i = 0; i < backlog + excess; ++i) {
    eps.emplace_back(client.ia, client.pz, client.dispatchers()).connect(psp.destination());
  }
  for (int i = 0; i < excess; ++i) CHECK(client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  for (int i = 0; i < backlog; ++i) {
    short_queue.request().reject();
    CHECK(client.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
  }
  CHECK(short_queue.stays_empty());
  DAT_EVENT overflow{};
  CHECK(dat_evd_dequeue(server.ia.async_evd(), &overflow) == of_type(DAT_QUEUE_EMPTY));

  client.ep.connect(psp.destination());
  short_queue.request().accept(server.ep);
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_CASE("a request arrives under its whole 64-bit qualifier", "[psp][qualifier]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  const Psp psp(server.ia, server.requests, widened(spare));
  // On cma the longer private data leaves no room to send the qualifier.
  for (const std::string& data : {std::string(44, 'a'), std::string(56, 'b')}) {
    client.ep.connect(psp.destination(), data);
    const Request request = server.requests.request();
    CHECK(request.arrival.conn_qual == widened(spare));
    CHECK(carries(request.private_data(), data));
    request.reject();
    CHECK(client.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
    must(dat_ep_reset(client.ep));
  }
}

TEST_CASE("qualifiers that share a port are not mistaken for each other", "[psp][qualifier]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  const Psp psp(server.ia, server.requests, widened(spare));
  const DAT_CONN_QUAL alias = widened(spare) - alias_distance;

  CHECK(try_listen(server.ia, server.requests, alias) == of_type(DAT_CONN_QUAL_IN_USE));
  CHECK(outcome_of_connect(client, {server.ia.address(), alias}) == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK_FALSE(server.requests.dequeue().has_value());
}

TEST_CASE("a qualifier that maps to port 0 is refused", "[psp][qualifier]") {
  const Side side;
  const DAT_CONN_QUAL qualifier = target().is_cma   ? 0
                                  : target().is_ucm ? scm_period
                                                    : scm_period - scm_port_offset;
  CHECK(try_listen(side.ia, side.requests, qualifier) == of_type(DAT_CONN_QUAL_IN_USE));
}

TEST_CASE("an RSP holds its endpoint until it is freed", "[rsp]") {
  RspFixture both;
  Ep& ep = both.server.ep;
  DAT_RSP_PARAM parameters{};
  must(dat_rsp_query(both.rsp, DAT_RSP_FIELD_ALL, &parameters));
  CHECK(parameters.ia_handle == both.server.ia.handle());
  CHECK(parameters.conn_qual == both.spare.value());
  CHECK(parameters.evd_handle == both.server.requests.handle());
  CHECK(parameters.ep_handle == ep.handle());

  const auto reserved = error(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_RESERVED);
  CHECK(ep.state() == DAT_EP_STATE_RESERVED);
  CHECK(ep.try_connect(both.destination) == reserved);
  CHECK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG) == reserved);
  CHECK(ep.free() == reserved);
  CHECK(try_reserve(both.server, ep, SpareQualifier().value()) == reserved);
  CHECK(try_reserve(both.server, both.server.new_ep(), both.spare.value()) == of_type(DAT_CONN_QUAL_IN_USE));
  CHECK(try_reserve(both.server, DAT_HANDLE_NULL, SpareQualifier().value()) ==
        error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP));

  must(both.rsp.free());
  CHECK(ep.state() == DAT_EP_STATE_UNCONNECTED);
  CHECK(outcome_of_connect(both.client, both.destination) == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK_NOTHROW(connect(both.client, both.server));
}

TEST_CASE("an RSP serves one request, with its own endpoint", "[rsp]") {
  RspFixture both;
  Side& server = both.server;
  both.client.ep.connect(both.destination, "first");
  const Request request = server.requests.request();
  CHECK(request.arrival.sp_handle.rsp_handle == both.rsp.handle());
  CHECK(request.query().local_ep_handle == server.ep.handle());
  CHECK(carries(request.private_data(), "first"));
  CHECK(server.ep.state() == DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
  CHECK(server.ep.free() == error(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_PASSCONNPENDING));
  CHECK(outcome_of_connect(both.client, both.destination) == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);

  CHECK(request.try_accept(server.new_ep()) == error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP));
  request.accept(DAT_HANDLE_NULL);
  both.client.await_established();
  server.await_established();
  CHECK(both.rsp.free() == DAT_SUCCESS);
  CHECK_NOTHROW(exchange_messages(both.client, server));
  CHECK(server.ep.free() == DAT_SUCCESS);
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("rejecting an RSP's request gives its endpoint back", "[rsp]") {
  RspFixture both;
  both.client.ep.connect(both.destination);
  both.server.requests.request().reject();
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
  CHECK(both.server.ep.state() == DAT_EP_STATE_UNCONNECTED);

  must(dat_ep_reset(both.client.ep));
  connect(both.client, both.server);
  must(both.rsp.free());
  CHECK_NOTHROW(exchange_messages(both.client, both.server));
}

}  // namespace
}  // namespace dapl::test
