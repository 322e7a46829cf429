// scm's handshake, byte for byte, against a peer written over plain sockets.

#include <cstring>

#include "test/conformance/fixture/inspection.hpp"
#include "test/interop/guest_network.hpp"
#include "test/interop/scm_wire.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using scm::Message;
using scm::Socket;

/// Our endpoint has connected to a plain socket, and its request has been read.
struct RawServer {
  Side client;
  scm::Listener listener;
  Socket socket = accept_from_client();
  Message request = socket.receive_message();

  Socket accept_from_client() {
    client.ep.connect(listener.destination(), "REQUEST");
    return listener.accept();
  }
};

/// A plain socket has connected to our service point, and has sent nothing yet.
struct RawClient {
  Side server;
  Psp psp{server.ia, server.requests};
  Socket socket = Socket::connect_to(psp.destination());

  Message accept_next_request() {
    server.requests.request().accept(server.ep, "REPLY");
    return socket.receive_message();
  }
};

/// What the reference reads from a request or a reply.
void check_describes_sender(const Message& message, const Socket& socket) {
  CHECK(message.get(scm::version) == 9);
  CHECK(message.get(scm::read_depth) == 4);
  CHECK(message.get(scm::qp_number) != 0);
  CHECK(message.get(scm::qp_type) == 2);
  CHECK(std::memcmp(&message.bytes[scm::gid_offset], gid_at("rxe0", 0).data(), sizeof(Gid)) == 0);
  CHECK(message.sender().sin_family == AF_INET);
  CHECK(message.sender().sin_addr.s_addr == socket.peer().sin_addr.s_addr);
  CHECK(message.sender().sin_port == socket.peer().sin_port);
  CHECK(message.bytes.substr(72, 20) == std::string(20, '\0'));  // Its consumers see these in the address.
}

std::string everything_in(const CapturedStderr& captured) {
  std::string all;
  for (const auto& line : captured.lines()) all += line + '\n';
  return all;
}

TEST_CASE("an active end sends a request, an RTU after the reply, and a DREQ", "[scm][verbs]") {
  RawServer peer;
  CHECK(peer.request.get(scm::operation) == scm::request);
  CHECK(peer.request.get(scm::mtu_code) == 5);
  CHECK(peer.request.private_data() == "REQUEST");
  check_describes_sender(peer.request, peer.socket);

  peer.socket.send(Message::of(scm::reply, "REPLY").fill_unused_bytes('\xaa').bytes);
  CHECK(peer.socket.receive() == scm::rtu);
  CHECK(private_data_of(peer.client.connections.wait_for(DAT_CONNECTION_EVENT_ESTABLISHED)) == "REPLY");
  CHECK(peer.client.connections.stays_empty());
  CHECK_FALSE(peer.socket.has_input());  // To the reference, any byte would be a disconnect.

  peer.client.ep.disconnect();
  CHECK(peer.socket.receive() == scm::dreq);
  CHECK(peer.socket.receive().empty());
}

