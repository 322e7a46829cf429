#include <csignal>

#include "common/util/text.hpp"
#include "test/programs/stack.hpp"
#include "test/support/catch.hpp"
#include "test/support/network_namespace.hpp"

namespace dapl::test {
namespace {

/// Where dtest, dtestx and dtestcm hand the server's address to the client, over plain TCP.
constexpr std::uint16_t handover_port = 15828;

/// dtest's server makes its service point only after the handover, and races the client's connect.
/// So hold the client between the two. Stopping the server first makes sure that it is caught there.
std::unique_ptr<Process> start_dtest_client(const Stack& stack, const std::string& command, Process& server) {
  wait_for_listener(server, handover_port);
  server.kill(SIGSTOP);
  auto client = stack.start(command + " -h " + stack.address());
  wait_for_connection(*client, handover_port);
  client->kill(SIGSTOP);
  server.kill(SIGCONT);
  server.wait_for_line("Server waiting for connect request");
  client->kill(SIGCONT);
  return client;
}

/// dtestx's handover goes both ways, so its client cannot be held. It may connect a moment too early, which
/// the providers allow for.
void require_dtestx_passes(const std::string& options, std::initializer_list<std::string_view> wanted,
                           const std::string& counter = "") {
  const Stacks on = each_pair_of_stacks();
  const std::string command = text("dtestx -P {} {}", on.server.entry(), options);
  const auto server = on.server.start(command);
  wait_for_listener(*server, handover_port);
  const auto client = on.client.start(command + " -c -h " + on.server.address());
  on.client.require_pass(*client, wanted);
  on.server.require_pass(*server, wanted);
  if (on.client.has_counters()) CHECK_THAT(client->transcript(), contains(counter));
  if (on.server.has_counters()) CHECK_THAT(server->transcript(), contains(counter));
}

void require_dtest_passes(const std::string& mode) {
  const Stacks on = each_pair_of_stacks();
  const std::string command = text("dtest -P {} -b 4096 -B 10 {}", on.server.entry(), mode);

  const auto server = on.server.start(command);
  const auto client = start_dtest_client(on.client, command, *server);

  on.client.require_pass(*client, {"DAPL Test Complete. PASSED"});
  on.server.require_pass(*server, {"DAPL Test Complete. PASSED"});
}

void require_dtestsrq_passes(const std::string& options, std::string_view last_line) {
  const Stack stack;
  const std::string command = text("dtestsrq -P {} {}", stack.entry(), options);
  const auto server = stack.start(command);
  server->wait_for_line("ready on port");
  const auto client = stack.start(command + " -h " + stack.address());
  stack.require_pass(*client, {"CONNECTED on client", last_line});
  stack.require_pass(*server, {"CONNECTED on server", last_line});
}

}  // namespace

TEST_CASE("dtest passes", "[one_connection][ucm]") { require_dtest_passes(""); }

TEST_CASE("dtest passes with each way of waiting, and with writes alone", "[one_connection][ucm][long]") {
  require_dtest_passes(GENERATE("-c", "-p", "-w"));
}

TEST_CASE("dtestcm passes", "[ucm][long]") {
  const Stacks on = each_pair_of_stacks();
  const std::string command = text("dtestcm -P {} -c 10 -b 5", on.server.entry());

  const auto server = on.server.start(command);
  wait_for_listener(*server, handover_port);
  const auto client = on.client.start(command + " -h " + on.server.address());

  on.client.require_pass(*client, {"ALL 10 CONNECTED on Client", "DAPL Connection Test Complete."});
  on.server.require_pass(*server, {"ALL 10 CONNECTED on Server", "DAPL Connection Test Complete."});
}

TEST_CASE("dtestx passes with immediate data and atomics, and prints counters", "[ucm][long]") {
  require_dtestx_passes("-p",
                        {"RDMA_WRITE_WITH_IMMEDIATE_DATA test - PASSED", "CMP_SWAP test - PASSED",
                         "FETCH_ADD test - PASSED", "IB extension test - immed/atomic test PASSED"},
                        "DCNT_EP_POST_CMP_SWAP = 1");
}

TEST_CASE("dtestx passes with one datagram endpoint", "[datagrams][ucm]") {
  require_dtestx_passes("-u", {"IB extension test - UD test PASSED"});
}

TEST_CASE("dtestx passes with several datagram endpoints", "[datagrams][ucm][long]") {
  require_dtestx_passes(GENERATE("-U 4", "-U 4 -m"), {"IB extension test - UD test PASSED"});
}

TEST_CASE("dtestx reads the attributes without opening an IA") {
  const Stack stack;
  const auto program = stack.start(text("dtestx -P {} -v -q", stack.entry()));
  stack.require_pass(*program, {"Open_Query: Provider Specific Attribute", "DAT_IB_IMMED_DATA=TRUE"});
}

TEST_CASE("dtestsrq passes with its shared receive queue") {
  require_dtestsrq_passes(GENERATE("", "-c 8 -B 10"), "DAPL RC SRQ Test Complete.");
}

TEST_CASE("dtestsrq passes with datagrams into its shared receive queue", "[datagrams]") {
  require_dtestsrq_passes("-u -c 2 -B 4", "DAPL UD SRQ Test Complete.");
}

}  // namespace dapl::test
