// The installed program against peers that are put together, wrongly, from dapltest's own parts.

#include <list>

#include "dapltest/exchange/transaction.hpp"
#include "test/dapltest/peer.hpp"

namespace dapltest {
namespace {

constexpr Dialect classic{.extended = false};

TransactionPlan validated(const Operation& operation) {
  TransactionPlan plan{.iterations = 3, .threads = 2, .validate = true, .operations = validation_barrier()};
  plan.operations.insert(plan.operations.begin(), operation);
  return plan;
}

}  // namespace

TEST_CASE_METHOD(Peer, "whichever side the wrong data reaches finds it", "[misbehaving]") {
  const Operation operation{GENERATE(Side::client, Side::server),
                            GENERATE(Transfer::send, Transfer::rdma_write, Transfer::rdma_read),
                            {100, 2}};
  const std::string cause = "wrong data in " + describe(operation);
  Server server(local());
  {
    TransactionTest test(adapter, validated(operation), Side::client, timeout);
    ControlConnection control = connect_control();
    // The client announces one pattern, and uses the other.
    test.connect(at(request_test(control, validated(operation)).first_qualifier), classic);
    CHECK_THROWS_WITH(test.run(), contains(operation.source() == Side::server ? cause : "the peer hung up"));
  }
  const Outcome outcome = server.quit();
  if (operation.source() == Side::client) {
    require_failure(outcome, "]: Validation Error :: 0\n", cause);
  } else {
    CHECK(outcome.status == 0);
  }
}

TEST_CASE_METHOD(Peer, "a client that finds wrong data fails", "[misbehaving]") {
  Listener listener(adapter.handle(), default_qualifier, 1);
  Process client = local().start('T', "-s 127.0.0.1 -V -t 2 server RW");
  ControlConnection control(adapter, listener.take({timeout}), {timeout});
  const auto plan = std::get<TransactionPlan>(control.receive_command(control.receive_info().test));
  TransactionTest test(adapter, plan, Side::server, timeout);
  TestListeners listeners = QualifierRange(default_qualifier).listen(adapter.handle(), test.reservations());
  control.reply({.first_qualifier = listeners.first_qualifier()});
  CHECK_THROWS_AS(test.serve(listeners, classic, {}), Failure);
  require_failure(client.wait(), "]: Validation Error :: 0\n", "wrong data in server RW 4096 1, iteration 0");
}

TEST_CASE_METHOD(Peer, "an invalid first message ends only that client's session", "[misbehaving]") {
  const auto [size, verdict, cause] =
      GENERATE(std::tuple{16U, "DAT_LENGTH_ERROR", "16 bytes, not 8192"},
               std::tuple{8192U, "DAT_INVALID_PARAMETER", "protocol version 0"},
               std::tuple{9000U, "DAT_DTO_ERR_LOCAL_LENGTH", "longer than its buffer"});
  Server server(local());
  const ProtectionZone zone(adapter);
  Buffer zeros(zone, size);
  Endpoints endpoint(zone, {}, {timeout});
  endpoint.connect(0, at(default_qualifier));
  endpoint.post_send(0, zeros);
  require_survival(server, verdict, cause);
}

TEST_CASE_METHOD(Peer, "a client is told why its test is refused", "[misbehaving]") {
  TransactionPlan plan = validated({});
  std::string verdict = "DAT_INVALID_PARAMETER";
  std::string cause;
  SECTION("it is invalid") {
    plan.threads = 1'000'000;
    cause = "threads times endpoints";
  }
  SECTION("the device cannot do it") {
    plan.operations.front().segments = {8, max_segments};
    cause = "segments, not 1024";
  }
  SECTION("it would exhaust the memory") {
    plan.threads = max_connections;
    plan.operations.insert(plan.operations.begin(), 50, {.segments = {1U << 31U, 1}});
    verdict = "DAT_INSUFFICIENT_RESOURCES";
    cause = "MiB of memory";
  }
  Server server(local());
  {
    ControlConnection control = connect_control();
    CHECK_THROWS_WITH(request_test(control, plan),
                      contains("the server refuses the test: ") && contains(cause));
  }
  require_survival(server, verdict, cause);
}

TEST_CASE_METHOD(Peer, "both sides fail at once if no run of qualifiers is free", "[misbehaving]") {
  std::list<Listener> occupied;
  for (std::uint32_t offset = 20; offset <= QualifierRange::size; offset += 20) {
    occupied.emplace_back(adapter.handle(), default_qualifier + offset, 1);
  }
  Dapltest quiet = local();
  quiet.environment["DAPL_DBG_TYPE"] = "0";
  Server server(quiet);
  require_failure(server.run_client('T', "-V -w 20"), "Test Error: DAT_", "no run of 20 that are free");
  require_survival(server, "DAT_CONN_QUAL_IN_USE", "no run of 20");
}

TEST_CASE_METHOD(Peer, "a silent client holds up nobody, and is dropped", "[misbehaving]") {
  Server server(local(), "--timeout 3");
  const ControlConnection silent = connect_control();
  require_pass(server.run_client('T', "-i 2 -V"), "Total WQE");
  require_survival(server, "DAT_TIMEOUT_EXPIRED", "waited 3 s for a message");
}

TEST_CASE_METHOD(Peer, "a full server rejects a client, which tries again", "[misbehaving]") {
  Server server(local());
  std::list<ControlConnection> silent;
  const auto add_silent = [&] { silent.emplace_back(adapter, at(default_qualifier), WaitOptions{timeout}); };
  while (silent.size() < 128) add_silent();
  CHECK_THROWS_AS(add_silent(), Rejected);
  require_failure(server.run_client('Q', "--timeout 1"), "DAT_CONNECTION_EVENT_PEER_REJECTED", "turned");

  Process client = server.start_client('T', "-i 2 -V");
  client.wait_for_line("Starting Test");
  silent.clear();
  require_pass(client.wait(), "Total WQE");
  CHECK(server.quit().status == 0);
}

TEST_CASE_METHOD(Peer, "the server waits for no thread whose client has gone or failed", "[misbehaving]") {
  Server server(local(), "--timeout 3600");
  TransactionPlan plan = validated({});
  plan.reserved_service_points = GENERATE(false, true);
  std::optional<ControlConnection> control(std::in_place, adapter, at(default_qualifier),
                                           WaitOptions{timeout});
  const ServerInfo reply = request_test(*control, plan);

  SECTION("the client leaves without connecting") {
    control.reset();
    require_survival(server, "DAT_CONNECTION_EVENT_DISCONNECTED", "the peer went away");
  }
  SECTION("one thread fails at its start") {
    const ProtectionZone zone(adapter);
    Endpoints endpoint(zone, {}, {timeout});
    CHECK_THROWS_AS(endpoint.connect(0, at(reply.first_qualifier + 1), "wrong"), Rejected);
    require_survival(server, "DAT_INVALID_PARAMETER", "wrong private data");
  }
}

TEST_CASE_METHOD(Peer, "a client that stalls in a test does not keep the server from quitting",
                 "[misbehaving]") {
  Server server(local(), "--timeout 3");
  TransactionTest test(adapter, validated({}), Side::client, timeout);
  ControlConnection control = connect_control();
  test.connect(at(request_test(control, validated({})).first_qualifier), {});
  const Outcome outcome = server.quit();
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, contains("the peer has stalled"));
}

}  // namespace dapltest