TEST_CASE("a passive end replies with the smaller MTU, whatever is in the unused bytes", "[scm][verbs]") {
  RawClient peer;
  const char junk = GENERATE('\0', '\xaa', '\xff');
  peer.socket.send(Message::of(scm::request).set(scm::mtu_code, 3).fill_unused_bytes(junk).bytes);
  const Message reply = peer.accept_next_request();
  CHECK(reply.get(scm::operation) == scm::reply);
  CHECK(reply.get(scm::mtu_code) == 3);
  CHECK(reply.private_data() == "REPLY");
  check_describes_sender(reply, peer.socket);

  CHECK(peer.server.connections.stays_empty());
  CHECK(peer.server.ep.state() == DAT_EP_STATE_COMPLETION_PENDING);
  peer.socket.send(scm::rtu);
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_CASE("after the handshake, a DREQ, any byte or a close is a disconnect", "[scm][verbs]") {
  const std::string last_bytes = GENERATE(as<std::string>(), scm::dreq, "x", "");
  RawClient peer;
  peer.socket.send(Message::of(scm::request).bytes);
  peer.accept_next_request();
  peer.socket.send(std::string(scm::rtu) + last_bytes);
  if (last_bytes.empty()) peer.socket.close();
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("an accept fails if the RTU does not come", "[scm][verbs]") {
  RawClient peer;
  peer.socket.send(Message::of(scm::request).bytes);
  peer.accept_next_request();
  SECTION("but a close") { peer.socket.close(); }
  SECTION("but other bytes") { peer.socket.send(scm::dreq); }
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

TEST_CASE("a reject is always a message, since the reference retries after a bare close", "[scm][verbs]") {
  RawClient peer;
  peer.socket.send(Message::of(scm::request, "REQUEST").bytes);
  const Request request = peer.server.requests.request();
  SECTION("by the consumer") {
    request.reject("NO");
    const Message reject = peer.socket.receive_message();
    CHECK(reject.get(scm::version) == 9);
    CHECK(reject.get(scm::operation) == scm::consumer_reject);
    CHECK(reject.private_data() == "NO");
  }
  SECTION("by the provider") {
    must(peer.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    CHECK(peer.socket.receive_message().get(scm::operation) == scm::provider_reject);
  }
  CHECK(peer.socket.receive().empty());
}

TEST_CASE("the reference's 150-byte second attempt is understood", "[scm][verbs]") {
  const std::string data = GENERATE(as<std::string>(), "", "REQUEST", std::string(67, 'x') + 'y');
  RawClient peer;
  std::string bytes = Message::of(scm::request, data).bytes;
  bytes.insert(scm::header_size, (data + std::string(2, '\0')).substr(0, 2));
  peer.socket.send(bytes);

  const Request request = peer.server.requests.request();
  CHECK(request.private_data() == data);
  request.accept(peer.server.ep);
  CHECK(peer.socket.receive_message().get(scm::operation) == scm::reply);
  peer.socket.send(scm::rtu);
  CHECK(peer.server.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_CASE("a reject that echoes our own request is understood", "[scm]") {
  RawServer peer;
  Message reject = peer.request;
  SECTION("from the consumer") {
    peer.socket.send(reject.set(scm::operation, scm::consumer_reject).bytes);
    CHECK(private_data_of(peer.client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED)) == "REQUEST");
  }
  SECTION("from the provider") {
    reject.bytes.resize(scm::header_size);
    peer.socket.send(reject.set(scm::operation, scm::provider_reject).set(scm::data_length, 0).bytes);
    CHECK(peer.client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  }
}

TEST_CASE("a connect fails if what answers is no scm peer", "[scm]") {
  RawServer peer;
  Message answer = Message::of(scm::reply);
  SECTION("a close") { peer.socket.close(); }
  SECTION("half a header, then a close") {
    peer.socket.send(answer.bytes.substr(0, 70));
    peer.socket.close();
  }
  SECTION("too much private data") { peer.socket.send(Message::of(scm::reply, std::string(69, 'x')).bytes); }
  SECTION("an unknown operation") { peer.socket.send(answer.set(scm::operation, 77).bytes); }
  SECTION("too old a version") { peer.socket.send(answer.set(scm::version, 5).bytes); }
  CHECK(peer.client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK(peer.client.connections.stays_empty());
}

TEST_CASE("a handshake works when it arrives one byte at a time", "[scm]") {
  Side client;
  Side server;
  // The request names its qualifier, so the relay has the server's port, on another address.
  const scm::Listener relay;
  const Psp psp(server.ia, server.requests, relay.destination().qualifier);
  client.ep.connect(relay.destination(), "REQUEST");
  const Socket near = relay.accept();
  const Socket far = Socket::connect_to(psp.destination());
  // The pause between two tries of eventually() keeps the bytes apart.
  const auto relay_until_event_on = [&](Evd& evd) {
    std::optional<DAT_EVENT> event;
    REQUIRE(eventually([&] {
      if (near.has_input()) far.send(near.receive(1));
      if (far.has_input()) near.send(far.receive(1));
      return (event = evd.dequeue()).has_value();
    }));
    return *event;
  };

  const Request request{relay_until_event_on(server.requests).event_data.cr_arrival_event_data};
  CHECK(request.private_data() == "REQUEST");
  request.accept(server.ep, "REPLY");
  const DAT_EVENT established = relay_until_event_on(client.connections);
  CHECK(established.event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(private_data_of(established) == "REPLY");
  CHECK(relay_until_event_on(server.connections).event_number == DAT_CONNECTION_EVENT_ESTABLISHED);

  server.ep.receive({}, 1);
  client.ep.send({});
  CHECK(completion_of(relay_until_event_on(server.receives)) == done(1, 0));
}

TEST_CASE("foreign clients on the listening port delay no real connection", "[scm]") {
  Listening both;
  std::vector<Socket> foreign_clients;
  const std::string oversize = Message::of(scm::request, std::string(69, 'x')).bytes;
  const std::string unfinished = Message::of(scm::request, "REQUEST").bytes.substr(0, scm::header_size + 3);
  for (const std::string& first_bytes :
       {std::string(), std::string("hi"), std::string("GET / HTTP/1.0\r\n\r\n"), unfinished,
        std::string(300, '\xff'), oversize}) {
    foreign_clients.push_back(Socket::connect_to(both.psp.destination()));
    foreign_clients.back().send(first_bytes);
  }
  Socket::connect_to(both.psp.destination()).close();

  both.client.ep.connect(both.psp.destination(), "real");
  const Request request = both.server.requests.request();
  CHECK(request.private_data() == "real");
  request.accept(both.server.ep);
  both.client.await_established();
  both.server.await_established();
  CHECK_FALSE(foreign_clients.front().has_input());  // The oldest was not dropped to make room.
  CHECK_NOTHROW(exchange_messages(both.client, both.server));
  CHECK(both.server.requests.stays_empty());
}

TEST_CASE("a software end refuses a verbs peer's request and reply, and says why", "[scm][soft]") {
  const CapturedStderr captured;
  SECTION("a request") {
    RawClient peer;
    peer.socket.send(Message::of(scm::request).bytes);
    CHECK(peer.socket.receive_message().get(scm::operation) == scm::provider_reject);
    CHECK(peer.server.requests.stays_empty());
  }
  SECTION("a reply") {
    RawServer peer;
    peer.socket.send(Message::of(scm::reply).bytes);
    CHECK(peer.client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
    CHECK(peer.socket.receive() != scm::rtu);
  }
  CHECK_THAT(everything_in(captured), contains("software"));
}

TEST_CASE("a verbs end and a software end refuse each other, and say why", "[scm][verbs]") {
  const bool soft_listens = GENERATE(true, false);
  const CapturedStderr captured;
  {
    Side client(soft_listens ? "scm" : "soft-d0");
    Side server(soft_listens ? "soft-d0" : "scm");
    const Psp psp(server.ia, server.requests);
    client.ep.connect(psp.destination());
    CHECK(client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
    CHECK(server.requests.stays_empty());
  }
  CHECK_THAT(everything_in(captured), contains("software") && contains("verbs"));
}

}  // namespace
}  // namespace dapl::test
