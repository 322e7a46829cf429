// What must work on every device, from an installed prefix.

#include <csignal>

#include "test/dapltest/harness.hpp"
#include "test/support/network_namespace.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

void run_main_job(Server& server) {
  CHECK_THAT(server.require_test('T', "-i 100 -t 2 -w 4 -V client SR 4096 2 server RW 65536 server SR 256"),
             contains("----- Stats ---- : 2 threads, 4 EPs"));
  CHECK_THAT(server.require_test('P', "-i 4 RW 1048576"), contains("raw: RW, 4, 1048576, 1, "));
  CHECK_THAT(server.require_test('P', "-i 4 RR 1048576"), contains("raw: RR, 4, 1048576, 1, "));
}

void run_every_option(Server& server) {
  for (const char* options : {
           "-i 1 client SR 1 server SR 1",
           "-i 5 -V client RW 100 3 server RR 77 2 server RW 1 client RR 300 4",
           "-i 5 -V -d -r -t 2 -w 2 client SR 1 -f server SR 300 4 -f",
           "-i 5 -V -Q -w 3 client SR 0 server SR 65537",
           "-i 5 -V -P -t 12 client SR 256 server RW 512 2",  // More pollers than cores.
       }) {
    server.require_test('T', options);
  }
  server.require_test('P', "-i 1 -d RW 1");
  CHECK_THAT(server.require_test('P', "-i 50 -m p -p 3 RR 1000 2"), contains("raw: RR, 50, 1000, 2, 3, "));
}

/// Short pipelines, so that credits and the atomics' places go round several times.
void run_extended_performance(Server& server) {
  CHECK_THAT(server.require_test('P', "-i 23 -p 6 -b SR 300 2"), contains("raw: SR, 23, 300, 2, 6, "));
  CHECK_THAT(server.require_test('P', "-i 10 -b --ping-pong RW 5000 2"),
             contains("raw: RW, 10, 5000, 2, 10, "));
  CHECK_THAT(server.require_test('P', "-i 10 -p 3 -b FA"), contains("raw: FA, 10, 8, 1, 3, "));
  CHECK_THAT(server.require_test('P', "-i 10 -p 3 -m p CS"), contains("raw: CS, 10, 8, 1, 3, "));
}

void serve_everything(const Dapltest& server_side, const Dapltest& client_side) {
  Server server(server_side, client_side, "-d");
  run_main_job(server);
  run_every_option(server);
  run_extended_performance(server);
  server.require_clean_quit();
}

void kill_either_side(const Dapltest& server_side, const Dapltest& client_side) {
  const auto [mode, endless] = GENERATE(std::pair{'T', "-d -i 4000000000 -t 2 -w 2 -V client RW server RR"},
                                        std::pair{'P', "-d -i 4000000000 -p 4 RW"});
  Server server(server_side, client_side);
  Process victim = server.start_client(mode, endless);
  victim.wait_for_line("All connections are up");
  victim.kill(SIGKILL);
  server.process().wait_for_line("Test Error: DAT_");
  server.require_test('T', "-i 5 -V client RW");

  Process orphan = server.start_client(mode, endless);
  orphan.wait_for_line("All connections are up");
  server.process().kill(SIGKILL);
  require_failure(orphan.wait(), "Test Error: DAT_DTO_ERR_", "peer");
}

void run_local_modes(const Dapltest& program, std::string_view limit_options, int expected) {
  const Outcome limits = program.run('L', limit_options);
  for (const char* label : {"IAs opened", "PZs created", "CNOs created", "EVDs created", "EPs created",
                            "RSPs created", "PSPs created", "LMRs created"}) {
    require_pass(limits, text("LimitTest: {}: {}\n", label, expected));
  }
  CHECK_THAT(limits.out, contains("LimitTest: recv buffers posted per EP: 16\n"));
  CHECK_THAT(limits.out, contains(" bytes OK - stopping now.") || contains("Largest LMR was 0x"));

  for (const auto& [feature, cases] : std::map<std::string, std::size_t>{
           {"hwconn", 4}, {"endpoint", 3}, {"pz", 3}, {"mem", 5}, {"connmgt", 2}, {"queryinfo", 18}}) {
    const Outcome functions = program.run('F', "-f " + feature);
    require_pass(functions, "Function feature: " + feature);
    CHECK(count_of("Result: PASS", functions.out) == cases);
  }
}

