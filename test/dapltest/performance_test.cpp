// The extended performance tests at their edges, and with peers that fail them.

#include <atomic>
#include <csignal>

#include "dapltest/performance/link.hpp"
#include "test/dapltest/peer.hpp"

namespace dapltest {
namespace {

/// A client that has connected, and leaves all further steps to the test.
struct IdleClient {
  IdleClient(const Peer& peer, const PerformancePlan& plan)
      : control(peer.connect_control()), link(peer.adapter, plan, Side::client, timeout) {
    link.connect(peer.at(request_test(control, plan).first_qualifier), {});
  }

  ControlConnection control;
  PerformanceLink link;
};

/// A server that has read the command of the installed client.
struct IdleServer {
  IdleServer(const Peer& peer, const std::string& options)
      : listener(peer.adapter.handle(), default_qualifier, 1),
        client(local().start('P', "-s 127.0.0.1 " + options)),
        control(peer.adapter, listener.take({timeout}), {timeout}),
        plan(std::get<PerformancePlan>(control.receive_command(control.receive_info().test))) {}

  Listener listener;
  Process client;
  ControlConnection control;
  PerformancePlan plan;
};

}  // namespace

TEST_CASE("the extended performance tests pass at their edges, on each link", "[local]") {
  Dapltest program = local();
  program.environment["DAPL_SOFT_LINK"] = GENERATE("auto", "tcp");
  Server server(program);
  for (const char* options : {"-i 1 -b SR 0", "-i 3 -p 1 SR 100000 2", "-i 10 -b RR 1000 2",
                              "-i 260 --ping-pong RW 1"}) {  // The polled byte wraps round.
    server.require_test('P', options);
  }
  CHECK_THAT(server.require_test('P', "-i 1100 -m p SR 8"), contains("raw: SR, 1100, 8, 1, 1024, "));
  server.require_clean_quit();
}

TEST_CASE("no send of a performance test comes before its receive, as iWARP demands", "[cma]") {
  Server server(under_profile(Dapltest::in_guest(false, "-D cma"), "iwarp"));
  server.require_test('P', "-i 40 -p 2 -b SR 8");
  require_failure(server.run_client('P', "CS"), "DAT_MODEL_NOT_SUPPORTED",
                  "cma has no atomic compare-and-swap");
}

TEST_CASE("a server whose adapter has no atomics says so", "[scm]") {
  const Dapltest program = Dapltest::in_guest(false, "-D scm");
  const Server server(under_profile(program, "irdma-39"), program);
  require_failure(server.run_client('P', "FA"), "DAT_CONNECTION_EVENT_PEER_REJECTED",
                  "the server refuses the test: the entry scm has no atomic fetch-and-add");
}

TEST_CASE_METHOD(Peer, "a client names an earlier release as the cause of a refusal", "[misbehaving]") {
  IdleServer server(*this, "--ping-pong RW");
  server.control.reply({.refusal = "unknown kind of transfer", .extended_performance = false});
  require_failure(server.client.wait(), "DAT_MODEL_NOT_SUPPORTED",
                  "the server cannot run --ping-pong RW: it is an earlier release");
}

TEST_CASE_METHOD(Peer, "a client finds an atomic's wrong result", "[misbehaving]") {
  const std::string operation = GENERATE("FA", "CS");
  IdleServer server(*this, "-i 1 " + operation);
  PerformanceLink link(adapter, server.plan, Side::server, timeout);
  const std::vector<DAT_EP_HANDLE> public_points(2, nullptr);
  TestListeners listeners = QualifierRange(default_qualifier).listen(adapter.handle(), public_points);
  server.control.reply({.first_qualifier = listeners.first_qualifier()});
  link.accept(listeners, {}, {});
  link.side_channel().await_signal();
  link.side_channel().send(1);
  link.side_channel().await_signal();

  // The client's stream is over, and it waits for the signal that lets it measure the latency.
  std::atomic_ref(*reinterpret_cast<std::uint64_t*>(link.target().bytes().data())) ^= 1U;
  link.side_channel().send();
  require_failure(server.client.wait(), "]: Validation Error :: 0\n",
                  "wrong data in the result of client " + operation + ", iteration 1");
}

TEST_CASE_METHOD(Peer, "a server that polls its memory notices a signal, or the client's end",
                 "[misbehaving]") {
  Server server(local(), "--timeout 3600");
  std::optional<IdleClient> client(std::in_place, *this, PerformancePlan{.ping_pong = true});
  for (int exchange = 0; exchange < 2; ++exchange) {
    client->link.side_channel().send();
    client->link.side_channel().await_signal();
  }
  SECTION("signal") {
    server.process().kill(SIGTERM);
    CHECK_THAT(server.process().wait().err, contains("interrupted by SIGTERM"));
  }
  SECTION("end") {
    client.reset();
    require_survival(server, "DAT_DTO_ERR_FLUSHED", "during the wait for an RDMA write");
  }
}

TEST_CASE("either side of a stream of sends notices the other's end", "[misbehaving]") {
  Server server(local());
  const auto start_stream = [&server] { return server.start_client('P', "-d -i 4000000000 -b SR"); };
  Process interrupted = start_stream();
  interrupted.wait_for_line("All connections are up");
  interrupted.kill(SIGTERM);
  CHECK(interrupted.wait().err == "dapltest: interrupted by SIGTERM\n");
  server.process().wait_for_line("Test Error: DAT_");

  Process orphan = start_stream();
  orphan.wait_for_line("All connections are up");
  server.process().kill(SIGKILL);
  require_failure(orphan.wait(), "Test Error: DAT_DTO_ERR_", "peer");
}

TEST_CASE_METHOD(Peer, "a passive server drops the clients that stall, and not one that works",
                 "[misbehaving]") {
  Server server(local(), "--timeout 3");
  // This one starts first, and gives the server no completion either.
  Process working = server.start_client('P', "-d -i 4000000000 -p 1 FA");
  working.wait_for_line("All connections are up");
  const IdleClient classic(*this, {.iterations = 1});
  IdleClient endless(*this, {4'000'000'000, 1, false, Transfer::fetch_add, {atomic_size, 1}});
  endless.link.side_channel().send();
  server.process().wait_for_line("DAT_TIMEOUT_EXPIRED");
  server.process().wait_for_line("DAT_TIMEOUT_EXPIRED");

  working.kill(SIGTERM);
  CHECK(working.wait().err == "dapltest: interrupted by SIGTERM\n");
  const Outcome outcome = server.quit();
  CHECK(outcome.status == 0);
  CHECK(dapl::test::count_of("the peer has stalled", outcome.err) == 2);
}

}  // namespace dapltest
