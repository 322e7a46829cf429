// The state machine's timers, settings and limits, and what the reference's ways ask of it.

#include "common/util/error.hpp"
#include "test/support/catch.hpp"
#include "test/support/with_setting.hpp"
#include "test/ucm/consumer.hpp"

namespace dapl::test::simulation {
namespace {

using namespace std::chrono_literals;
using Milliseconds = std::vector<long>;

/// Two nodes, and a record of what they send.
struct TwoNodes {
  TwoNodes() {
    network.fate = [this](const Message& message) {
      sent.emplace_back(network.now(), message);
      return message.operation == lost ? std::vector<Time>() : std::vector{Network::latency};
    };
  }

  [[nodiscard]] Milliseconds times_of(Operation operation) const {
    Milliseconds times;
    for (const auto& [time, message] : sent) {
      if (message.operation == operation) times.push_back(time / 1ms);
    }
    return times;
  }

  void connect() {
    server.action = [this](Server::Request request) { passive.accept(*request); };
    active.connect(far.ia_address());
    network.run_for(100us);
  }

  WithSetting quiet{"DAPL_DBG_TYPE", "0"};
  Network network;
  std::optional<Operation> lost;
  std::vector<std::pair<Time, Message>> sent;
  Node near{network, {.number = 1}};
  Node far{network, {.number = 2}};
  Server server{far};
  End active{near};
  End passive{far};
};

/// From a process of the reference's, on a port that the network does not have.
Message from_reference(Operation operation, std::uint8_t resends = 0, std::uint32_t endpoint = 0x4f) {
  return {.operation = operation,
          .sender = {1, 0x4e, 1, {.number = endpoint, .lid = 7, .details = std::nullopt}},
          .receiver = {.port = service, .cm_qpn = Node::cm_qpn},
          .resends = resends};
}

TEST_CASE("an unanswered REQ is resent at T, 2T, 4T..., marked as such, and then given up", "[handshake]") {
  const WithSetting time("DAPL_UCM_REP_TIME", "200");
  const WithSetting tries("DAPL_UCM_RETRY", "4");
  TwoNodes two;
  two.lost = Operation::request;
  two.connect();
  two.network.run();
  CHECK(two.times_of(Operation::request) == Milliseconds{0, 200, 400, 800});
  for (std::size_t i = 0; i < 4; ++i) CHECK(two.sent.at(i).second.resends == i);
  CHECK(two.active.events == Events{unreachable});
  CHECK(two.active.last_event_time == 1600ms);
  CHECK(two.near.counter(DCNT_IA_CM_ERR_REQ_RETRY) == 3);
}

TEST_CASE("by default a connect is given up after 410 s, and in a large job it waits longer", "[handshake]") {
  const auto given_up_after = [] {
    TwoNodes two;
    two.lost = Operation::request;
    two.connect();
    two.network.run();
    return two.active.last_event_time;
  };
  CHECK(given_up_after() == 800ms * 512);
  const WithSetting nodes("DAPL_NETWORK_NODES", "33");
  CHECK(given_up_after() == 16s * 512);
  CHECK(ucm::Options::from_settings().queue_depth == 5000);
  SECTION("unless the time is set") {
    const WithSetting time("DAPL_UCM_REP_TIME", "1000");
    CHECK(given_up_after() == 512s);
  }
  SECTION("unless its processes are few") {
    const WithSetting processes("DAPL_NETWORK_PROCESS_NUM", "1024");
    CHECK(given_up_after() == 800ms * 512);
  }
  SECTION("unless the threshold is raised") {
    const WithSetting threshold("DAPL_NETWORK_TRESHOLD", "2000");
    CHECK(given_up_after() == 800ms * 512);
  }
}

TEST_CASE("the longest times that the settings allow do not overflow the clock", "[handshake]") {
  const WithSetting time("DAPL_UCM_REP_TIME", "3600000");
  const WithSetting tries("DAPL_UCM_RETRY", "24");
  TwoNodes two;
  two.lost = Operation::request;
  two.connect();
  two.network.run_for(std::chrono::years(20));
  CHECK(two.times_of(Operation::request).size() == 24);
  CHECK(two.active.events == Events{unreachable});
}

TEST_CASE("a REP is resent on the timer's ticks, and an accept that no RTU follows ends both sides",
          "[handshake]") {
  const WithSetting time("DAPL_UCM_RTU_TIME", "1200");
  const WithSetting tick("DAPL_UCM_TIMER", "500");
  const WithSetting tries("DAPL_UCM_RETRY", "3");
  TwoNodes two;
  two.lost = Operation::rtu;
  two.connect();
  two.network.run();
  CHECK(two.times_of(Operation::reply) == Milliseconds{0, 1500, 3000});
  CHECK(two.passive.events == Events{accept_error});
  CHECK(two.active.events == Events{established, disconnected});
}

TEST_CASE("a DREQ is resent as often as the settings say, and a close waits for that", "[handshake]") {
  const WithSetting time("DAPL_UCM_DREP_TIME", "100");
  const WithSetting tick("DAPL_UCM_TIMER", "1");
  const auto [resends, times, awaited] = GENERATE(table<std::string, Milliseconds, long>(
      {{"0", {0}, 0}, {"3", {0, 100, 200, 400}, 400}, {"", {0, 100, 200, 400, 800, 1600, 3200, 6400}, 800}}));
  const WithSetting retry("DAPL_UCM_DREQ_RETRY", resends);
  TwoNodes two;
  two.connect();
  two.network.run_for(1s - two.network.now());
  two.lost = Operation::drep;
  two.active.release();
  long waited = 0;
  for (; two.near.protocol().awaits_dreps() && waited < 10000; ++waited) two.network.run_for(1ms);
  two.network.run();

  Milliseconds since_release = two.times_of(Operation::dreq);
  for (long& one : since_release) one -= 1000;
  CHECK(since_release == times);
  CHECK(waited == awaited);
  CHECK(two.passive.events == Events{established, disconnected});
}

TEST_CASE("in a large job, a datagram endpoint still answers a late reply", "[handshake]") {
  const WithSetting large("DAPL_NETWORK_PROCESS_NUM", "2000");
  TwoNodes two;
  End active(two.near, true);
  End passive(two.far, true);
  two.server.action = [&](Server::Request request) { passive.accept(*request); };
  two.lost = Operation::rtu;
  active.connect(two.far.ia_address());
  two.network.run_for(200s);
  two.lost.reset();
  two.network.run();
  CHECK(active.events == Events{established});
  CHECK(passive.events == Events{established});
}

TEST_CASE("a datagram that goes unanswered has its path resolved again", "[handshake]") {
  TwoNodes two;
  two.lost = Operation::request;
  two.connect();
  two.network.run_for(2s);
  CHECK(two.times_of(Operation::request).size() > 1);
  CHECK(two.near.forgotten_paths() == two.times_of(Operation::request).size() - 1);
}

TEST_CASE("an ended connection is remembered for DAPL_UCM_WAIT_TIME", "[handshake]") {
  const WithSetting time("DAPL_UCM_WAIT_TIME", "5000");
  TwoNodes two;
  two.connect();
  const Message request = two.sent.front().second;
  two.active.release();
  two.network.run_for(4900ms);
  CHECK_FALSE(two.near.protocol().awaits_dreps());
  two.server.action = nullptr;
  two.far.receive(request);
  CHECK(two.server.requests.empty());
  CHECK(two.far.counter(DCNT_IA_CM_ERR_REQ_DUP) == 1);
  two.network.run_for(400ms);
  CHECK(two.near.protocol().connection_count() + two.far.protocol().connection_count() == 0);
}

TEST_CASE("a reject that is lost to the last does not bring its request back", "[handshake]") {
  const WithSetting time("DAPL_UCM_WAIT_TIME", "1000");
  TwoNodes two;
  std::size_t requests = 0;
  two.server.action = [&](Server::Request request) {
    ++requests;
    request->reject({});
  };
  two.lost = Operation::consumer_reject;
  two.active.connect(two.far.ia_address());
  two.network.run();
  CHECK(requests == 1);
  CHECK(two.times_of(Operation::consumer_reject).size() == 10);
}

TEST_CASE("a listener may come a moment after the REQ", "[handshake]") {
  TwoNodes two;
  const Time delay = GENERATE(as<Time>(), 300ms, 400ms);
  two.active.connect(two.far.ia_address(), "", service + 1);
  two.network.run_for(delay);
  Server late(two.far, service + 1);
  late.action = [&](Server::Request request) { two.passive.accept(*request); };
  two.network.run();
  CHECK(two.active.events == Events{delay == 300ms ? established : refused});
}

TEST_CASE("at its limit the table forgets ended connections first, and then refuses", "[handshake]") {
  const WithSetting bits("DAPL_UCM_ARRAY_BITS", "1");
  TwoNodes two;
  two.connect();
  two.server.action = nullptr;
  End second(two.near);
  End third(two.near);
  second.connect(two.far.ia_address());
  CHECK_THROWS_WITH(third.connect(two.far.ia_address()), contains("DAPL_UCM_ARRAY_BITS"));

  Node other(two.network, {.number = 3});
  End stranger(other);
  stranger.connect(two.far.ia_address());
  two.network.run_for(1ms);
  CHECK(stranger.events == Events{refused});

  two.active.release();
  two.network.run_for(1ms);
  third.connect(two.far.ia_address());
  two.network.run_for(1ms);
  CHECK(two.server.requests.size() == 2);
}

TEST_CASE("ports wrap round, past listeners and connections that still have theirs", "[handshake]") {
  TwoNodes two;
  const Server own(two.near);
  two.connect();
  two.server.action = [](Server::Request request) { request->reject({}); };
  two.network.fate = [&, taken = two.sent.front().second.sender.port](const Message& message) {
    const std::uint16_t port = message.sender.port;
    if (message.operation == Operation::request && (port == 0 || port == service || port == taken))
      two.sent.emplace_back(two.network.now(), message);
    return std::vector{Network::latency};
  };
  two.sent.clear();
  End again(two.near);
  constexpr std::size_t count = 66000;
  for (std::size_t i = 0; i < count; ++i) {
    again.connect(two.far.ia_address());
    two.network.run_for(10us);
  }
  CHECK(two.sent.empty());
  CHECK(std::ranges::count(again.events, rejected) == count);
}

TEST_CASE("the reference gets its own id and type back, also where nobody listens", "[handshake]") {
  TwoNodes two;
  Message request = from_reference(Operation::request);
  request.sender.queue_pair.is_datagram = GENERATE(false, true);
  two.near.receive(request);
  const Message reject = two.sent.at(0).second;
  CHECK(reject.operation == Operation::provider_reject);
  CHECK(std::tuple(reject.receiver.id, reject.receiver.port, reject.receiver.cm_qpn) ==
        std::tuple(1U, 1, 0x4eU));
  CHECK(std::tuple(reject.sender.port, reject.sender.cm_qpn, reject.sender.queue_pair.lid) ==
        std::tuple(service, Node::cm_qpn, 1));
  CHECK(reject.sender.queue_pair.is_datagram == request.sender.queue_pair.is_datagram);
}

TEST_CASE("a REQ of the reference's that equals an old one is told from a resend", "[handshake]") {
  TwoNodes two;
  two.far.receive(from_reference(Operation::request));
  two.far.receive(from_reference(Operation::request));
  two.network.run_for(1s);
  two.far.receive(from_reference(Operation::request, 1));
  REQUIRE(two.server.requests.size() == 1);
  two.passive.accept(*two.server.requests.front());
  two.far.receive(from_reference(Operation::rtu));
  two.far.receive(from_reference(Operation::request, 2));  // The RTU has overtaken it.
  REQUIRE(two.server.requests.size() == 1);

  SECTION("when its ids have wrapped round") {
    two.far.receive(from_reference(Operation::dreq));
    two.network.run_for(1s);
    two.far.receive(from_reference(Operation::request, GENERATE(as<std::uint8_t>(), 0, 1)));
    CHECK(two.passive.events == Events{established, disconnected});
  }
  SECTION("when a new process has the address of one that has died") {
    two.far.receive(from_reference(Operation::request, 0, 0x60));
    two.network.run_for(1s);
    CHECK(two.passive.events == Events{established, DAT_CONNECTION_EVENT_BROKEN});
    CHECK(two.times_of(Operation::dreq).empty());  // It would end the new connection.
  }
  CHECK(two.server.requests.size() == 2);
}

TEST_CASE("an address or a qualifier that nobody can have is refused at once", "[handshake]") {
  TwoNodes two;
  CHECK_THROWS_WITH(two.active.connect({.lid = 2, .qpn = 0}), contains("no ucm address"));
  CHECK_THROWS_WITH(two.active.connect({.lid = 0xc000, .qpn = 9}), contains("no ucm address"));
  CHECK_THROWS_WITH(two.active.connect(two.far.ia_address(), "", 65536), contains("nobody can listen"));
  CHECK(two.sent.empty());
}

}  // namespace
}  // namespace dapl::test::simulation
