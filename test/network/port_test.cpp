// The ports that the provider picks.

#include <deque>
#include <set>

#include "common/util/last_failure.hpp"
#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/network/host.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

using Ports = std::set<unsigned>;

/// The ports of as many PSPs as can be had. The failure that ends them must have `cause`.
Ports all_automatic_ports(const std::string& cause) {
  const Side side("local");
  const CapturedStderr captured;
  Ports ports;
  for (;;) {
    DAT_CONN_QUAL qualifier = 0;
    DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
    const DAT_RETURN result = dat_psp_create_any(side.ia, &qualifier, side.requests, {}, &psp);
    if (result != DAT_SUCCESS) {
      CHECK(result == error(DAT_CONN_QUAL_UNAVAILABLE));
      CHECK_THAT(last_failure(), contains(cause));
      return ports;
    }
    REQUIRE(qualifier + scm_port_offset <= UINT16_MAX);
    REQUIRE(ports.insert(port_of(qualifier)).second);
    REQUIRE(ports.size() < 100);
  }
}

TEST_CASE("automatic listeners take the ephemeral ports that are neither reserved nor in use") {
  const Host host;
  set_sysctl("ip_local_port_range", "40000 40008");
  set_sysctl("ip_local_reserved_ports", "6817,40001,40004-40006");
  const Side other("local");
  const Psp fixed(other.ia, other.requests, 40003 - scm_port_offset);
  CHECK(all_automatic_ports("no port from 40000 to 40008 is free (see net.ipv4.ip_local_port_range)") ==
        Ports{40000, 40002, 40007, 40008});
}

TEST_CASE("listeners that come and go leave half of the ephemeral ports to connects") {
  const Host host;
  set_sysctl("ip_local_port_range", "40000 40007");
  const Side side("local");
  Ports ports;
  for (int i = 0; i < 20; ++i) ports.insert(Csp(side.ia, side.requests).address().port());
  CHECK(ports == Ports{40001, 40003, 40005, 40007});
}

TEST_CASE("DAPL_PORT_RANGE gives exactly its ports, reserved or not") {
  const auto [range, ports] = GENERATE(table<std::string, Ports>({{"50000-50002", {50000, 50001, 50002}},
                                                                  {"1024-1025", {1024, 1025}},
                                                                  {"65534-65535", {65534, 65535}},
                                                                  {"7000", {7000}}}));
  const Host host;
  set_sysctl("ip_local_reserved_ports", "50000-50002");
  const WithSetting setting("DAPL_PORT_RANGE", range);
  CHECK(all_automatic_ports("is free (see DAPL_PORT_RANGE)") == ports);

  // The bridge's listeners are CSPs.
  Pair pair("local");
  CHECK(ports.contains(Csp(pair.server.ia, pair.server.requests).address().port()));
}

TEST_CASE("DAPL_PORT_RANGE holds for datagram endpoints") {
  const Host host;
  const WithSetting setting("DAPL_PORT_RANGE", "50000-50001");
  Side client("local", datagram_attributes());
  Side server("local", datagram_attributes());
  const UdResolution events = resolve_ud_peers(client, server);
  CHECK(Ports{events.of_client.address().qpn, events.of_server.address().qpn} == Ports{50000, 50001});

  const CapturedStderr captured;
  const Psp psp(server.ia, server.requests);
  CHECK(client.new_ep(datagram_attributes()).try_connect(psp.destination()) ==
        of_type(DAT_INSUFFICIENT_RESOURCES));
  CHECK_THAT(last_failure(), contains("DAPL_PORT_RANGE"));
}

TEST_CASE("a bad DAPL_PORT_RANGE is reported, and counts as unset") {
  const Host host;
  set_sysctl("ip_local_port_range", "40000 40001");
  for (const char* range : {"50001-50000", "50000-65536", "1023-2000", "0", "50000-", "-50000", "50000:50010",
                            "50000-50010-50020", "high"}) {
    const WithSetting bad("DAPL_PORT_RANGE", range);
    CHECK(
        setting::port_range.complaint() ==
        text(
            "DAPL_PORT_RANGE is \"{}\" but should be FIRST-LAST within 1024-65535; using ip_local_port_range",
            range));
    const CapturedStderr captured;
    CHECK(all_automatic_ports("ip_local_port_range") == Ports{40000, 40001});
  }
}

TEST_CASE("a connect to an ephemeral port where nobody listens does not reach itself") {
  const Host host;
  set_sysctl("ip_local_port_range", "40000 40000");
  Side side("local");
  const CapturedStderr captured;
  side.ep.connect({side.ia.address(), 40000 - scm_port_offset});
  CHECK(side.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK_THAT(captured.lines().at(0), contains("nothing listens there"));
}

}  // namespace
}  // namespace dapl::test
