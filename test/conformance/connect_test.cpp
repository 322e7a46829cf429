// Setting up connections: accept, reject, refusal, time-out and private data.

#include <deque>

#include "common/util/text.hpp"
#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// Private data in which every byte differs, and one is zero.
std::string data_of_size(std::size_t size, char first) {
  std::string data(size, '\0');
  for (std::size_t i = 0; i < size; ++i) data[i] = i == 2 ? '\0' : first++;
  return data;
}

std::size_t private_data_limit(const Side& side) {
  return static_cast<std::size_t>(side.ia.provider_attributes().max_private_data_size);
}

std::size_t accept_limit(const Side& side) { return target().is_cma ? 160 : private_data_limit(side); }
std::size_t reject_limit(const Side& side) { return target().is_cma ? 144 : private_data_limit(side); }

/// A failed connect gives one event, flushes the receive with cookie 1, and leaves the endpoint reusable.
void check_connect_failed(Side& client, DAT_EVENT_NUMBER outcome) {
  const DAT_EVENT event = client.connections.wait();
  CHECK(event.event_number == outcome);
  CHECK(event.event_data.connect_event_data.ep_handle == client.ep.handle());
  CHECK(client.ep.state() == DAT_EP_STATE_DISCONNECTED);
  CHECK(client.receives.completion() == flushed(1));
  CHECK(client.connections.stays_empty());

  must(dat_ep_reset(client.ep));
  Side server;
  connect(client, server);
  exchange_messages(client, server);
}

TEST_CASE("a request and its accept report each side's address and qualifier", "[connect]") {
  Listening both;
  const std::string address = both.server.ia.address().numeric();
  const DAT_CONN_QUAL qualifier = both.psp.destination().qualifier;
  both.client.ep.connect(both.psp.destination(), "hello");

  const Request request = both.server.requests.request();
  CHECK(request.arrival.sp_handle.psp_handle == both.psp.handle());
  CHECK(request.arrival.conn_qual == qualifier);
  CHECK(request.arrival.truncate_flag == DAT_FALSE);
  CHECK(Address(request.arrival.local_ia_address_ptr).numeric() == address);
  CHECK(Address(request.query().remote_ia_address_ptr).numeric() == address);
  CHECK(request.query().local_ep_handle == nullptr);
  DAT_HANDLE_TYPE type{};
  must(dat_get_handle_type(request.arrival.cr_handle, &type));
  CHECK(type == DAT_HANDLE_TYPE_CR);
  CHECK(dat_cr_query(request.arrival.cr_handle, DAT_CR_FIELD_ALL, nullptr) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));

  request.accept(both.server.ep);
  CHECK(request.try_reject() == error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_CR));
  for (Side* side : {&both.client, &both.server}) {
    const DAT_EVENT event = side->connections.wait_for(DAT_CONNECTION_EVENT_ESTABLISHED);
    CHECK(event.event_data.connect_event_data.ep_handle == side->ep.handle());
    if (side == &both.server) CHECK(event.event_data.connect_event_data.private_data_size == 0);
    CHECK(side->ep.query().ep_state == DAT_EP_STATE_CONNECTED);
    CHECK(Address(side->ep.query().remote_ia_address_ptr).numeric() == address);
  }
  CHECK(both.client.ep.query().remote_port_qual == qualifier);
  CHECK(both.server.ep.query().local_port_qual == qualifier);
}

TEST_CASE("private data crosses whole in a request and an accept", "[connect]") {
  Listening both;
  const std::size_t limit = private_data_limit(both.client);
  const std::vector<std::pair<std::size_t, std::size_t>> sizes{
      {0, 0}, {1, limit}, {limit, 1}, {44, 0}, {45, accept_limit(both.server)}};
  for (const auto& size : sizes) {
    const std::string request_data = data_of_size(size.first, 'a');
    const std::string reply_data = data_of_size(size.second, '\x80');
    CAPTURE(request_data.size(), reply_data.size());
    Ep active = both.client.new_ep();
    const Ep passive = both.server.new_ep();
    active.connect(both.psp.destination(), request_data);
    const Request request = both.server.requests.request();
    CHECK(carries(request.private_data(), request_data));
    request.accept(passive, reply_data);

    const DAT_EVENT established = both.client.connections.wait_for(DAT_CONNECTION_EVENT_ESTABLISHED);
    both.server.await_established();
    active.disconnect();
    both.client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    both.server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    CHECK(carries(private_data_of(established), reply_data));  // Valid until the EP is reset or freed.
  }
}

