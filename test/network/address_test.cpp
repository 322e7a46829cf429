// The address that an IA takes: by itself, and from a list.

#include "common/util/last_failure.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/conformance/fixture/objects.hpp"
#include "test/network/host.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

std::string address_of(const std::string& entry = "auto") { return Ia(entry).address().numeric(); }
std::string reason_of(const std::string& entry = "auto") {
  return Ia(entry).named_attribute("DAPL_IA_ADDRESS_REASON");
}

std::string address_with_netdev(const std::string& list) {
  const WithSetting netdev("DAPL_SCM_NETDEV", list);
  return address_of();
}

/// The open must fail with `code`, and log its cause.
std::string cause_with_netdev(const std::string& list, DAT_RETURN_TYPE code) {
  CAPTURE(list);
  const WithSetting netdev("DAPL_SCM_NETDEV", list);
  const CapturedStderr captured;
  CHECK(try_open("auto") == error(code));
  CHECK(captured.lines().size() == 1);
  CHECK(last_failure_cause() == FailureCause::bad_setting);
  return last_failure();
}

TEST_CASE("without a default route, a bridge of containers comes after the cluster's network") {
  const std::string cluster = GENERATE("ib0", "bond0");
  const Host host;
  add_container_bridge("docker0", "172.17.0.1/16");
  CHECK(address_of() == "172.17.0.1");
  CHECK(reason_of() == "none is better, though docker0 is a bridge with no port that leaves this host");

  add_interface(cluster, "198.18.1.1/24");
  CHECK(address_of() == "198.18.1.1");
  CHECK_THAT(reason_of(), matches(cluster + " is the first .*; docker0 is a bridge with no port .*"));
}

TEST_CASE("a bridge counts if it has the default route, or a port that leaves the host") {
  const Host host;
  add_container_bridge("br0", "198.18.1.1/24");
  add_interface("eth0", "198.18.2.1/24");
  REQUIRE(address_of() == "198.18.2.1");
  ip({GENERATE("route add default via 198.18.1.254",
               "link add name uplink master br0 type vxlan id 1 dstport 4789")});
  CHECK(address_of() == "198.18.1.1");
}

TEST_CASE("a port without a carrier comes after a live one, even with the default route") {
  const Host host;
  add_interface("eno1", "198.18.1.1/24");
  add_interface("ib0", "198.18.2.1/24");
  CHECK(address_of() == "198.18.1.1");
  if (GENERATE(false, true)) ip({"route add default via 198.18.1.254"});
  unplug("eno1");
  CHECK(address_of() == "198.18.2.1");
  CHECK_THAT(reason_of(), contains("eno1 has no carrier"));
  ip({"link set ib0 down"});
  CHECK(address_of() == "198.18.1.1");
}

TEST_CASE("the routes decide among live interfaces") {
  const Host host;
  add_interface("usb0", "169.254.3.1/24");
  add_interface("service0", "10.96.0.1/32");
  add_interface("ib0", "198.18.0.1/24");
  CHECK(address_of() == "198.18.0.1");
  CHECK_THAT(reason_of(), contains("usb0 has a link-local address") && contains("service0 has no route"));

  add_interface("eth0", "198.18.1.1/24");
  add_interface("eth1", "198.18.2.1/24");
  add_interface("eth2", "198.18.3.1/24");
  CHECK(address_of() == "198.18.1.1");
  ip({"route add default via 198.18.3.254 table 7", "route add blackhole default metric 900"});
  CHECK(address_of() == "198.18.1.1");
  ip({"route add 10.0.0.0/8 via 198.18.2.254"});
  CHECK(address_of() == "198.18.2.1");
  CHECK_THAT(reason_of(), contains("eth1 has a route through a gateway"));
  ip({"route add default via 198.18.3.254 metric 200"});
  CHECK(address_of() == "198.18.3.1");
  CHECK_THAT(reason_of(), contains("eth2 has the default route"));
  ip({"route add default via 198.18.0.254 metric 100"});
  CHECK(address_of() == "198.18.0.1");
  ip({"route add default metric 50 nexthop via 198.18.2.254 nexthop via 198.18.3.254"});
  CHECK(address_of() == "198.18.2.1");
  unplug("eth1");
  CHECK(address_of() == "198.18.3.1");
}

TEST_CASE("of several addresses, the one that the default route has as its source is taken") {
  const Host host;
  add_interface("eth0", "198.18.1.1/24");
  add_address("eth0", "198.18.2.1/24");
  add_address("lo", "198.18.9.9/32");
  CHECK(address_of() == "198.18.1.1");
  ip({"route add default via 198.18.2.254"});
  CHECK(address_of() == "198.18.2.1");
  ip({"route replace default via 198.18.2.254 src 198.18.9.9"});
  CHECK(address_of() == "198.18.9.9");
}

TEST_CASE("IPv6 is taken where peers can reach no IPv4 address") {
  const Host host;
  ip({"link add name eth9 up type veth peer name eth9-peer", "link set eth9-peer up"});
  CHECK(try_open("auto") == error(DAT_INVALID_ADDRESS));
  CHECK_THAT(last_failure(), contains("but the loopback has an address"));

  add_container_bridge("docker0", "172.17.0.1/16");
  add_interface("eth0", "2001:db8:1::1/64");
  add_interface("eth1", "2001:db8:2::1/64");
  ip({"address add 2001:db8:2::bad/64 dev eth1 nodad preferred_lft 0"});
  CHECK(address_of() == "2001:db8:1::1");
  ip({"route add default via fe80::1 dev eth1"});
  CHECK(address_of() == "2001:db8:2::1");
  CHECK(address_of("eth1") == "2001:db8:2::1");

  add_address("eth0", "198.18.1.1/24");
  CHECK(address_of() == "198.18.1.1");
  CHECK(address_of("eth0") == "198.18.1.1");
  CHECK(address_of("local") == "127.0.0.1");
}

