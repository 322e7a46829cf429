// Unreliable datagram endpoints: address resolution, address handle lifetime, and the datagrams themselves.

#include "test/conformance/fixture/datagram.hpp"

#include <deque>

#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

Extended sent(Completion completion) { return {DAT_IB_UD_SEND, completion}; }
Extended received(std::uint64_t cookie, std::size_t payload) {
  return {DAT_IB_UD_RECV, done(cookie, routing_header + payload)};
}

std::size_t mtu_of(const Side& side) { return std::stoul(side.ia.named_attribute("DAT_IB_TRANSPORT_MTU")); }

/// Throws unless a datagram goes from one endpoint to the other intact. The test networks drop no packets.
void deliver(Side& from, Ep& sender, DAT_IB_ADDR_HANDLE address, Side& to, Ep& receiver) {
  const Region message(from, pattern(220));
  const Region inbox(to, routing_header + 220);
  receiver.receive({inbox.local()}, 1);
  must(sender.try_send_datagram({message.local()}, address, 2));
  expect(from.sends.extended() == sent(done(2, 220)), "the datagram to leave");
  const DAT_EVENT arrival = to.receives.wait();
  expect(extended_of(arrival) == received(1, 220) && endpoint_of(arrival) == receiver,
         "the datagram to arrive");
  expect(inbox.contents(routing_header, 220) == message.contents(), "the datagram to be intact");
}

void deliver(Side& from, DAT_IB_ADDR_HANDLE address, Side& to) { deliver(from, from.ep, address, to, to.ep); }

DAT_EVENT await_error(Side& side) {
  const DAT_EVENT event = side.connections.wait_for(as_event(DAT_IB_UD_CONNECTION_ERROR_EVENT));
  expect(extension_data_of(event).type == DAT_IB_UD_CONNECT_ERROR, "the type of an error");
  return event;
}

TEST_CASE("cma has no datagram endpoints", "[cma]") {
  const Side side;
  const DAT_EP_ATTR attributes = datagram_attributes();
  DAT_EP_HANDLE ep = DAT_HANDLE_NULL;
  CHECK(dat_ep_create(side.ia, side.pz, side.receives, side.sends, side.connections, &attributes, &ep) ==
        error(DAT_MODEL_NOT_SUPPORTED));
}

TEST_CASE("an address resolution gives each datagram endpoint the other's address, and connects neither",
          "[datagram]") {
  DatagramSide client;
  DatagramSide server;
  const Psp psp(server.ia, server.requests);
  client.ep.connect(psp.destination(), "from the client");
  const Request request = datagram_request(server.requests);
  CHECK(request.arrival.sp_handle.psp_handle == psp.handle());
  CHECK(request.private_data() == "from the client");
  request.accept(server.ep, "from the server");

  const UdPeerEvent of_server = await_ud_peer(client.connections);
  const UdPeerEvent of_client = await_ud_peer(server.connections);
  CHECK(of_server.type() == DAT_IB_UD_REMOTE_AH);
  CHECK(of_client.type() == DAT_IB_UD_PASSIVE_REMOTE_AH);
  CHECK(of_server.ep() == client.ep.handle());
  CHECK(of_client.ep() == server.ep.handle());
  CHECK(private_data_of(of_server.event) == "from the server");
  CHECK(private_data_of(of_client.event) == "from the client");
  CHECK(of_server.address().qpn != of_client.address().qpn);
  const DAT_IB_ADDR_HANDLE address = of_server.address();
  CHECK(Address(reinterpret_cast<const sockaddr*>(&address.ia_addr)).numeric() ==
        server.ia.address().numeric());

  client.ep.disconnect();
  CHECK(client.connections.stays_empty());
  for (const Side* side : {&client, &server}) CHECK(side->ep.state() == DAT_EP_STATE_UNCONNECTED);
  CHECK_NOTHROW(deliver(client, of_server.address(), server));
  CHECK_NOTHROW(deliver(server, of_client.address(), client));
}

