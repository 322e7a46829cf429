// Bad input gives the right code, and one line that names the cause.

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/conformance/fixture/connection.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// Returns the cause. Clients try every entry of dat.conf, so a failed open leaves nothing behind, and is
/// quiet about absent hardware.
std::string check_open_fails(const std::string& entry, Failure code, std::size_t lines_allowed = 0) {
  CAPTURE(entry);
  CHECK(try_open(entry) == code);  // Loads the libraries.
  const CapturedStderr captured;
  const auto descriptors = described_descriptors();
  set_last_failure("");
  CHECK(try_open(entry) == code);
  std::string cause = last_failure();
  CHECK(described_descriptors() == descriptors);
  CHECK(captured.lines().size() <= lines_allowed);
  CHECK(cause.find('\n') == std::string::npos);
  return cause;
}

/// The line that a failed connect writes to standard error.
std::string report_of_connect(Side& client, Destination to, DAT_TIMEOUT limit, DAT_EVENT_NUMBER outcome) {
  const CapturedStderr captured;
  client.ep.connect(to, "", limit);
  CHECK(client.connections.next() == outcome);
  must(client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
  const auto lines = captured.lines();
  CAPTURE(lines);
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], contains(to.address.numeric()));
  CHECK_THAT(lines[0], contains(text("{}", to.qualifier)));
  return lines[0];
}

TEST_CASE("an entry whose device is absent names it, and never falls back to software", "[report][scm]") {
  CHECK_THAT(check_open_fails("absent-device", error(DAT_INTERNAL_ERROR)), contains("nosuch_0"));
}

TEST_CASE("an entry with a port that is no number quotes it", "[report][scm]") {
  CHECK_THAT(check_open_fails("bad-port", error(DAT_INVALID_PARAMETER), 1), contains("rxe0 left"));
}

TEST_CASE("an entry that misses the hardware names what is there", "[report][scm][verbs]") {
  CHECK_THAT(check_open_fails("absent-device", error(DAT_INTERNAL_ERROR)), contains("rxe0"));
  CHECK_THAT(check_open_fails("netdev-for-scm", error(DAT_INTERNAL_ERROR), 1), contains("rxe0"));
  CHECK_THAT(check_open_fails("absent-port", error(DAT_INTERNAL_ERROR)),
             contains("rxe0") && contains("port 7"));
}

TEST_CASE("a software entry names the interface or address that is absent", "[report][soft]") {
  CHECK_THAT(check_open_fails("absent-netdev", error(DAT_INVALID_ADDRESS), 1), contains("nosuch0"));
  CHECK_THAT(check_open_fails("absent-address", error(DAT_INVALID_ADDRESS), 1), contains("192.0.2.77"));
}

TEST_CASE("a port in use is named", "[report]") {
  const Listening both;
  const DAT_CONN_QUAL qualifier = both.psp.destination().qualifier;
  const CapturedStderr captured;
  CHECK(try_listen(both.client.ia, both.client.requests, qualifier) == bare(DAT_CONN_QUAL_IN_USE));
  CHECK_THAT(last_failure(), contains(text("{}", port_of(qualifier))) && contains("in use"));
  CHECK(captured.lines().size() <= 1);
}

TEST_CASE("a refused connect names the peer's address and port", "[report]") {
  Side client;
  const SpareQualifier spare;
  CHECK_THAT(report_of_connect(client, spare.at(client.ia), DAT_TIMEOUT_INFINITE,
                               DAT_CONNECTION_EVENT_NON_PEER_REJECTED),
             contains(text("{}", port_of(spare.value()))) && (contains("refused") || contains("listen")));
}

TEST_CASE("a connect that times out names the peer", "[report]") {
  Listening both;
  CHECK_THAT(report_of_connect(both.client, both.psp.destination(), timeout(quiet_period),
                               DAT_CONNECTION_EVENT_TIMED_OUT),
             contains("time"));
}

TEST_CASE("a run that goes well prints nothing", "[report]") {
  const CapturedStderr captured;
  {
    Pair pair;
    exchange_messages(pair.client, pair.server);
    pair.server.ep.receive({});
    pair.client.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
    pair.server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    pair.server.receives.completion();
  }
  CAPTURE(captured.lines());
  CHECK(captured.lines().empty());
}

}  // namespace
}  // namespace dapl::test
