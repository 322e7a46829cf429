// A real kernel's MAD device, and scm's connections with DAPL_IB_SL=auto.
//
// Soft-RoCE has no subnet administrator. So its ports are made to report InfiniBand, FakeSa answers the
// queries, and the attributes are observed where they are handed to libibverbs. A routing header lets the
// data flow even so: the kernel refuses a path without one.

#include <fcntl.h>

#include <list>
#include <map>
#include <set>

#include "test/conformance/fixture/datagram.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/interop/guest_network.hpp"
#include "test/path/fake_sa.hpp"
#include "test/path/lookups.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr const char* libibverbs = "libibverbs.so.1";
constexpr std::uint16_t clients_lid = 11;
constexpr std::uint16_t servers_lid = 12;
constexpr FabricPath to_client{5, IBV_MTU_1024, IBV_RATE_40_GBPS, 17};
constexpr FabricPath to_server{9, IBV_MTU_2048, IBV_RATE_100_GBPS, 20};

using Lids = std::set<std::uint16_t>;

/// The service level, rate, MTU and time-out that a queue pair or an address handle was given.
using Programmed = std::array<unsigned, 4>;

struct Emulation {
  bool as_infiniband = false;
  Lids requiring_grh{};
  decltype(verbs_context::query_port) query_port = nullptr;
  std::map<ibv_context*, std::uint16_t> lids{};
  std::map<ibv_qp*, std::uint16_t> destinations{};
  std::map<std::uint16_t, Programmed> programmed{};  // By destination.
  unsigned events_handled = 0;
} emulation;
std::mutex emulation_mutex;

int query_emulated_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes,
                        std::size_t size) {
  const std::scoped_lock lock(emulation_mutex);
  const int result = emulation.query_port(context, port, attributes, size);
  attributes->link_layer = IBV_LINK_LAYER_INFINIBAND;
  attributes->lid = emulation.lids.at(context);
  attributes->flags = emulation.requiring_grh.contains(attributes->lid) ? IBV_QPF_GRH_REQUIRED : 0;
  return result;
}

auto snapshot(auto Emulation::*part) {
  const std::scoped_lock lock(emulation_mutex);
  return emulation.*part;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = original(libibverbs, __func__, ibv_open_device)(device);
  const std::scoped_lock lock(emulation_mutex);
  if (context != nullptr && emulation.as_infiniband) {
    emulation.query_port = std::exchange(verbs_get_ctx(context)->query_port, query_emulated_port);
    emulation.lids.emplace(context, clients_lid + emulation.lids.size());
  }
  return context;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const int result = original(libibverbs, __func__, ibv_modify_qp)(qp, attr, attr_mask);
  const std::scoped_lock lock(emulation_mutex);
  if ((attr_mask & IBV_QP_AV) != 0) {
    emulation.destinations[qp] = attr->ah_attr.dlid;
    emulation.programmed[attr->ah_attr.dlid] = {attr->ah_attr.sl, attr->ah_attr.static_rate, attr->path_mtu};
  }
  if ((attr_mask & IBV_QP_TIMEOUT) != 0)
    emulation.programmed[emulation.destinations[qp]].back() = attr->timeout;
  return result;
}

ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
  ibv_ah* handle = original(libibverbs, __func__, ibv_create_ah)(pd, attr);
  const std::scoped_lock lock(emulation_mutex);
  emulation.programmed[attr->dlid] = {attr->sl, attr->static_rate};
  return handle;
}

/// A new address is the one change that Soft-RoCE can be made to report.
int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  const int result = original(libibverbs, __func__, ibv_get_async_event)(context, event);
  if (result == 0 && event->event_type == IBV_EVENT_GID_CHANGE) event->event_type = IBV_EVENT_SM_CHANGE;
  return result;
}

void ibv_ack_async_event(ibv_async_event* event) {
  original(libibverbs, __func__, ibv_ack_async_event)(event);
  const std::scoped_lock lock(emulation_mutex);
  ++emulation.events_handled;
}
}
#pragma GCC visibility pop

