// What `datinfo --pid` finds out of a process's connections, which here are the test's own.

#include "datinfo/processes/observer.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/srq_fixture.hpp"
#include "test/datinfo/harness.hpp"
#include "test/support/network_namespace.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

using datinfo::ConnectionReport;
using datinfo::IaReport;

/// In the order of their opening.
std::vector<IaReport> own_ias(double interval = 0.02) {
  datinfo::Observation observation;
  observation.processes = {getpid()};
  observation.timeout = std::chrono::duration_cast<std::chrono::seconds>(test_timeout);
  observation.interval = std::chrono::duration<double>(interval);
  return look(observation).processes.at(0).ias;
}

/// Waits until that connection of that IA, both counted from 0, is stalled for this reason.
ConnectionReport stalled_by(const std::string& reason, std::size_t ia, std::size_t index = 0,
                            double interval = 0.02) {
  ConnectionReport last;
  const bool is_stalled = eventually([&] {
    last = own_ias(interval).at(ia).connections.at(index);
    return last.is_stalled && last.record.waits_for == reason;
  });
  expect(is_stalled, text("a stall by {}, not \"{}\"", reason, last.record.waits_for));
  return last;
}

std::string host_of(const Side& side) {
  const Address address = side.ia.address();
  return target().is_ucm ? address.ucm().value().to_string() : address.numeric();
}

/// For DAPL_SOFT_LINK, which means nothing on verbs.
std::vector<std::string> each_link() {
  if (target().is_soft) return {"auto", "tcp"};
  return {"auto"};
}

TEST_CASE("a process shows its IAs, listeners and connections, with their traffic", "[pid]") {
  const std::string link = GENERATE(from_range(each_link()));
  const WithSetting chosen("DAPL_SOFT_LINK", link);
  Listening ends;
  auto& [client, server, psp] = ends;
  client.ep.connect(psp.destination());
  server.requests.request().accept(server.ep);
  client.await_established();
  server.await_established();

  const Region source(client, 1000);
  const Region sink(server, 3000, all_rights_and_atomics);
  const Region spare(server, 24);
  for (int count = 0; count < 5; ++count) server.ep.receive({sink.local(0, 500)});
  client.ep.send({source.local(0, 100)});
  client.ep.send({source.local(0, 11)});
  client.ep.write({source.local(0, 300)}, sink.remote(1000, 300));
  must(client.ep.try_fetch_and_add(source.local(504, 8), sink.remote(2000, 8), 1));
  client.ep.read({source.local(600, 70)}, sink.remote(1000, 70));
  for (int count = 0; count < 5; ++count) client.sends.wait();

  const std::vector<IaReport> ias = own_ias();
  REQUIRE(ias.size() == 2);
  const status::Ia& ia = ias[1].record;
  CHECK(ia.entry == target().entry);
  CHECK(ia.provider == (target().is_cma ? "CMA" : target().is_ucm ? "UCM" : "SCM"));
  CHECK(ia.device == (target().is_soft ? "soft" : "rxe0"));
  CHECK(ia.port.value_or(0) == (target().is_soft ? 0 : 1));
  CHECK(ia.address == host_of(server));
  CHECK(ia.regions == 2);
  CHECK(ia.registered_bytes == 3024);
  CHECK(ia.events == 2U);
  CHECK(ias[0].listeners.empty());
  REQUIRE(ias[1].listeners.size() == 1);
  CHECK(ias[1].listeners[0].qualifier == psp.destination().qualifier);
  CHECK(ias[1].listeners[0].port == port_of(psp.destination().qualifier));

  const bool is_shared = target().is_soft && link == "auto";
  for (const IaReport& side : ias) {
    REQUIRE(side.connections.size() == 1);
    const status::Connection& record = side.connections[0].record;
    CHECK(record.state == "connected");
    CHECK(record.role == (&side == ias.data() ? "active" : "passive"));
    CHECK(record.peer == ia.address);
    CHECK(record.qualifier == psp.destination().qualifier);
    CHECK(record.link == (is_shared ? "shared_memory" : target().is_soft ? "tcp" : "verbs"));
    CHECK(static_cast<pid_t>(record.peer_pid.value_or(0)) == (is_shared ? getpid() : 0));
    CHECK(record.requests_outstanding == 0U);
    CHECK(record.waits_for.empty());
  }
  using Totals = datinfo::Traffic<std::uint64_t>;
  CHECK(ias[0].connections[0].traffic() == Totals{4, 411, 1, 70});
  CHECK(ias[1].connections[0].traffic() == Totals{0, 0, 2, 111});
  CHECK(ias[1].connections[0].record.receives_posted == 3U);
  if (link == "tcp") CHECK(ias[1].connections[0].record.peer_requests == 5U);

  // The events are still the program's.
  CHECK(server.receives.completion().length == 100);
  CHECK(server.receives.completion().length == 11);
}

TEST_CASE("a send that finds no receive is stalled by that, until there is one", "[pid]") {
  const WithSetting chosen("DAPL_SOFT_LINK", GENERATE(from_range(each_link())));
  Pair pair;
  pair.client.ep.send({}, 0, suppress);
  pair.client.ep.send({});
  const status::Connection sender = stalled_by("receive", 0, 0, target().is_cma ? 1 : 0.1).record;
  CHECK_THAT(sender.cause, contains("the peer has posted no receive"));
  CHECK(sender.requests_outstanding == 2U);
  if (target().is_soft) CHECK(stalled_by("own_receive", 1).record.receives_posted == 0U);

  pair.server.ep.receive({});
  pair.server.ep.receive({});
  pair.client.sends.await_successes();
  for (const IaReport& ia : own_ias()) CHECK(ia.connections.at(0).record.waits_for.empty());
}