TEST_CASE("a rejection carries private data and consumes the request", "[connect]") {
  Listening both;
  for (const std::size_t size : {std::size_t{0}, std::size_t{5}, reject_limit(both.server)}) {
    const std::string reason = data_of_size(size, '\x80');
    both.client.ep.connect(both.psp.destination(), data_of_size(40, 'a'));
    const Request request = both.server.requests.request();
    request.reject(reason);
    CHECK(request.try_accept(both.server.ep) == error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_CR));
    const DAT_EVENT event = both.client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED);
    CHECK(carries(private_data_of(event), reason));
    must(dat_ep_reset(both.client.ep));
  }
  both.client.ep.receive({}, 1);
  both.client.ep.connect(both.psp.destination());
  both.server.requests.request().reject();
  check_connect_failed(both.client, DAT_CONNECTION_EVENT_PEER_REJECTED);
  CHECK_FALSE(both.server.connections.dequeue().has_value());
}

TEST_CASE("a connect with bad arguments is refused and changes nothing", "[connect]") {
  Listening both;
  Ep& ep = both.client.ep;
  Destination to = both.psp.destination();
  const auto connect_with = [&](sockaddr* address, DAT_COUNT data_size, DAT_QOS qos) {
    return dat_ep_connect(ep, address, to.qualifier, DAT_TIMEOUT_INFINITE, data_size, nullptr, qos,
                          DAT_CONNECT_DEFAULT_FLAG);
  };
  const auto bad = [](DAT_RETURN_SUBTYPE argument) { return error(DAT_INVALID_PARAMETER, argument); };
  sockaddr not_ip{AF_UNIX, {}};
  CHECK(connect_with(nullptr, 0, DAT_QOS_BEST_EFFORT) == bad(DAT_INVALID_ARG2));
  CHECK(connect_with(&not_ip, 0, DAT_QOS_BEST_EFFORT) == error(DAT_INVALID_ADDRESS));
  CHECK(ep.try_connect(to, "", 0) == bad(DAT_INVALID_ARG4));
  CHECK(connect_with(to.address.get(), -1, DAT_QOS_BEST_EFFORT) == bad(DAT_INVALID_ARG5));
  CHECK(ep.try_connect(to, std::string(private_data_limit(both.client) + 1, 'x')) == bad(DAT_INVALID_ARG5));
  CHECK(connect_with(to.address.get(), 4, DAT_QOS_BEST_EFFORT) == bad(DAT_INVALID_ARG6));
  CHECK(connect_with(to.address.get(), 0, DAT_QOS_PREMIUM) == error(DAT_MODEL_NOT_SUPPORTED));

  Ep without_evd(both.client.ia, both.client.pz, {both.client.receives, both.client.sends, DAT_HANDLE_NULL});
  CHECK(without_evd.try_connect(to) == error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN));

  CHECK(ep.state() == DAT_EP_STATE_UNCONNECTED);
  CHECK(both.server.requests.stays_empty());
  CHECK_NOTHROW(connect(both.client, both.server));
}

TEST_CASE("a failed accept or reject leaves the request and the endpoint as they were", "[connect]") {
  Listening both;
  Side& server = both.server;
  both.client.ep.connect(both.psp.destination());
  const Request request = server.requests.request();

  const auto bad_ep = error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);
  CHECK(request.try_accept(DAT_HANDLE_NULL) == bad_ep);
  CHECK(request.try_accept(server.pz) == bad_ep);
  CHECK(request.try_accept(server.ep, std::string(accept_limit(server) + 1, 'x')) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
  CHECK(dat_cr_accept(request.arrival.cr_handle, server.ep, 4, nullptr) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG4));
  CHECK(request.try_reject(std::string(reject_limit(server) + 1, 'x')) ==
        error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2));
  CHECK(server.ep.state() == DAT_EP_STATE_UNCONNECTED);

  request.accept(server.ep);
  both.client.await_established();
  server.await_established();
  CHECK_NOTHROW(exchange_messages(both.client, server));
}