namespace {

/// How the client and the server are set up.
struct FabricOptions {
  const char* clients_level = "auto";
  const char* servers_level = "auto";
  bool as_infiniband = true;
  Lids requiring_grh{};
  const char* global_routing = "1";
  const char* handshake_timeout = "";
  DAT_EP_ATTR attributes = ep_attributes();
};

/// A client and a server on an HCA each.
struct Fabric {
  explicit Fabric(const FabricOptions& options = {})
      : client(prepared(options), options.attributes),
        server(with_level(options.servers_level, "other"), options.attributes) {}

  static const char* with_level(const char* level, const char* entry) {
    setenv("DAPL_IB_SL", level, 1);
    return entry;
  }
  static const char* prepared(const FabricOptions& options) {
    emulation = {.as_infiniband = options.as_infiniband, .requiring_grh = options.requiring_grh};
    setenv("DAPL_GLOBAL_ROUTING", options.global_routing, 1);
    setenv("DAPL_SCM_HANDSHAKE_TIMEOUT_MS", options.handshake_timeout, 1);
    return with_level(options.clients_level, "one");
  }

  void begin(Ep& active, Ep& passive, DAT_TIMEOUT limit = DAT_TIMEOUT_INFINITE) {
    active.connect(psp.destination(), "request", limit);
    Request{server.requests.wait().event_data.cr_arrival_event_data}.accept(passive, "reply");
  }
  void begin() { begin(client.ep, server.ep); }

  /// Answers queries until each side has an event, and returns the LIDs that they were about.
  Lids serve_queries(const std::function<FakeMad(const FakeMad&)>& reply = answer) {
    Lids asked;
    std::optional<DAT_EVENT> clients;
    std::optional<DAT_EVENT> servers;
    const auto both_have_one = [&] {
      while (const auto query = fake_sa.take_query()) {
        asked.insert(query->destination());
        reply(*query).send();
      }
      if (!clients) clients = client.connections.dequeue();
      if (!servers) servers = server.connections.dequeue();
      return clients && servers;
    };
    expect(eventually(both_have_one), "an event on each side");
    clients_event = *clients;
    servers_event = *servers;
    return asked;
  }
  static FakeMad answer(const FakeMad& query) {
    return query.answered(query.destination() == clients_lid ? to_client : to_server);
  }

  /// With new endpoints, which must get connected.
  Lids connect_again() {
    Ep& active = more.emplace_back(client.ia, client.pz, client.dispatchers());
    begin(active, more.emplace_back(server.ia, server.pz, server.dispatchers()));
    Lids asked = serve_queries();
    expect(clients_event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED, "a connection");
    return asked;
  }

  [[nodiscard]] std::string log() const {
    std::string all;
    for (const std::string& line : captured.lines()) all += line + '\n';
    return all;
  }