TEST_CASE("a datagram of any size up to the MTU lands behind the GRH", "[datagram]") {
  DatagramPair pair;
  const std::size_t mtu = mtu_of(pair.client);
  const Region message(pair.client, pattern(mtu + 1));
  CHECK(pair.client.ep.try_send_datagram({message.local()}, pair.to_server) == error(DAT_LENGTH_ERROR));
  for (const std::size_t size : {std::size_t{0}, std::size_t{2}, std::size_t{201}, mtu}) {
    CAPTURE(size);
    const Region inbox(pair.server, routing_header + mtu + 8);
    pair.server.ep.receive({inbox.local(0, 7), inbox.local(7, 34), inbox.local(41, mtu + 7)}, size);
    const Segments pieces =
        size == 0 ? Segments{} : Segments{message.local(0, 1), message.local(1, size - 1)};
    must(pair.client.ep.try_send_datagram(pieces, pair.to_server, 1));
    CHECK(pair.client.sends.extended() == sent(done(1, size)));
    CHECK(pair.server.receives.extended() == received(size, size));
    CHECK(inbox.contents(routing_header, size) == message.contents(0, size));
    CHECK(inbox.contents(routing_header + size, mtu + 8 - size) == zeros(mtu + 8 - size));
    CHECK(inbox.margins_untouched());
  }
}

TEST_CASE("a burst of datagrams lands while its target makes no call", "[datagram]") {
  constexpr std::size_t count = 32;
  constexpr std::size_t slot = routing_header + 8;
  DatagramPair pair;
  const Region messages(pair.client, pattern(8 * count));
  const Region inbox(pair.server, slot * count);
  for (std::size_t i = 0; i < count; ++i) pair.server.ep.receive({inbox.local(slot * i, slot)}, i);
  for (std::size_t i = 0; i < count; ++i) {
    must(pair.client.ep.try_send_datagram(
        {messages.local(8 * i, 8)}, pair.to_server, i,
        i + 1 < count ? DAT_COMPLETION_SUPPRESS_FLAG : DAT_COMPLETION_DEFAULT_FLAG));
  }
  CHECK(pair.client.sends.extended() == sent(done(count - 1, 8)));
  CHECK(inbox.sees_arrival_at(slot * count - 1));
  for (std::size_t i = 0; i < count; ++i) {
    REQUIRE(pair.server.receives.extended() == received(i, 8));
    REQUIRE(inbox.contents(slot * i + routing_header, 8) == messages.contents(8 * i, 8));
  }
}

TEST_CASE("one datagram endpoint reaches many, in either role", "[datagram]") {
  DatagramSide centre;
  std::deque<DatagramSide> peers(4);
  std::vector<std::pair<UdPeerEvent, UdPeerEvent>> of_peer_and_centre;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const auto [of_server, of_client] =
        i % 2 == 0 ? resolve_ud_peers(centre, peers[i]) : resolve_ud_peers(peers[i], centre);
    of_peer_and_centre.push_back(i % 2 == 0 ? std::pair(of_server, of_client)
                                            : std::pair(of_client, of_server));
  }
  for (const std::size_t i : {3U, 0U, 2U, 1U}) {
    CHECK_NOTHROW(deliver(centre, of_peer_and_centre[i].first.address(), peers[i]));
    CHECK_NOTHROW(deliver(peers[i], of_peer_and_centre[i].second.address(), centre));
  }
}

TEST_CASE("a datagram endpoint may resolve several addresses at once, even its own", "[datagram]") {
  DatagramSide side;
  const Psp psp(side.ia, side.requests);
  for (int i = 0; i < 3; ++i) side.ep.connect(psp.destination());
  for (int i = 0; i < 3; ++i) datagram_request(side.requests).accept(side.ep);
  for (int i = 0; i < 6; ++i) CHECK_NOTHROW(deliver(side, await_ud_peer(side.connections).address(), side));
}

TEST_CASE("a failed address resolution is reported, and leaves the endpoint usable", "[datagram]") {
  DatagramPair pair;
  DatagramSide& client = pair.client;
  const Psp psp(pair.server.ia, pair.server.requests);
  const Region inbox(client, routing_header);
  client.ep.receive({inbox.local()}, 1);
  SECTION("a reject") {
    client.ep.connect(psp.destination());
    datagram_request(pair.server.requests).reject("not now");
    const UdPeerEvent reject{client.connections.wait_for(as_event(DAT_IB_UD_CONNECTION_REJECT_EVENT))};
    CHECK(reject.type() == DAT_IB_UD_CONNECT_REJECT);
    CHECK(private_data_of(reject.event) == "not now");
    CHECK(reject.free_context() == DAT_SUCCESS);
  }
  SECTION("no listener") {
    const SpareQualifier spare;
    client.ep.connect(spare.at(pair.server.ia));
    CHECK(endpoint_of(await_error(client)) == client.ep.handle());
  }
  SECTION("no answer") {
    client.ep.connect(psp.destination(), "", timeout(quiet_period));
    CHECK(endpoint_of(await_error(client)) == client.ep.handle());
  }
  CHECK(client.ep.state() == DAT_EP_STATE_UNCONNECTED);
  must(pair.server.ep.try_send_datagram({}, pair.to_client));
  CHECK(client.receives.extended() == received(1, 0));
}