/// The examples in the manual page of OFA DAPL's dapltest, but for the host and the longest one's length.
void run_manual_examples(const std::string& entry_line, int longest_iterations) {
  TemporaryFolder folder;
  Dapltest program = Dapltest::installed("-D OpenIB-cma");
  program.environment["DAT_OVERRIDE"] =
      folder.write("dat.conf", "OpenIB-cma u2.0 nonthreadsafe default " + entry_line);

  Server elsewhere(program, "-d -n 53000");
  elsewhere.require_test('T', "-d -n 53000 -i 100 client SR 4096 2 server SR 4096 2");
  require_pass(elsewhere.run_client('Q', "-n 53000"), "Quit_Cmd.device_name: OpenIB-cma");
  require_pass(elsewhere.process().wait(), "Exiting.");

  Server server(program);
  server.require_test('P', "-d -i 100 RW 4096 2");
  server.require_test('T', text("-V -d -t 2 -w 4 -i {} client RW 4096 1 server RW 2048 4 client SR 1024 4 "
                                "server SR 4096 2 client SR 1024 3 -f server SR 2048 1 -f",
                                longest_iterations));
  server.require_clean_quit();
}

Dapltest on_host(const NetworkNamespace& host, const std::string& options) {
  Dapltest program = Dapltest::installed(options);
  program.command = host.inside(program.command);
  return program;
}

}  // namespace

TEST_CASE("clients pass on dapl-local", "[local]") {
  const Dapltest program = Dapltest::installed("-D dapl-local");
  serve_everything(program, program);
}

TEST_CASE("tests pass at their default length", "[local]") {
  Server server(Dapltest::installed("-D dapl-local"));
  CHECK_THAT(server.process().out(), contains("Server Net Address: 127.0.0.1\n"));
  server.require_test('T', "-V client RW 100 3 server RR 77 2");  // The pattern wraps round.
  CHECK_THAT(server.require_test('P', "RW 1048576"), contains("raw: RW, 1000, 1048576, 1, "));
  CHECK_THAT(server.require_test('P', "RR 1048576"), contains("raw: RR, 1000, 1048576, 1, "));
  server.require_clean_quit();
}

TEST_CASE("either side notices the other's death on dapl-local", "[local]") {
  const Dapltest program = Dapltest::installed("-D dapl-local");
  kill_either_side(program, program);
}

TEST_CASE("the limit and function tests pass on dapl-local", "[local]") {
  run_local_modes(Dapltest::installed("-D dapl-local"), "-d -w 16 -m 200", 200);
}

TEST_CASE("the limit test passes when descriptors run out", "[local]") {
  Dapltest program = Dapltest::installed("-D dapl-local");
  program.command = words("prlimit --nofile=64") + program.command;
  const Outcome outcome = program.run('L', "-m 1000");
  require_pass(outcome, "limit_size_lmr");
  CHECK_THAT(outcome.out, !contains("PSPs created: 1000"));
}

TEST_CASE("the classic manual's examples work on the software device", "[local]") {
  run_manual_examples(R"(libdaploscm.so.2 dapl.2.0 "soft lo" "")", 555);
}

TEST_CASE("clients pass between two hosts on dapl-soft", "[two_hosts]") {
  const TwoHosts hosts;
  serve_everything(on_host(hosts.first, "-D dapl-soft"), on_host(hosts.second, "-D dapl-soft"));
}

TEST_CASE("either side notices the other's death between two hosts", "[two_hosts]") {
  const TwoHosts hosts;
  kill_either_side(on_host(hosts.first, "-D dapl-soft"), on_host(hosts.second, "-D dapl-soft"));
}

TEST_CASE("the limit and function tests pass on dapl-soft", "[two_hosts]") {
  const TwoHosts hosts;
  run_local_modes(on_host(hosts.first, "-D dapl-soft"), "-m 50", 50);
}

TEST_CASE("clients pass on dapl-verbs", "[scm]") {
  const Dapltest program = Dapltest::installed("-D dapl-verbs");
  serve_everything(program, program);
}

TEST_CASE("either side notices the other's death on dapl-verbs", "[scm]") {
  const Dapltest program = Dapltest::installed("-D dapl-verbs");
  kill_either_side(program, program);
}

TEST_CASE("the limit and function tests pass on dapl-verbs, which is the default", "[scm]") {
  const Dapltest program = Dapltest::installed("");
  require_pass(program.run('L', "-d -m 1 limit_pz"), "Using dapl-verbs\n");
  run_local_modes(program, "-w 2 -m 20", 20);
}

TEST_CASE("either side notices the other's death on cma", "[cma]") {
  const Dapltest program = Dapltest::in_guest(false, "-D cma");
  kill_either_side(program, program);
}

TEST_CASE("the limit and function tests pass on cma", "[cma]") {
  run_local_modes(Dapltest::in_guest(false, "-D cma"), "-d -w 16 -m 20", 20);
}

TEST_CASE("the classic manual's examples work on cma", "[cma]") {
  run_manual_examples(R"(libdaplofa.so.2 dapl.2.0 "d0 0" "")", 5);
}

}  // namespace dapl::test