TEST_CASE("a request that nobody answers shows at both ends, and then how it has ended", "[pid]") {
  Listening ends;
  ends.client.ep.connect(ends.psp.destination());
  const Request request = ends.server.requests.request();
  CHECK(stalled_by("accept", 0).record.state == "connecting");
  const status::Connection passive = stalled_by("own_accept", 1, 1).record;
  CHECK(passive.state == "requested");
  CHECK(passive.peer == host_of(ends.client));

  request.reject();
  ends.client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED);
  const std::vector<IaReport> ias = own_ias();
  CHECK(ias.at(0).connections.at(0).record.state == "disconnected");
  CHECK_THAT(ias.at(0).connections.at(0).record.cause, contains("turned the request down"));
  CHECK(ias.at(1).connections.size() == 1);
}

TEST_CASE("a look leaves room in an EVD for software events", "[pid]") {
  Side client;
  Side server;
  Evd mixed(server.ia, DAT_EVD_DTO_FLAG | DAT_EVD_SOFTWARE_FLAG, 8);
  Ep receiver(server.ia, server.pz, {mixed, server.sends, server.connections});
  connect(client, client.ep, server, receiver);
  for (int count = 0; count < 8; ++count) {
    receiver.receive({});
    client.ep.send({}, 0, DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  }
  client.sends.await_successes(8);
  CHECK(own_ias().at(1).record.events == 4U);
  CHECK(mixed.try_post() == DAT_SUCCESS);
}

TEST_CASE("an accept that a stopped peer does not confirm waits for the RTU", "[pid]") {
  const Child client([](const Channel& parent) {
    Side side;
    side.ep.connect(parent.receive<Destination>());
    parent.await();
  });
  Side server;
  const Psp psp(server.ia, server.requests);
  client.channel().send(psp.destination());
  const Request request = server.requests.request();
  client.stop();
  request.accept(server.ep);
  CHECK(stalled_by("rtu", 0).record.state == "accepting");
}

TEST_CASE("an endpoint shows the receives of its SRQ", "[pid]") {
  SrqFixture shared;
  shared.post_buffers(5);
  shared.send(2);
  const status::Connection record = own_ias().at(1).connections.at(1).record;
  CHECK(record.has_srq);
  CHECK(record.receives == 2);
  CHECK(record.receives_posted == 3U);
}

TEST_CASE("a datagram endpoint shows its traffic", "[pid][scm]") {
  DatagramPair pair;
  const Region source(pair.client, 10);
  must(pair.client.ep.try_send_datagram({source.local()}, pair.to_server));
  pair.client.sends.wait();
  const ConnectionReport sender = own_ias().at(0).connections.at(0);
  CHECK(sender.record.state == "datagram");
  CHECK(sender.record.link == (target().is_soft ? "udp" : "verbs"));
  CHECK(sender.traffic() == datinfo::Traffic<std::uint64_t>{1, 10, 0, 0});
}

TEST_CASE("transfers to a stopped peer wait for its answer, or for room", "[pid][soft]") {
  const WithSetting chosen("DAPL_SOFT_LINK", GENERATE("ring", "tcp"));
  const bool is_long = GENERATE(false, true);
  const PeerProcess peer(64 * mib, [](PeerProcess::Self self) { self.parent.await(); });
  Side side;
  DAT_RMR_TRIPLET sink = peer.connect(side);
  const Region source(side, is_long ? sink.segment_length : 8);
  peer.stop();
  side.ep.write({source.local()}, sink);
  const status::Connection record = stalled_by(is_long ? "room" : "ack", 0).record;
  CHECK(record.requests_outstanding == 1U);
  if (is_long) CHECK(record.bytes_under_way > 32 * mib);
}

TEST_CASE("a connect to a host that does not answer waits for contact", "[pid][soft]") {
  const TwoHosts hosts;
  const Datinfo datinfo(scm_entry("soft", "soft eth0"));
  const InNamespace inside(hosts.first);
  const Outcome route =
      run({"ip", "neighbour", "add", "198.18.2.9", "lladdr", "02:00:00:00:00:09", "dev", "eth0"});
  REQUIRE(route.status == 0);
  Process client({paths::build().bin / "dapltest", "-T", "Q", "-s", "198.18.2.9", "-D", "soft"},
                 datinfo.environment);
  const std::string pid = std::to_string(client.pid());
  CHECK(eventually([&] {
    return datinfo({"--pid", pid, "--interval", "0.01"})
               .out.find("is stalled: the peer's address has not been reached") != std::string::npos;
  }));
}

TEST_CASE("more objects than one answer holds are each shown once", "[pid][soft]") {
  constexpr std::size_t count = 300;
  const Side first;
  std::deque<Ep> endpoints;
  std::deque<Psp> listeners;
  for (std::size_t index = 1; index < count; ++index) {
    endpoints.emplace_back(first.ia, first.pz, first.dispatchers());
    if (index % 100 == 0) listeners.emplace_back(first.ia, first.requests);
  }
  const std::deque<Ia> others(count);
  const std::vector<IaReport> ias = own_ias();
  REQUIRE(ias.size() == count + 1);
  CHECK(ias[0].listeners.size() == 2);
  CHECK(ias[0].connections.size() == count);
  const auto id_of = [](const ConnectionReport& connection) { return connection.record.id; };
  CHECK(std::ranges::adjacent_find(ias[0].connections, std::greater_equal(), id_of) ==
        ias[0].connections.end());
}

}  // namespace
}  // namespace dapl::test