TEST_CASE("a datagram endpoint may be freed during an address resolution", "[datagram]") {
  DatagramSide client;
  DatagramSide server;
  const Psp psp(server.ia, server.requests);
  client.ep.connect(psp.destination());
  const Request request = datagram_request(server.requests);
  CHECK(client.ep.free() == DAT_SUCCESS);
  request.accept(server.ep);
  CHECK(endpoint_of(await_error(server)) == server.ep.handle());
}

TEST_CASE("a request takes only an endpoint of its own kind", "[datagram]") {
  Listening both;
  Ep datagram_client = both.client.new_ep(datagram_attributes());
  const Ep datagram_server = both.server.new_ep(datagram_attributes());
  datagram_client.connect(both.psp.destination());
  const Request for_datagrams = datagram_request(both.server.requests);
  both.client.ep.connect(both.psp.destination());
  const Request for_connection = both.server.requests.request();
  CHECK(for_datagrams.try_accept(both.server.ep) == bad_handle(DAT_INVALID_HANDLE_EP));
  CHECK(for_connection.try_accept(datagram_server) == bad_handle(DAT_INVALID_HANDLE_EP));

  for_datagrams.accept(datagram_server);
  const DAT_IB_ADDR_HANDLE address = await_ud_peer(both.client.connections).address();
  for_connection.accept(both.server.ep);
  both.client.await_established();
  CHECK(both.client.ep.try_send_datagram({}, address) == bad_handle(DAT_INVALID_HANDLE_EP));
  CHECK(datagram_client.try_send({}) == bad_handle(DAT_INVALID_HANDLE_EP));
}

TEST_CASE("each event's address handle and context are freed independently", "[datagram]") {
  DatagramPair pair;
  const Psp psp(pair.server.ia, pair.server.requests);
  pair.client.ep.connect(psp.destination());
  datagram_request(pair.server.requests).accept(pair.server.ep, "again");
  const UdPeerEvent first = pair.events.of_server;
  const UdPeerEvent second = await_ud_peer(pair.client.connections);

  must(first.free_address());
  must(second.free_context());
  CHECK(first.free_address() == error(DAT_INVALID_PARAMETER));
  CHECK(second.free_context() == error(DAT_INVALID_PARAMETER));
  CHECK(pair.client.ep.try_send_datagram({}, first.address()) == error(DAT_INVALID_PARAMETER));
  CHECK(private_data_of(second.event) == "again");
  CHECK_NOTHROW(deliver(pair.client, second.address(), pair.server));
  CHECK(first.free_context() == DAT_SUCCESS);
  CHECK(second.free_address() == DAT_SUCCESS);
}

TEST_CASE("an address handle is valid in its zone, for as long as its endpoint lives", "[datagram]") {
  DatagramPair pair;
  DatagramSide& client = pair.client;
  Ep sibling = client.new_ep(datagram_attributes());
  CHECK(sibling.try_send_datagram({}, pair.to_server) == error(DAT_INVALID_STATE));
  const DAT_IB_ADDR_HANDLE own =
      resolve_ud_peers(client, sibling, pair.server, pair.server.ep).of_server.address();
  CHECK_NOTHROW(deliver(client, sibling, pair.to_server, pair.server, pair.server.ep));

  const Pz other_zone(client.ia);
  Ep in_other_zone(client.ia, other_zone, client.dispatchers(), datagram_attributes());
  resolve_ud_peers(client, in_other_zone, pair.server, pair.server.ep);
  CHECK(in_other_zone.try_send_datagram({}, pair.to_server) == error(DAT_INVALID_PARAMETER));
  CHECK(sibling.try_send_datagram({}, pair.to_client) == error(DAT_INVALID_PARAMETER));

  must(client.ep.free());
  CHECK(sibling.try_send_datagram({}, pair.to_server) == error(DAT_INVALID_PARAMETER));
  CHECK_NOTHROW(deliver(client, sibling, own, pair.server, pair.server.ep));
}