TEST_CASE("a connect to a qualifier where nobody listens is refused", "[connect]") {
  Side client;
  const SpareQualifier spare;
  client.ep.receive({}, 1);
  client.ep.connect(spare.at(client.ia));
  check_connect_failed(client, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST_CASE("a client may connect a moment before its peer listens", "[connect][soft]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  client.ep.connect(spare.at(server.ia));
  CHECK(client.connections.try_wait(timeout(Duration(5))) == of_type(DAT_TIMEOUT_EXPIRED));
  const Psp psp(server.ia, server.requests, spare.value());
  server.requests.request().accept(server.ep);
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_CASE("a connect that is never answered times out, and no sooner than asked", "[connect]") {
  constexpr Duration limit{150};
  Listening both;
  both.client.ep.receive({}, 1);
  const auto start = Clock::now();
  both.client.ep.connect(both.psp.destination(), "", timeout(limit));
  CHECK(eventually([&] { return both.client.ep.state() == DAT_EP_STATE_DISCONNECTED; }));
  CHECK(Clock::now() - start >= limit);
  check_connect_failed(both.client, DAT_CONNECTION_EVENT_TIMED_OUT);
}

TEST_CASE("a connect's time-out does not affect the established connection", "[connect][soft]") {
  constexpr Duration limit{1000};
  Listening both;
  both.client.ep.connect(both.psp.destination(), "", timeout(limit));
  both.server.requests.request().accept(both.server.ep);
  both.client.await_established();
  both.server.await_established();
  CHECK(both.client.connections.try_wait(timeout(limit + quiet_period)) == of_type(DAT_TIMEOUT_EXPIRED));
  CHECK_NOTHROW(exchange_messages(both.client, both.server));
}

TEST_CASE("a disconnect aborts a connect, and the late accept then fails", "[connect]") {
  const auto how = GENERATE(DAT_CLOSE_ABRUPT_FLAG, DAT_CLOSE_GRACEFUL_FLAG);
  Listening both;
  both.client.ep.receive({}, 1);
  both.client.ep.connect(both.psp.destination());
  const Request request = both.server.requests.request();
  both.client.ep.disconnect(how);
  check_connect_failed(both.client, DAT_CONNECTION_EVENT_DISCONNECTED);

  both.server.ep.receive({}, 1);
  request.accept(both.server.ep);
  check_connect_failed(both.server, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

TEST_CASE("a request that its IA's close leaves unanswered is refused", "[connect]") {
  Listening both;
  both.client.ep.receive({}, 1);
  both.client.ep.connect(both.psp.destination());
  both.server.requests.request();
  must(both.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
  check_connect_failed(both.client, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST_CASE("a duplicate connect reaches the same service point as the original", "[connect]") {
  Listening both;
  const Ep duplicate = both.client.new_ep();
  std::string data = "again";
  const auto dup_connect = [&] {
    return dat_ep_dup_connect(duplicate, both.client.ep, DAT_TIMEOUT_INFINITE, 5, data.data(),
                              DAT_QOS_BEST_EFFORT);
  };
  CHECK(dup_connect() == error(DAT_INVALID_STATE));

  both.client.ep.connect(both.psp.destination());
  both.server.requests.request().accept(both.server.ep);
  both.client.await_established();
  must(dup_connect());
  const Request request = both.server.requests.request();
  CHECK(carries(request.private_data(), data));
  const Ep second = both.server.new_ep();
  request.accept(second);
  both.client.await_established();
  CHECK(duplicate.state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("an IA connects to itself", "[connect]") {
  Side side;
  Ep other = side.new_ep();
  connect(side, side.ep, side, other);
  const Region source(side, pattern(100 * kib));
  const Region sink(side, 100 * kib);
  other.receive({sink.local()});
  side.ep.send({source.local()});
  side.receives.await_successes();
  CHECK(sink.contents() == source.contents());
}

TEST_CASE("many connects at once each reach their own endpoint", "[connect]") {
  const std::uint64_t count = target().is_soft ? 200 : 16;
  Listening both;
  std::deque<Ep> active;
  std::deque<Ep> passive;
  for (std::uint64_t i = 0; i < count; ++i) {
    active.emplace_back(both.client.ia, both.client.pz, both.client.dispatchers());
    active.back().connect(both.psp.destination(), text("{} ", i));
  }
  for (std::uint64_t i = 0; i < count; ++i) {
    const Request request = both.server.requests.request();
    passive.emplace_back(both.server.ia, both.server.pz, both.server.dispatchers());
    passive.back().receive({}, std::stoul(request.private_data()));
    request.accept(passive.back());
  }
  for (std::uint64_t i = 0; i < count; ++i) both.client.await_established();

  for (std::uint64_t i = 0; i < count; ++i) {
    active[i].send({});
    REQUIRE(both.server.receives.completion() == done(i, 0));
  }
}

}  // namespace
}  // namespace dapl::test
