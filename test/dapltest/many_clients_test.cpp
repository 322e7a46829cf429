#include <csignal>
#include <filesystem>
#include <future>
#include <iterator>

#include "test/dapltest/harness.hpp"

namespace dapl::test {
namespace {

std::ptrdiff_t count_in_proc(const Process& process, std::string_view folder) {
  return std::distance(std::filesystem::directory_iterator(text("/proc/{}/{}", process.pid(), folder)), {});
}

}  // namespace

TEST_CASE("a server outlasts hundreds of clients, some of them killed, and leaks nothing", "[many_clients]") {
  Server server(local());
  const auto descriptors = count_in_proc(server.process(), "fd");
  const auto threads = count_in_proc(server.process(), "task");
  // Together the clients need more qualifiers than the server's range has.
  for (int client = 0; client < 200; ++client) {
    const std::string options = text("-d -V -w 14 client RW 64 {}", client % 3 == 0 ? "-r " : "");
    if (client % 5 != 4) {
      server.require_test('T', options + "-i 1");
      continue;
    }
    Process victim = server.start_client('T', options + "-i 4000000000");
    victim.wait_for_line(client % 2 == 0 ? "first test qualifier" : "All connections are up");
    victim.kill(SIGKILL);
  }
  // The provider's own threads and doorbells may have come with the first connection.
  constexpr int providers_own = 4;
  CHECK(eventually([&] { return count_in_proc(server.process(), "fd") <= descriptors + providers_own; }));
  CHECK(eventually([&] { return count_in_proc(server.process(), "task") <= threads + providers_own; }));

  const Outcome outcome = server.quit();
  CHECK(outcome.status == 0);  // The graceful close succeeded, so no object was leaked.
  CHECK(count_of("Transaction Test Finished", outcome.out) == 200);
  CHECK(count_of("Test Error", outcome.out) == 40);
}

TEST_CASE("clients run side by side, past one that has stopped", "[many_clients]") {
  Server server(local(), "--timeout 3600");
  Process stopped = server.start_client('P', "-d -i 4000000000 -p 1 RW");
  stopped.wait_for_line("All connections are up");
  stopped.kill(SIGSTOP);

  std::vector<std::future<std::vector<Outcome>>> loops;
  for (const char* options :
       {"-i 20 -V -t 2 client RW", "-i 20 -V -r -w 3 server RR", "-i 20 -V -P", "-i 20 -V"}) {
    loops.push_back(std::async(std::launch::async, [&server, options] {
      std::vector<Outcome> outcomes(5);
      for (Outcome& outcome : outcomes) outcome = server.run_client('T', options);
      return outcomes;
    }));
  }
  for (auto& loop : loops) {
    for (const Outcome& outcome : loop.get()) require_pass(outcome, "Total WQE");
  }
  server.require_test('P', "-i 10 RR");
  stopped.kill(SIGKILL);
  CHECK(server.quit().status == 0);
}

TEST_CASE("a quit lets a running test finish", "[many_clients]") {
  const Dapltest program = Dapltest::installed("-D dapl-local -n 53000");
  Server server(program);
  Process client =
      server.start_client('T', "-d -i 3000 client SR 8 server SR 8 client RW 65536 server RR 65536");
  client.wait_for_line("All connections are up");
  client.kill(SIGSTOP);
  require_pass(server.run_client('Q'), "Quit_Cmd");
  client.kill(SIGCONT);
  require_pass(client.wait(), "Total WQE");
  require_pass(server.process().wait(), "Transaction Test Finished");
}

TEST_CASE("test qualifiers that are taken are skipped", "[many_clients]") {
  const Server first_occupant(local(), "-n 62001");
  const Server second_occupant(local(), "-n 62020");
  Server server(local());
  const std::string kind = GENERATE("", "-r");
  CHECK_THAT(server.require_test('T', "-d -i 5 -V -t 4 -w 8 " + kind), contains("qualifier is 62021;"));
  server.require_clean_quit();
}

TEST_CASE("a server on the last usable qualifier finds room for its tests", "[many_clients]") {
  Server server(Dapltest::installed("-D dapl-local -n 64535"));
  server.require_test('T', "-i 5 -V -w 4");
  server.require_clean_quit();
}

}  // namespace dapl::test