TEST_CASE("DAPL_SCM_NETDEV takes an interface, an address, a subnet or a list") {
  const Host host;
  add_container_bridge("docker0", "198.18.200.1/24");
  add_interface("eth0", "198.18.1.1/24");
  add_interface("eth1", "198.18.2.1/24");
  add_address("eth1", "2001:db8::1/64");
  ip({"address add 198.18.2.130/24 dev eth1 label eth1:1"});
  for (const auto& [list, address] :
       std::initializer_list<std::pair<const char*, const char*>>{{"eth1", "198.18.2.1"},
                                                                  {"eth1:1", "198.18.2.130"},
                                                                  {"198.18.2.130", "198.18.2.130"},
                                                                  {"127.0.0.9", "127.0.0.9"},
                                                                  {"2001:DB8:0::1", "2001:db8::1"},
                                                                  {"198.18.2.0/24", "198.18.2.1"},
                                                                  {"198.18.2.128/25", "198.18.2.130"},
                                                                  {"198.18.2.77/23", "198.18.2.1"},
                                                                  {"198.18.2.130/32", "198.18.2.130"},
                                                                  {"0.0.0.0/0", "198.18.1.1"},
                                                                  {"::/0", "2001:db8::1"},
                                                                  {"eth1,eth0", "198.18.2.1"},
                                                                  {"docker0,eth0", "198.18.200.1"},
                                                                  {"ib0, 10.0.0.0/8 ,eth1", "198.18.2.1"},
                                                                  {"198.18.2.2,198.18.2.1", "198.18.2.1"},
                                                                  {"eth0-peer,eth1", "198.18.2.1"},
                                                                  {"ib0,auto", "198.18.1.1"}}) {
    CAPTURE(list);
    CHECK(address_with_netdev(list) == address);
  }

  unplug("eth1");
  CHECK(address_with_netdev("eth1") == "198.18.2.1");
  const WithSetting netdev("DAPL_SCM_NETDEV", "eth1,198.18.1.0/24");
  CHECK(address_of() == "198.18.1.1");
  CHECK(reason_of() == "DAPL_SCM_NETDEV names 198.18.1.0/24; eth1 has no carrier");
  CHECK(address_of("eth1") == "198.18.2.1");
}

TEST_CASE("one device string serves unlike nodes") {
  const Host host;
  add_interface("eth0", "198.18.1.1/24");
  CHECK(address_of("list") == "198.18.1.1");
  {
    const CapturedStderr captured;
    CHECK(try_open("absent") == error(DAT_INVALID_ADDRESS));
    CHECK_THAT(last_failure(),
               contains("the interface ib0 does not exist; this host has no address in 198.18.9.0/24"));
    CHECK(captured.lines().empty());
  }
  add_interface("enp5s0", "198.18.9.4/24");
  CHECK(address_of("list") == "198.18.9.4");
  add_interface("ib0", "198.18.3.1/24");
  CHECK(address_of("list") == "198.18.3.1");
  CHECK(reason_of("list") == "the device string names ib0");
}

TEST_CASE("a malformed list is refused with its fault, though another item would do") {
  const Host host;
  for (const auto& [list, fault] : std::initializer_list<std::pair<const char*, const char*>>{
           {"lo,10.0.0.0/33", "\"10.0.0.0/33\" is no subnet: its prefix length must be from 0 to 32"},
           {"2001:db8::/129", "from 0 to 128"},
           {"10.0.0.0/", "from 0 to 32"},
           {"10.0.0.0/-8", "from 0 to 32"},
           {"10.0.0.0/255.0.0.0", "from 0 to 32"},
           {"10.1/16", "is no subnet: one is written as"},
           {"eth0/24", "is no subnet: one is written as"},
           {"198.18.1.256", "is neither an IPv4 nor an IPv6 address"},
           {"2001:db8:::1", "is neither an IPv4 nor an IPv6 address"},
           {"fe80::1%lo", "link-local"},
           {"lo,", "has an empty item"},
           {"ib0,,lo", "has an empty item"},
           {"ib0 lo", "needs commas"}}) {
    CHECK_THAT(cause_with_netdev(list, DAT_INVALID_PARAMETER),
               contains("DAPL_SCM_NETDEV: ") && contains(fault));
  }
  const CapturedStderr captured;
  CHECK(try_open("prefix") == error(DAT_INVALID_PARAMETER));
  CHECK_THAT(last_failure(), contains("\"198.18.9.0/33\" is no subnet"));
  CHECK(last_failure_cause() == FailureCause::bad_device_string);
  CHECK(try_open("blanks") == error(DAT_INVALID_PARAMETER));
  CHECK_THAT(last_failure(), contains("no blanks"));
}

TEST_CASE("a list that matches nothing gives the cause for each item") {
  const Host host;
  ip({"link add name eth0 up type veth peer name eth1", "address add 2001:db8::1/64 dev eth0"});
  set_sysctl("ip_nonlocal_bind", "1");
  CHECK_THAT(cause_with_netdev("ib7,eth0,eth1,198.18.1.1,224.0.0.1,0.0.0.0,10.0.0.0/8", DAT_INVALID_ADDRESS),
             contains("the interface ib7 does not exist; 2001:db8::1 of the interface eth0 is tentative") &&
                 contains("the interface eth1 has no address; 198.18.1.1 is not an address of this host") &&
                 contains("this host has no address in 10.0.0.0/8"));
}

}  // namespace
}  // namespace dapl::test