  FakeSa fake_sa;
  CapturedStderr captured;
  Side client;
  Side server;
  Psp psp{server.ia, server.requests};
  std::list<Ep> more;
  DAT_EVENT clients_event{};
  DAT_EVENT servers_event{};
};

TEST_CASE("a wait on the kernel's MAD device is interrupted", "[guest]") {
  const std::vector<int> before = open_descriptors();
  CountingPort port({"rxe0", 1});
  CHECK(std::ranges::count_if(described_descriptors(), [](const std::string& description) {
          return description.find("/dev/infiniband/umad") != std::string::npos;
        }) == 1);
  for (const int fd : open_descriptors())
    CHECK((std::ranges::count(before, fd) == 1 || fcntl(fd, F_GETFD) == FD_CLOEXEC));
  CHECK_NOTHROW(expect_interruptible(port));
}

TEST_CASE("a real port says that it is not InfiniBand, absent or forbidden", "[guest]") {
  const auto look_up = [](const char* device) {
    return TestLookup(*sa::PathResolver::create({device, 1}, 0, sa::response_timeout), 7).path();
  };
  CHECK_THROWS_WITH(look_up("rxe0"), contains("no subnet administrator: port 1 of rxe0 is not InfiniBand"));
  CHECK_THROWS_WITH(look_up("rxe7"), contains("the MAD device for port 1 of rxe7 does not exist"));
  CHECK_THROWS_WITH(sa::first_active_port(), "there is no active InfiniBand port");

  constexpr uid_t nobody = 65534;
  checked(seteuid(nobody), "seteuid");
  CHECK_THROWS_WITH(look_up("rxe0"), contains("no permission to open the MAD device for port 1 of rxe0"));
  checked(seteuid(0), "seteuid");
}

TEST_CASE("both sides program their queue pair from their path, and ask again after a change", "[guest]") {
  Fabric fabric;
  fabric.begin();
  CHECK(fabric.serve_queries() == Lids{clients_lid, servers_lid});
  REQUIRE(fabric.clients_event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(private_data_of(fabric.clients_event) == "reply");
  CHECK(snapshot(&Emulation::programmed).at(clients_lid) ==
        Programmed{5, IBV_RATE_40_GBPS, IBV_MTU_1024, 18});
  CHECK(snapshot(&Emulation::programmed).at(servers_lid) ==
        Programmed{9, IBV_RATE_100_GBPS, IBV_MTU_1024, 21});
  CHECK_NOTHROW(exchange_messages(fabric.client, fabric.server));
  CHECK(fabric.connect_again().empty());

  configure_guest("ip address add 198.18.0.9/24 dev d0");
  REQUIRE(eventually([] { return snapshot(&Emulation::events_handled) >= 2; }));
  CHECK(fabric.connect_again() == Lids{clients_lid, servers_lid});
  CHECK(fabric.log().empty());
}

TEST_CASE("an address handle takes its service level and rate from the path", "[guest]") {
  Fabric fabric({.attributes = datagram_attributes()});
  fabric.begin();
  fabric.serve_queries();
  CHECK(fabric.clients_event.event_number == as_event(DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED));
  CHECK(snapshot(&Emulation::programmed).at(clients_lid) == Programmed{5, IBV_RATE_40_GBPS});
  CHECK(snapshot(&Emulation::programmed).at(servers_lid) == Programmed{9, IBV_RATE_100_GBPS});
}

TEST_CASE("both sides send a routing header if either port requires one, and else neither", "[guest]") {
  for (const std::uint16_t lid : {clients_lid, servers_lid}) {
    Fabric fabric({.requiring_grh = {lid}, .global_routing = "0"});
    fabric.begin();
    fabric.serve_queries([&](const FakeMad& query) {
      CHECK(query.to_gid.has_value() == (query.destination() != lid));  // Only that port's own query has one.
      return Fabric::answer(query);
    });
    REQUIRE(fabric.clients_event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
    CHECK_NOTHROW(exchange_messages(fabric.client, fabric.server));
  }
  Fabric fabric({.global_routing = "0"});
  fabric.begin();
  fabric.serve_queries();
  CHECK_THAT(fabric.log(), contains("cannot set the queue pair's path to the peer"));
}

TEST_CASE("a number, the default, RoCE and the software device send no query", "[guest]") {
  {
    Fabric fabric({.clients_level = "7", .servers_level = ""});
    fabric.connect_again();
    CHECK(snapshot(&Emulation::programmed).at(servers_lid) == Programmed{7, IBV_RATE_MAX, IBV_MTU_4096, 20});
    CHECK(snapshot(&Emulation::programmed).at(clients_lid) == Programmed{0, IBV_RATE_MAX, IBV_MTU_4096, 20});
    CHECK(fabric.fake_sa.opens == 0);
  }
  Fabric fabric({.as_infiniband = false});
  fabric.connect_again();
  const Pair software("dapl-local");
  CHECK(fabric.fake_sa.opens == 0);
  CHECK(fabric.log().empty());
}

TEST_CASE("a connect without a path, an administrator or permission fails, and says which", "[guest]") {
  const bool client_asks = GENERATE(true, false);
  Fabric fabric({.clients_level = client_asks ? "auto" : "0", .servers_level = client_asks ? "0" : "AUTO"});
  const auto fails_with = [&](const std::string& querier_line, const std::string& refusal) {
    fabric.begin();
    fabric.serve_queries([](const FakeMad& query) { return query.refused(0x300); });
    CHECK(fabric.clients_event.event_number ==
          (client_asks ? DAT_CONNECTION_EVENT_UNREACHABLE : DAT_CONNECTION_EVENT_NON_PEER_REJECTED));
    CHECK(fabric.servers_event.event_number == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
    CHECK_THAT(fabric.log(), contains(querier_line) && contains(client_asks ? "the peer gave up" : refusal));
    must(dat_ep_reset(fabric.client.ep));
    must(dat_ep_reset(fabric.server.ep));
  };
  fabric.fake_sa.open_error = EACCES;
  fails_with("no permission to open the MAD device", "has no MAD device or no permission");
  fabric.fake_sa.open_error = 0;
  fabric.fake_sa.lid = 0;
  fails_with("knows no subnet manager", "no subnet administrator answers the peer");
  fabric.fake_sa.lid = 1;
  fails_with(text("no path to LID {}", client_asks ? servers_lid : clients_lid),
             "has given the peer no path");
}

TEST_CASE("a connect fails if its path is narrower than the MTU that the peer has taken", "[guest]") {
  Fabric fabric({.servers_level = "0"});
  fabric.begin();
  fabric.serve_queries();
  CHECK(fabric.clients_event.event_number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK_THAT(fabric.log(), contains("DAPL_IB_MTU=2048"));
}

TEST_CASE("a silent administrator is named when the connect times out", "[guest]") {
  const bool client_asks = GENERATE(true, false);
  Fabric fabric({.servers_level = client_asks ? "0" : "auto"});
  fabric.begin(fabric.client.ep, fabric.server.ep, timeout(std::chrono::seconds(3)));
  CHECK(fabric.client.connections.next() == DAT_CONNECTION_EVENT_TIMED_OUT);
  CHECK_THAT(fabric.log(), contains(client_asks ? "timed out: the subnet administrator has not answered"
                                                : "it may be waiting for the subnet administrator"));
}

TEST_CASE("a silent administrator holds up an accept for no longer than a handshake may take", "[guest]") {
  Fabric fabric({.handshake_timeout = "3000"});
  fabric.begin();
  CHECK(fabric.client.connections.next() == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK(fabric.server.connections.next() == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  CHECK_THAT(fabric.log(), contains("the subnet administrator at LID 1 does not answer"));
}

TEST_CASE("a side that waits for its path notices that its peer has left", "[guest]") {
  const bool client_asks = GENERATE(true, false);
  Fabric fabric({.servers_level = client_asks ? "0" : "auto", .handshake_timeout = "3600000"});
  fabric.begin();
  fabric.fake_sa.next_query();
  (client_asks ? fabric.server : fabric.client).ep.disconnect();
  CHECK(
      (client_asks ? fabric.client : fabric.server).connections.next() ==
      (client_asks ? DAT_CONNECTION_EVENT_NON_PEER_REJECTED : DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR));
  CHECK_THAT(fabric.log(), contains("the peer gave up before the subnet administrator had answered"));
}

TEST_CASE("an outstanding query holds up neither freeing an endpoint nor closing an IA", "[guest]") {
  const bool closing = GENERATE(false, true);
  const bool client_asks = GENERATE(false, true);
  const std::vector<int> before = open_descriptors();
  // The emulated kernel can take over 100 ms to close any IA, so what counts is the time on top of its best.
  Clock::duration usual = closing ? Clock::duration::max() : Clock::duration::zero();
  for (int round = 0; closing && round < 3; ++round) {
    Side idle(Fabric::prepared({}));
    usual = std::min(usual, time_of([&] { must(idle.ia.close(DAT_CLOSE_ABRUPT_FLAG)); }));
  }
  CHECK_NOTHROW(expect_under_100_ms(closing ? "a close" : "a free", [&] {
    Fabric fabric({.servers_level = client_asks ? "0" : "auto"});
    Side& querier = client_asks ? fabric.client : fabric.server;
    fabric.begin();
    fabric.fake_sa.next_query();
    return time_of([&] { must(closing ? querier.ia.close(DAT_CLOSE_ABRUPT_FLAG) : querier.ep.free()); }) -
           usual;
  }));
  CHECK(open_descriptors() == before);
  CHECK(eventually([] { return std::ranges::count(threads(), "dapl-path", &Thread::name) == 0; }));
}

}  // namespace
}  // namespace dapl::test
