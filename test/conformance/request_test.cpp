// Other ways for a request to find its endpoint: common service points, provider-made endpoints, hand-off.

#include <array>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

DAT_RETURN try_csp(const Side& side, Address address, DAT_COMM comm = ipv4_stream) {
  DAT_CSP_HANDLE csp = DAT_HANDLE_NULL;
  const DAT_RETURN result = dat_csp_create(side.ia, &comm, address.get(), side.requests, &csp);
  if (result == DAT_SUCCESS) must(dat_csp_free(csp));
  return result;
}

Address address_of(const Side& side, const SpareQualifier& spare) {
  return side.ia.address().with_port(port_of(spare.value()));
}

void accept_and_use(const Request& request, Side& client, Side& server) {
  request.accept(server.ep);
  client.await_established();
  server.await_established();
  exchange_messages(client, server);
}

DAT_RETURN hand_off(const Request& request, DAT_CONN_QUAL to) {
  return dat_cr_handoff(request.arrival.cr_handle, to);
}

bool is_stale(DAT_HANDLE handle) {
  DAT_HANDLE_TYPE type{};
  return dat_get_handle_type(handle, &type) == error(DAT_INVALID_HANDLE);
}

/// Gives a provider-made endpoint the side's zone and EVDs.
DAT_RETURN configure(DAT_EP_HANDLE ep, const Side& side) {
  const DAT_EP_PARAM parameters = side.ep.query();
  return dat_ep_modify(ep,
                       DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
                           DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE,
                       &parameters);
}

/// A client, and a server whose PSP makes the endpoints.
struct ProviderPspFixture {
  Request request() {
    client.ep.connect(psp.destination(), "hello");
    return server.requests.request();
  }

  Side client;
  Side server;
  Psp psp{server.ia, server.requests, DAT_PSP_PROVIDER_FLAG};
};

TEST_CASE("a CSP listens on the port that it is given, or picks one", "[csp]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  const std::uint16_t asked = GENERATE(true, false) ? port_of(spare.value()) : std::uint16_t{0};
  const Address host = GENERATE(true, false) ? server.ia.address() : Address("0.0.0.0");
  CAPTURE(asked, host.numeric());
  const Csp csp(server.ia, server.requests, host.with_port(asked), {AF_INET, SOCK_STREAM, IPPROTO_TCP});
  const DAT_CSP_PARAM parameters = csp.query();
  CHECK(parameters.ia_handle == server.ia.handle());
  CHECK(parameters.evd_handle == server.requests.handle());
  CHECK(parameters.comm->domain == AF_INET);
  CHECK(parameters.comm->type == SOCK_STREAM);
  CHECK(parameters.comm->protocol == IPPROTO_TCP);
  const std::uint16_t port = csp.address().port();
  CHECK((asked == 0 ? port != 0 : port == asked));

  must(client.ep.try_common_connect(server.ia.address().with_port(port), "common"));
  const Request request = server.requests.request();
  CHECK(request.arrival.sp_handle.csp_handle == csp.handle());
  CHECK(request.arrival.conn_qual == port);
  CHECK(request.query().local_ep_handle == nullptr);
  CHECK(carries(request.private_data(), "common"));
  CHECK_NOTHROW(accept_and_use(request, client, server));
  CHECK(client.ep.query().remote_port_qual == port);
}

TEST_CASE("a port and its qualifier name the same listener", "[csp]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  SECTION("a CSP") {
    const Csp csp(server.ia, server.requests, address_of(server, spare));
    CHECK(try_listen(server.ia, server.requests, spare.value()) == of_type(DAT_CONN_QUAL_IN_USE));
    client.ep.connect(spare.at(server.ia));
    CHECK_NOTHROW(accept_and_use(server.requests.request(), client, server));
  }
  SECTION("a PSP") {
    const Psp psp(server.ia, server.requests, spare.value());
    CHECK(try_csp(server, address_of(server, spare)) == error(DAT_PORT_IN_USE));
    must(client.ep.try_common_connect(address_of(server, spare)));
    const Request request = server.requests.request();
    CHECK(request.arrival.conn_qual == spare.value());
    CHECK_NOTHROW(accept_and_use(request, client, server));
  }
}

TEST_CASE("an IA has CSPs and common connects just if it has an IP address", "[ia]") {
  Side side;
  Address address = side.ia.address().with_port(0);
  DAT_COMM comm = ipv4_stream;
  DAT_CSP_HANDLE csp = DAT_HANDLE_NULL;
  DAT_CSP_PARAM parameters{};
  const DAT_RETURN made = dat_csp_create(side.ia, &comm, address.get(), side.requests, &csp);
  const DAT_RETURN queried = dat_csp_query(csp, DAT_CSP_FIELD_ALL, &parameters);
  if (target().is_ucm) {
    CHECK(made == error(DAT_COMM_NOT_SUPPORTED));
    CHECK(queried == error(DAT_INVALID_HANDLE));
    CHECK(side.ep.try_common_connect(address) == error(DAT_MODEL_NOT_SUPPORTED));
  } else {
    CHECK(queried == DAT_SUCCESS);
    CHECK(dat_csp_free(csp) == DAT_SUCCESS);
  }
}

