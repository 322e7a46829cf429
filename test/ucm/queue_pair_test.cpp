// ucm's own queue pair on Soft-RoCE, through the public API.

#include <deque>

#include "common/util/text.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/interop/guest_network.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

UcmAddress ucm_address_of(const Ia& ia) { return ia.address().ucm().value(); }

std::uint64_t counter_of(const Ia& ia, DAT_IA_COUNTERS counter) {
  std::array<DAT_UINT64, DCNT_IA_ALL_COUNTERS> values{};
  must(dat_ib_query_counters(ia, counter, values.data(), 0));
  return values.at(counter);
}

/// Two more devices, with a wire between them, for the rest of the guest's life. Their addresses are
/// link-local, since the kernel would deliver to any other of its own without the wire.
void add_two_ports() {
  configure_guest(
      "ip link add wire1 address 02:00:00:00:00:01 type veth peer wire2 address 02:00:00:00:00:02");
  for (const int end : {1, 2}) {
    configure_guest(text("ip address add fe80::ff:fe00:{0}/64 dev wire{0} nodad", end));
    configure_guest(text("ip link set wire{} up", end));
  }
  for (const int end : {1, 2})
    configure_guest(text("rdma link add rxe_wire{0} type rxe netdev wire{0}", end));
}

TEST_CASE("on RoCE two ports connect by their GIDs, although their QPNs are the same", "[queue_pair]") {
  add_two_ports();
  Side client("ucm-wire1");
  Side server("ucm-wire2");
  const std::uint32_t qpn = ucm_address_of(client.ia).qpn;
  REQUIRE(ucm_address_of(server.ia).to_string() == text("qpn={},gid=fe80::ff:fe00:2", qpn));

  const Psp psp(server.ia, server.requests);
  const Psp decoy(client.ia, client.requests, psp.destination().qualifier);
  client.ep.connect(psp.destination());
  const Request request = server.requests.request();
  CHECK(Address(request.query().remote_ia_address_ptr).ucm() == client.ia.address().ucm());
  request.accept(server.ep);
  client.await_established();
  server.await_established();
  CHECK_NOTHROW(exchange_messages(client, server));
  CHECK_NOTHROW(disconnect(server, client));
  CHECK(client.requests.stays_empty());
}

TEST_CASE("what needs an IP address, or lacks the GID, is refused with its cause", "[queue_pair]") {
  const WithSetting refusals("DAPL_DBG_LEVEL", "0x20");
  Side side;
  const auto check_refused = [](const auto& call, Failure wanted, const std::string& cause) {
    const CapturedStderr captured;
    const DAT_RETURN result = call();
    CHECK(result == wanted);
    CHECK_THAT(captured.lines().at(0), contains(cause));
  };
  const Failure malformed = error(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED);
  const Address only_lid(UcmAddress{.lid = 1, .qpn = ucm_address_of(side.ia).qpn});
  Address ip("198.18.0.1");
  DAT_COMM comm = ipv4_stream;
  DAT_CSP_HANDLE csp = DAT_HANDLE_NULL;

  check_refused([&] { return side.ep.try_connect({only_lid, 1}); }, malformed, "needs a GID");
  check_refused([&] { return side.ep.try_connect({ip, 1}); }, malformed, "takes no IP address");
  check_refused([&] { return side.ep.try_connect({Address("fe80::1"), 1}); }, malformed, "no ucm address");
  check_refused([&] { return side.ep.try_common_connect(ip.with_port(1)); }, error(DAT_MODEL_NOT_SUPPORTED),
                "has no IP address");
  check_refused([&] { return dat_csp_create(side.ia, &comm, ip.get(), side.requests, &csp); },
                error(DAT_COMM_NOT_SUPPORTED), "has no IP address");
  CHECK(side.ep.state() == DAT_EP_STATE_UNCONNECTED);
}

