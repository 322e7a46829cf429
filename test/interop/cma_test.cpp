// cma and the machine's network: device strings, unreachable peers, and devices that change.

#include <cstdlib>
#include <deque>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/interop/guest_network.hpp"
#include "test/support/catch.hpp"
#include "test/support/process.hpp"

namespace dapl::test {
namespace {

bool succeeds_in_child(const std::function<void()>& body) {
  return Child([&](const Channel&) { body(); }).succeeds();
}

/// Throws unless `entry` opens on `address` and carries a connection there.
void expect_works_at(const std::string& entry, const std::string& address) {
  Pair pair(entry);
  const std::string actual = pair.client.ia.address().numeric();
  expect(actual == address, text("{} to have the address {}, not {}", entry, address, actual));
  expect(Address(pair.server.ep.query().remote_ia_address_ptr).numeric() == address, "the peer's address");
  exchange_messages(pair.client, pair.server);
}

/// A second try shows that the first left nothing behind.
std::string cause_of_failed_open(const std::string& entry, std::size_t lines_each = 0) {
  CAPTURE(entry);
  const CapturedStderr captured;
  CHECK(try_open(entry) == error(DAT_INVALID_ADDRESS));
  const auto descriptors = described_descriptors();
  CHECK(try_open(entry) == error(DAT_INVALID_ADDRESS));
  CHECK(described_descriptors() == descriptors);
  CHECK(captured.lines().size() == 2 * lines_each);
  return last_failure();
}

/// Throws unless a connect fails, at once or by an event, as one to an unreachable peer.
void expect_unreachable(Side& client, const Destination& to) {
  client.ep.receive({}, 1);
  const DAT_RETURN result = client.ep.try_connect(to);
  if (result == error(DAT_INVALID_ADDRESS)) return;
  must(result);
  client.connections.wait_for(DAT_CONNECTION_EVENT_UNREACHABLE);
  expect(client.receives.completion() == flushed(1), "the receive to be flushed");
  must(dat_ep_reset(client.ep));
}

TEST_CASE("cma takes an interface, an IPv4 address, a subnet, a host name or a list", "[cma]") {
  add_guest_host_name("198.18.0.1", "node-ib");
  for (const char* entry : {"cma", "cma-address", "cma-no-port", "cma-host", "cma-subnet", "cma-list"}) {
    CHECK_NOTHROW(expect_works_at(entry, "198.18.0.1"));
  }
  CHECK(Ia("cma-list").named_attribute("DAPL_IA_ADDRESS_REASON") ==
        "the device string names the host node-ib");
  CHECK(try_open("cma-blanks") == error(DAT_INVALID_PARAMETER));
}

TEST_CASE("cma takes IPv6 in each of those forms", "[cma]") {
  const ExtraDevice device;
  ExtraDevice::add_address("2001:db8::1");
  add_guest_host_name("2001:db8::1", "node-ib6");
  CHECK(succeeds_in_child([] {
    for (const char* entry : {"cma-extra", "cma-extra-ipv6", "cma-extra-host"}) {
      expect_works_at(entry, "2001:db8::1");
    }
  }));
}

TEST_CASE("cma says whether an interface is absent, has no address, or has no RDMA device", "[cma]") {
  CHECK_THAT(cause_of_failed_open("cma-absent"), contains("ib7") && contains("interface"));
  CHECK_THAT(cause_of_failed_open("cma-foreign"), contains("192.0.2.77"));
  CHECK_THAT(cause_of_failed_open("cma-loopback"), contains("RDMA device"));
  CHECK_THAT(cause_of_failed_open("cma-verbs", 1), contains("rxe0") && contains("scm") && contains("d0"));

  const ExtraInterface interface;
  configure_guest("ip address flush dev extra");
  CHECK_THAT(cause_of_failed_open("cma-extra"), contains("extra") && matches(".*no .*address.*"));
  configure_guest("ip address add 198.18.5.1/24 dev extra");
  CHECK_THAT(cause_of_failed_open("cma-extra"), contains("RDMA device"));

  CHECK_NOTHROW(expect_works_at("cma", "198.18.0.1"));
}

TEST_CASE("an address of the other family is unreachable", "[cma]") {
  Side client;
  Side server;
  CHECK_NOTHROW(expect_unreachable(client, {Address("2001:db8::99"), 5000}));
  CHECK_NOTHROW(connect(client, server));
}

TEST_CASE("an address that does not answer ARP is unreachable after the set number of tries", "[cma]") {
  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  configure_guest("ip link set extra arp on");
  CHECK(succeeds_in_child([] {
    setenv("DAPL_CM_ARP_TIMEOUT_MS", "200", 1);
    setenv("DAPL_CM_ARP_RETRY_COUNT", "3", 1);
    Side client("cma-extra");
    const auto start = Clock::now();
    expect_unreachable(client, {Address("198.18.5.99"), 5000});
    expect(Clock::now() - start > Duration(500), "all three tries to be made");
  }));
}

TEST_CASE("a connect to a host that is silent times out", "[cma]") {
  Side client;
  client.ep.connect({Address("198.18.0.99"), 5000}, "", timeout(Duration(300)));
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_TIMED_OUT);
  CHECK(client.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
}

TEST_CASE("removing a device breaks its connections, and spares another device's", "[cma]") {
  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  Child user([](const Channel& parent) {
    Pair unaffected("cma");
    Pair pair("cma-extra");
    const Psp psp(pair.server.ia, pair.server.requests);
    pair.client.ep.receive({}, 1);
    pair.server.ep.receive({}, 1);
    // Their sends wait for a receive, and a device that has gone will never flush them.
    constexpr std::size_t busy_count = 8;
    Side busy("cma-extra");
    Side no_receives("cma-extra");
    std::deque<Ep> endpoints;
    for (std::size_t count = 0; count < busy_count; ++count) {
      Ep& sender = endpoints.emplace_back(busy.ia, busy.pz, busy.dispatchers());
      connect(busy, sender, no_receives,
              endpoints.emplace_back(no_receives.ia, no_receives.pz, no_receives.dispatchers()));
      sender.send({});
    }
    const CapturedStderr log;
    parent.notify();

    bool broken = false;
    for (Side* side : {&pair.client, &pair.server}) {
      // The end that goes second may get the first one's DREQ before the device removal event.
      const DAT_EVENT_NUMBER event = side->connections.next();
      broken = broken || event == DAT_CONNECTION_EVENT_BROKEN;
      expect(side->ep.state() == DAT_EP_STATE_DISCONNECTED, "the endpoint to be disconnected");
      expect(side->receives.completion() == flushed(1), "the receive to be flushed");
      expect(side->connections.stays_empty(), "one connection event");
    }
    expect(broken, "a broken connection");
    for (std::size_t count = 0; count < busy_count; ++count) {
      busy.connections.wait();
      expect(busy.sends.completion().status != DAT_DTO_SUCCESS, "the send to fail");
    }
    for (const std::string& line : log.lines())
      expect(line.find("has not flushed") == std::string::npos, "no wait for the device that has gone");
    must(busy.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    must(no_receives.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    must(pair.client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    must(pair.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    exchange_messages(unaffected.client, unaffected.server);
  });
  user.channel().await();
  // The command returns only when the device's last user has gone.
  Process removal(words(text("rdma link delete {}", ExtraDevice::name)));
  CHECK(user.succeeds());
  CHECK(removal.wait().status == 0);
}

TEST_CASE("an IA whose address is taken away fails cleanly, and the next open has the new one", "[cma]") {
  const ExtraDevice device;
  ExtraDevice::add_address("198.18.5.1");
  Child user([](const Channel& parent) {
    {
      Side stale("cma-extra");
      const Psp psp(stale.ia, stale.requests);
      parent.notify();
      parent.await();
      expect(try_listen(stale.ia, stale.requests, 5000) == error(DAT_INVALID_ADDRESS), "no new listener");
      expect_unreachable(stale, psp.destination());
    }
    expect_works_at("cma-extra", "198.18.6.1");
  });
  user.channel().await();
  configure_guest("ip address delete 198.18.5.1/24 dev extra");
  REQUIRE(eventually([] { return gid_at(ExtraDevice::name, 1) != gid_for("198.18.5.1"); }));
  ExtraDevice::add_address("198.18.6.1");
  user.channel().notify();
  CHECK(user.succeeds());
}

}  // namespace
}  // namespace dapl::test