TEST_CASE("a CSP holds its port and its EVD until it is freed", "[csp]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  const Address address = address_of(server, spare);
  Csp csp(server.ia, server.requests, address);
  CHECK(try_csp(server, address) == error(DAT_PORT_IN_USE));
  CHECK(try_csp(client, address) == error(DAT_PORT_IN_USE));
  CHECK(server.requests.free() == bad_state(DAT_INVALID_STATE_EVD_IN_USE));

  must(csp.free());
  must(client.ep.try_common_connect(address));
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK(try_csp(client, address) == DAT_SUCCESS);
  CHECK(server.requests.free() == DAT_SUCCESS);
}

TEST_CASE("a CSP serves only streams, and only at its IA's address", "[csp]") {
  const Side side;
  const Address own = side.ia.address().with_port(0);
  const Address another_interface(target().is_soft ? "127.0.0.2" : "198.18.1.1");
  CHECK(try_csp(side, another_interface) == error(DAT_INVALID_ADDRESS));
  CHECK(try_csp(side, own, {AF_INET6, SOCK_STREAM, 0}) == error(DAT_COMM_NOT_SUPPORTED));
  CHECK(try_csp(side, own, {AF_INET, SOCK_DGRAM, 0}) == error(DAT_COMM_NOT_SUPPORTED));
  CHECK(try_csp(side, own, {AF_INET, SOCK_STREAM, IPPROTO_UDP}) == error(DAT_COMM_NOT_SUPPORTED));
}

TEST_CASE("a common connect can be rejected, time out, and be duplicated", "[csp]") {
  Side client;
  Side server;
  const Csp csp(server.ia, server.requests);
  must(client.ep.try_common_connect(csp.address()));
  server.requests.request().reject("no");
  CHECK(carries(private_data_of(client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED)), "no"));

  must(dat_ep_reset(client.ep));
  must(client.ep.try_common_connect(csp.address()));
  accept_and_use(server.requests.request(), client, server);
  const Ep twin = client.new_ep();
  must(dat_ep_dup_connect(twin, client.ep, DAT_TIMEOUT_INFINITE, 0, nullptr, DAT_QOS_BEST_EFFORT));
  CHECK(server.requests.request().arrival.sp_handle.csp_handle == csp.handle());

  Ep unanswered = client.new_ep();
  must(unanswered.try_common_connect(csp.address(), "", timeout(quiet_period)));
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_TIMED_OUT);
}

TEST_CASE("a provider-made endpoint works once it has a zone and EVDs", "[psp][provider]") {
  ProviderPspFixture both;
  const Request request = both.request();
  Ep made(request.query().local_ep_handle);
  const DAT_EP_PARAM parameters = made.query();
  CHECK(parameters.ia_handle == both.server.ia.handle());
  CHECK(parameters.ep_state == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING);
  CHECK(parameters.pz_handle == nullptr);
  CHECK(parameters.recv_evd_handle == nullptr);
  CHECK(parameters.request_evd_handle == nullptr);
  CHECK(parameters.connect_evd_handle == nullptr);
  CHECK(made.free() == bad_state(DAT_INVALID_STATE_EP_TENTCONNPENDING));
  CHECK(request.try_accept(DAT_HANDLE_NULL) == bad_handle(DAT_INVALID_HANDLE_EVD_CONN));
  CHECK(request.try_accept(both.server.ep) == bad_handle(DAT_INVALID_HANDLE_EP));

  must(configure(made, both.server));
  const Region message(both.client, pattern(1000));
  const Region inbox(both.server, 1000);
  made.receive({inbox.local()}, 1);
  request.accept(GENERATE(true, false) ? made.handle() : DAT_HANDLE_NULL);
  both.client.await_established();
  const DAT_EVENT established = both.server.connections.wait_for(DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(established.event_data.connect_event_data.ep_handle == made.handle());
  both.client.ep.send({message.local()});
  CHECK(both.server.receives.completion() == done(1, 1000));
  CHECK(inbox.contents() == message.contents());

  // After the accept, the consumer owns the endpoint.
  must(both.psp.free());
  made.disconnect();
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK(dat_ep_reset(made) == DAT_SUCCESS);
  CHECK(made.free() == DAT_SUCCESS);
}

TEST_CASE("each request has its own provider-made endpoint, which a reject destroys", "[psp][provider]") {
  ProviderPspFixture both;
  const Request first = both.request();
  Ep other = both.client.new_ep();
  other.connect(both.psp.destination());
  const Request second = both.server.requests.request();
  const std::array made{first.query().local_ep_handle, second.query().local_ep_handle};
  CHECK(made[0] != made[1]);
  must(configure(made[0], both.server));

  first.reject();
  CHECK(is_stale(made[0]));
  CHECK_FALSE(is_stale(made[1]));
  second.reject();
  CHECK(is_stale(made[1]));
  for (int i = 0; i < 2; ++i) CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_PEER_REJECTED);
  must(both.server.ep.free());
  CHECK(both.server.pz.free() == DAT_SUCCESS);
  CHECK(both.server.connections.free() == DAT_SUCCESS);
}