TEST_CASE("a datagram that finds no receive, or no endpoint, is dropped", "[datagram]") {
  DatagramPair pair;
  const auto send_and_expect_drop = [&] {
    must(pair.client.ep.try_send_datagram({}, pair.to_server, 1));
    CHECK(pair.client.sends.extended() == sent(done(1, 0)));
    CHECK(pair.server.receives.stays_empty());
  };
  send_and_expect_drop();
  CHECK_NOTHROW(deliver(pair.client, pair.to_server, pair.server));
  must(pair.server.ep.free());
  for (int i = 0; i < 2; ++i) send_and_expect_drop();  // An ICMP error would show in the second.
}

TEST_CASE("a datagram that is too long for its receive fails it", "[datagram]") {
  DatagramPair pair;
  const Region message(pair.client, pattern(100));
  const Region inbox(pair.server, routing_header + 99);
  pair.server.ep.receive({inbox.local()}, 1);
  must(pair.client.ep.try_send_datagram({message.local()}, pair.to_server, 2));
  CHECK(pair.client.sends.extended() == sent(done(2, 100)));
  const Extended failure = pair.server.receives.extended();
  CHECK(failure.type == DAT_IB_UD_RECV);
  CHECK(failed_locally(failure.completion, 1, DAT_DTO_ERR_LOCAL_LENGTH));
  CHECK(inbox.margins_untouched());
}

TEST_CASE("a failed send disconnects a datagram endpoint until it is reset", "[datagram]") {
  DatagramPair pair;
  DatagramSide& client = pair.client;
  const Region message(client, pattern(250));
  client.ep.receive({message.local()}, 1);
  must(client.ep.try_send_datagram({message.local(1, 250)}, pair.to_server, 2));
  CHECK(endpoint_of(await_error(client)) == client.ep.handle());  // Though nobody has dequeued the failure.
  const Extended failure = client.sends.extended();
  CHECK(failure.type == DAT_IB_UD_SEND);
  CHECK(failed_locally(failure.completion, 2, DAT_DTO_ERR_LOCAL_PROTECTION));
  CHECK(client.ep.state() == DAT_EP_STATE_DISCONNECTED);
  CHECK(client.receives.extended() == Extended{DAT_IB_UD_RECV, flushed(1)});

  must(dat_ep_reset(client.ep));
  const UdResolution again = resolve_ud_peers(client, pair.server);
  CHECK_NOTHROW(deliver(client, again.of_server.address(), pair.server));
  CHECK_NOTHROW(deliver(pair.server, again.of_client.address(), client));
}

TEST_CASE("a datagram endpoint that fails while an RSP holds it is disconnected on release", "[datagram]") {
  DatagramPair pair;
  DatagramSide& client = pair.client;
  const Region message(client, pattern(250));
  const SpareQualifier spare;
  Rsp rsp(client.ia, client.requests, spare.value(), client.ep);
  must(client.ep.try_send_datagram({message.local(1, 250)}, pair.to_server, 2));
  CHECK(failed_locally(client.sends.extended().completion, 2, DAT_DTO_ERR_LOCAL_PROTECTION));
  must(rsp.free());
  CHECK(endpoint_of(await_error(client)) == client.ep.handle());
  CHECK(client.ep.state() == DAT_EP_STATE_DISCONNECTED);
}

TEST_CASE("datagram endpoints can share an SRQ", "[datagram][srq]") {
  DatagramSide client;
  Side server;
  Srq srq(server.ia, server.pz);
  const Region message(client, pattern(100));
  for (std::uint64_t cookie = 0; cookie < 2; ++cookie) {
    Ep ep(server.ia, server.pz, server.dispatchers(), srq, datagram_attributes());
    const Region inbox(server, routing_header + 100);
    srq.receive({inbox.local()}, cookie);
    must(client.ep.try_send_datagram({message.local()},
                                     resolve_ud_peers(client, client.ep, server, ep).of_server.address()));
    const DAT_EVENT arrival = server.receives.wait();
    CHECK(extended_of(arrival) == received(cookie, 100));
    CHECK(endpoint_of(arrival) == ep.handle());
    CHECK(inbox.contents(routing_header, 100) == message.contents());
  }
}

}  // namespace
}  // namespace dapl::test