TEST_CASE("stray datagrams of any size are dropped and counted, and the queue pair goes on", "[queue_pair]") {
  const WithSetting shallow("DAPL_UCM_QP_SIZE", "4");  // Each receive is used again.
  DatagramPair pair;
  DAT_IB_ADDR_HANDLE to_cm = pair.to_server;
  to_cm.qpn = ucm_address_of(pair.server.ia).qpn;
  const std::size_t mtu = std::stoul(pair.client.ia.named_attribute("DAT_IB_TRANSPORT_MTU"));
  const Region stray(pair.client, pattern(mtu));

  std::uint64_t sent = 0;
  for (const std::size_t size : std::initializer_list<std::size_t>{1, 147, 148, 216, 217, mtu}) {
    CAPTURE(size);
    must(pair.client.ep.try_send_datagram({stray.local(0, size)}, to_cm));
    pair.client.sends.wait();
    ++sent;
    REQUIRE(eventually([&] { return counter_of(pair.server.ia, DCNT_IA_CM_ERR_UNEXPECTED) == sent; }));
  }
  CHECK_NOTHROW(resolve_ud_peers(pair.client, pair.server));
  CHECK(counter_of(pair.server.ia, DCNT_IA_CM_ERR_RESET) == 0);
}

TEST_CASE("connects that overrun the listener's receive queue are each delivered once", "[queue_pair]") {
  constexpr std::size_t count = 12;
  const WithSetting shallow("DAPL_UCM_QP_SIZE", "4");
  const WithSetting soon("DAPL_UCM_REP_TIME", "50");
  const WithSetting replies_too("DAPL_UCM_RTU_TIME", "50");
  const WithSetting endless("DAPL_UCM_RETRY", "24");
  Child server([](const Channel& parent) {
    Side side;
    const Psp psp(side.ia, side.requests);
    parent.send(psp.destination());
    std::deque<Ep> eps;
    for (std::size_t i = 0; i < count; ++i)
      side.requests.request().accept(eps.emplace_back(side.ia, side.pz, side.dispatchers()));
    for (std::size_t i = 0; i < count; ++i) side.await_established();
    expect(side.requests.stays_empty() && side.connections.stays_empty(), "no further event");
    parent.notify();
    parent.await();
  });
  Side side;
  const auto destination = server.channel().receive<Destination>();
  server.stop();
  std::deque<Ep> eps;
  for (std::size_t i = 0; i < count; ++i)
    eps.emplace_back(side.ia, side.pz, side.dispatchers()).connect(destination);
  // A connect returns while its request may still wait for the send queue, which is as short.
  REQUIRE(eventually([&] { return counter_of(side.ia, DCNT_IA_CM_ERR_REQ_RETRY) >= count; }));
  server.resume();

  for (std::size_t i = 0; i < count; ++i) side.await_established();
  server.channel().await();
  CHECK(side.connections.stays_empty());
  server.channel().notify();
  CHECK(server.succeeds());
}

TEST_CASE("datagrams that find the send queue full wait for their turn", "[queue_pair]") {
  constexpr std::size_t count = 6;
  Child server([](const Channel& parent) {
    Side side;
    const Psp psp(side.ia, side.requests);
    parent.send(psp.destination());
    std::deque<Ep> eps;
    for (std::size_t i = 0; i < count; ++i) {
      side.requests.request().accept(eps.emplace_back(side.ia, side.pz, side.dispatchers()));
      side.await_established();
      parent.notify();
    }
    for (std::size_t i = 0; i < count; ++i) side.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  });
  const WithSetting shallow("DAPL_UCM_QP_SIZE", "2");
  const WithSetting once("DAPL_UCM_DREQ_RETRY", "0");
  Side side;
  const auto destination = server.channel().receive<Destination>();
  std::deque<Ep> eps;
  for (std::size_t i = 0; i < count; ++i) {
    eps.emplace_back(side.ia, side.pz, side.dispatchers()).connect(destination);
    side.await_established();
    server.channel().await();
  }
  CHECK(side.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);  // Which sends all DREQs at once.
  CHECK(server.succeeds());
}

TEST_CASE("a close tells a stopped peer, and does not wait for its answer for ever", "[queue_pair]") {
  PeerProcess peer(kib, [](PeerProcess::Self self) {
    self.parent.notify();
    self.side.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    expect(self.side.connections.stays_empty(), "one disconnect");
  });
  Side side;
  peer.connect(side);
  peer.channel().await();
  peer.stop();
  CHECK(side.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
  peer.resume();
  CHECK(peer.succeeds());
}

}  // namespace
}  // namespace dapl::test