TEST_CASE("an abrupt close destroys a provider-made endpoint with its request", "[psp][provider]") {
  ProviderPspFixture both;
  DAT_EP_HANDLE made = both.request().query().local_ep_handle;
  must(configure(made, both.server));
  CHECK(both.server.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
  CHECK(is_stale(made));
  CHECK(both.client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST_CASE("a request that is handed off arrives anew, with its peer and its data", "[handoff]") {
  Listening both;
  Evd second_queue(both.server.ia, DAT_EVD_CR_FLAG);
  const Psp second(both.server.ia, second_queue);
  const bool to_itself = GENERATE(false, true);
  const Psp& next = to_itself ? both.psp : second;
  both.client.ep.connect(both.psp.destination(), "for whom it may concern");
  const Request original = both.server.requests.request();
  must(hand_off(original, next.destination().qualifier));
  CHECK(original.try_accept(both.server.ep) == bad_handle(DAT_INVALID_HANDLE_CR));
  if (!to_itself) must(both.psp.free());

  const Request passed = (to_itself ? both.server.requests : second_queue).request();
  CHECK(passed.arrival.sp_handle.psp_handle == next.handle());
  CHECK(passed.arrival.conn_qual == next.destination().qualifier);
  CHECK(carries(passed.private_data(), "for whom it may concern"));
  CHECK(Address(passed.query().remote_ia_address_ptr).numeric() == both.client.ia.address().numeric());
  SECTION("and is accepted") { CHECK_NOTHROW(accept_and_use(passed, both.client, both.server)); }
  SECTION("and is rejected") {
    passed.reject("no");
    CHECK(
        carries(private_data_of(both.client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED)), "no"));
  }
}

TEST_CASE("a hand-off exchanges the endpoint of one service point for that of the next", "[handoff]") {
  ProviderPspFixture both;
  Side& server = both.server;
  const SpareQualifier first_qualifier;
  const SpareQualifier last_qualifier;
  const Ep reserved = server.new_ep();
  const Rsp first(server.ia, server.requests, first_qualifier.value(), reserved);
  const Rsp last(server.ia, server.requests, last_qualifier.value(), server.ep);

  Request request = both.request();
  DAT_EP_HANDLE made = request.query().local_ep_handle;
  must(hand_off(request, first_qualifier.value()));
  CHECK(is_stale(made));
  request = server.requests.request();
  CHECK(request.query().local_ep_handle == reserved.handle());
  CHECK(reserved.state() == DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);

  must(hand_off(request, both.psp.destination().qualifier));
  CHECK(reserved.state() == DAT_EP_STATE_UNCONNECTED);
  request = server.requests.request();
  CHECK(Ep(request.query().local_ep_handle).state() == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING);

  CHECK(hand_off(request, first_qualifier.value()) == bad_argument(2));  // The RSP is used up.
  must(hand_off(request, last_qualifier.value()));
  CHECK_NOTHROW(accept_and_use(server.requests.request(), both.client, server));
}

TEST_CASE("a hand-off that fails leaves the request usable", "[handoff]") {
  Listening both;
  const Psp foreign(both.client.ia, both.client.requests);
  Evd full(both.server.ia, DAT_EVD_CR_FLAG | DAT_EVD_SOFTWARE_FLAG, 1);
  for (DAT_COUNT i = 0; i < full.query().evd_qlen; ++i) must(full.try_post());
  const Psp busy(both.server.ia, full);
  both.client.ep.connect(both.psp.destination(), "still here");
  const Request request = both.server.requests.request();

  CHECK(hand_off(request, SpareQualifier().value()) == bad_argument(2));
  CHECK(hand_off(request, foreign.destination().qualifier) == bad_argument(2));
  CHECK(hand_off(request, busy.destination().qualifier) == error(DAT_INSUFFICIENT_RESOURCES));
  CHECK(carries(request.private_data(), "still here"));
  CHECK_NOTHROW(accept_and_use(request, both.client, both.server));
}

}  // namespace
}  // namespace dapl::test
