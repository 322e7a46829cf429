// Connections and datagrams between hosts: from the IA's own address, in either family.

#include <deque>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/network/host.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

/// The IA's threads, which make its sockets, stay on `host`.
Side side_on(const NetworkNamespace& host, const std::string& entry,
             DAT_EP_ATTR attributes = ep_attributes()) {
  const InNamespace entered(host);
  return Side(entry, attributes);
}

void check_connection(const TwoHosts& hosts, const std::string& near_entry, const std::string& far_entry) {
  Side near = side_on(hosts.first, near_entry);
  Side far = side_on(hosts.second, far_entry);
  connect(near, far);
  CHECK(Address(far.ep.query().remote_ia_address_ptr).numeric() == near.ia.address().numeric());
  CHECK(Address(near.ep.query().remote_ia_address_ptr).numeric() == far.ia.address().numeric());
  CHECK_NOTHROW(exchange_messages(near, far));
}

void check_datagram(Side& from, DAT_IB_ADDR_HANDLE address, Side& to) {
  CHECK(Address(reinterpret_cast<sockaddr*>(&address.ia_addr)).numeric() == to.ia.address().numeric());
  const Region message(from, pattern(220));
  const Region receive_buffer(to, routing_header + 220);
  to.ep.receive({receive_buffer.local()});
  must(from.ep.try_send_datagram({message.local()}, address));
  CHECK(to.receives.extended() == Extended{DAT_IB_UD_RECV, done(0, routing_header + 220)});
  CHECK(receive_buffer.contents(routing_header, 220) == message.contents());
}

void check_datagrams(const TwoHosts& hosts, const std::string& near_entry, const std::string& far_entry) {
  Side near = side_on(hosts.first, near_entry, datagram_attributes());
  Side far = side_on(hosts.second, far_entry, datagram_attributes());
  const UdResolution events = resolve_ud_peers(near, far);
  check_datagram(near, events.of_server.address(), far);
  check_datagram(far, events.of_client.address(), near);
}

struct Ipv6OnlyHosts : TwoHosts {
  Ipv6OnlyHosts() {
    for (const auto& [host, address] : {std::pair{&first, "2001:db8::1/64"}, {&second, "2001:db8::2/64"}}) {
      const InNamespace entered(*host);
      ip({"-4 address flush dev eth0", "-4 address flush dev lo"});
      add_address("eth0", address);
    }
  }
};

TEST_CASE("two rails on one subnet each carry their own traffic, by source rules") {
  const TwoHosts hosts;
  {
    const InNamespace entered(hosts.first);
    ip({text("link add name eth1 type veth peer name eth1 netns {}", hosts.second.pid())});
  }
  for (const auto& [host, address] :
       {std::pair{&hosts.first, "198.18.2.11"}, {&hosts.second, "198.18.2.12"}}) {
    const InNamespace entered(*host);
    set_sysctl("conf/all/arp_ignore", "1");  // An address answers on its own rail alone.
    ip({text("address add {}/24 dev eth1", address), "link set eth1 up",
        "route add 198.18.2.0/24 dev eth1 table 101", text("rule add from {} table 101", address)});
  }
  for (const NetworkNamespace* host : {&hosts.first, &hosts.second}) {
    const InNamespace entered(*host);
    wait_for_carrier("eth1");
  }
  for (const std::string rail : {"eth0", "eth1"}) {
    CAPTURE(rail);
    check_connection(hosts, rail, "far-" + rail);
    check_datagrams(hosts, rail, "far-" + rail);
  }
}

TEST_CASE("connections to different peers share local ports") {
  constexpr unsigned ports = 4;
  const TwoHosts hosts;
  {
    const InNamespace entered(hosts.first);
    set_sysctl("ip_local_port_range", text("{} {}", 40000, 40000 + ports - 1));
  }
  Side near = side_on(hosts.first, "eth0");
  Side far = side_on(hosts.second, "far-eth0");
  std::deque<Ep> eps;
  for (unsigned listeners = 0; listeners < 3; ++listeners) {
    const Psp psp(far.ia, far.requests);
    for (unsigned i = 0; i < ports; ++i) {
      eps.emplace_back(near.ia, near.pz, near.dispatchers()).connect(psp.destination());
      far.requests.request().accept(eps.emplace_back(far.ia, far.pz, far.dispatchers()));
      near.await_established();
      far.await_established();
    }
    const CapturedStderr captured;
    CHECK(near.ep.try_connect(psp.destination()) == of_type(DAT_INSUFFICIENT_RESOURCES));
    CHECK_THAT(last_failure(), contains("ip_local_port_range"));
  }
}

TEST_CASE("a connect says why the IA's address cannot be its source") {
  const Host host;
  add_interface("eth0", "198.18.1.1/24");
  const CapturedStderr captured;
  const Destination elsewhere{Address("198.18.1.2"), 5000};
  Side local("local");
  CHECK(local.ep.try_connect(elsewhere) == error(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE));
  CHECK_THAT(last_failure(), contains("the loopback address 127.0.0.1, so it reaches no other host"));

  Side side("eth0");
  CHECK_NOTHROW(connect(local, side));
  ip({"address flush dev eth0", "address add 198.18.1.3/24 dev eth0"});
  CHECK(side.new_ep().try_connect(elsewhere) == error(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE));
  CHECK_THAT(last_failure(), contains("the IA has lost its address 198.18.1.1"));
}

TEST_CASE("IPv6-only hosts have connections and datagrams") {
  const Ipv6OnlyHosts hosts;
  CHECK(side_on(hosts.first, "auto").ia.address().numeric() == "2001:db8::1");
  check_connection(hosts, "auto", "far-auto");
  check_datagrams(hosts, "auto", "far-auto");

  const InNamespace entered(hosts.first);
  Pair pair("local");
  CHECK(pair.client.ia.address().numeric() == "::1");
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
  const Csp csp(pair.server.ia, pair.server.requests, Address("::"), {AF_INET6, SOCK_STREAM, 0});
  Ep ep = pair.client.new_ep();
  must(ep.try_common_connect(csp.address()));
  CHECK(pair.server.requests.request().arrival.conn_qual == csp.address().port());
}

TEST_CASE("dapltest runs between IPv6-only hosts") {
  const Ipv6OnlyHosts hosts;
  Environment environment = path_only();
  environment["DAT_OVERRIDE"] = paths::source() / "test/network/dat.conf";
  const auto dapltest = [](const NetworkNamespace& host, const std::string& options) {
    return host.inside(Arguments{paths::build().bin / "dapltest"} + words(options));
  };
  Process server(dapltest(hosts.second, "-T S -D auto"), environment);
  CHECK(server.wait_for_line("Server Net Address").ends_with(" 2001:db8::2"));
  for (const char* test : {"T -s 2001:db8::2 -D auto -i 10 -V client SR 4096 server RW 65536 client RR 100",
                           "Q -s 2001:db8::2 -D auto"}) {
    server.wait_for_line("Service Point Ready");
    const Outcome client = run(dapltest(hosts.first, text("-T {}", test)), environment);
    INFO(client.out << client.err);
    CHECK(client.status == 0);
  }
  CHECK(server.wait().status == 0);
}

}  // namespace
}  // namespace dapl::test
