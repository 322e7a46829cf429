// dapltest as a person sees it: the progress line, and Ctrl-C.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "test/dapltest/harness.hpp"

namespace dapl::test {
namespace {

constexpr std::string_view erase_line = "\r\033[K";
constexpr std::array endless_tests{std::pair{'T', "-d -i 4000000000 -t 2 -w 2 -V -P client RW server RR"},
                                   std::pair{'P', "-d -i 4000000000 -m p -p 4 RW"}};

/// The tests may themselves run as a background job, which ignores SIGINT.
Dapltest interruptible() {
  Dapltest program = Dapltest::installed("-D dapl-local");
  program.command = words("env --default-signal=INT") + program.command;
  return program;
}

class Terminal {
 public:
  Terminal() : master_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    REQUIRE(grantpt(master_) == 0);
    REQUIRE(unlockpt(master_) == 0);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { close(master_); }

  /// `program`, with its standard error on this terminal.
  [[nodiscard]] Dapltest attach(Dapltest program) const {
    program.command = Arguments{"sh", "-c", R"(exec "$@" 2>"$0")", ptsname(master_)} + program.command;
    return program;
  }

  /// All that has been written so far.
  const std::string& received() {
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(master_, block.data(), block.size())) > 0;) {
      received_.append(block.data(), static_cast<std::size_t>(size));
    }
    return received_;
  }

  bool receives(std::string_view part) {
    return eventually([&] { return received().find(part) != std::string::npos; });
  }

 private:
  int master_;
  std::string received_;
};

}  // namespace

TEST_CASE("a long run shows its progress on a terminal only, and erases it", "[terminal]") {
  const auto [mode, endless] = GENERATE(from_range(endless_tests));
  const std::string options = text("-s 127.0.0.1 {}", endless);
  Server server(interruptible());
  Terminal terminal;
  Terminal dumb_terminal;
  Dapltest dumb = dumb_terminal.attach(interruptible());
  dumb.environment["TERM"] = "dumb";

  // These two clients start first, so they have run long enough once the third shows its line.
  Process logged = interruptible().start(mode, options);
  Process on_dumb = dumb.start(mode, options);
  logged.wait_for_line("All connections are up");
  on_dumb.wait_for_line("All connections are up");
  Process watched = terminal.attach(interruptible()).start(mode, options);
  CHECK(terminal.receives(
      text("{}{}: 0% after ", erase_line, mode == 'T' ? "Transaction test" : "RW of 4096 bytes")));
  CHECK(terminal.receives(" to go"));
  CHECK(logged.err().empty());
  CHECK(dumb_terminal.received().empty());

  watched.kill(SIGINT);
  CHECK_THAT(watched.wait().out, !contains("\r"));
  CHECK(terminal.receives(text("{}dapltest: interrupted by SIGINT", erase_line)));
}

TEST_CASE("an interrupted client says so, ends by the signal, and leaves the server working", "[terminal]") {
  const auto [mode, endless] = GENERATE(from_range(endless_tests));
  const int signal = GENERATE(SIGINT, SIGTERM);
  Server server(interruptible());
  Process client = server.start_client(mode, endless);
  client.wait_for_line("All connections are up");
  client.kill(signal);

  const Outcome outcome = client.wait();
  CHECK(outcome.status == 128 + signal);
  CHECK(outcome.err == text("dapltest: interrupted by {}", signal == SIGINT ? "SIGINT\n" : "SIGTERM\n"));
  CHECK_THAT(outcome.out, contains("Test Error: DAT_ABORT\n") && !contains("End of Work"));
  server.process().wait_for_line("Test Error: DAT_");
  server.require_test('T', "-i 5 -V client RW");
}

TEST_CASE("a client that waits for a stopped server can be interrupted", "[terminal]") {
  Server server(interruptible());
  server.process().kill(SIGSTOP);
  Process client = server.start_client('Q', "--timeout 3600");
  client.wait_for_line("Starting Test");
  client.kill(SIGINT);
  CHECK(client.wait().status == 128 + SIGINT);
  CHECK_THAT(client.err(), contains("interrupted by SIGINT"));
}

TEST_CASE("an interrupted server ends its tests, and closes its adapter in good order", "[terminal]") {
  const auto [mode, endless] = GENERATE(from_range(endless_tests));
  Server server(interruptible());
  Process client = server.start_client(mode, endless);
  client.wait_for_line("All connections are up");
  server.process().kill(SIGINT);

  const Outcome outcome = server.process().wait();
  CHECK(outcome.status == 128 + SIGINT);
  CHECK_THAT(outcome.out, contains("):  Exiting.\n"));  // Printed only after a graceful close.
  require_failure(client.wait(), "Test Error: DAT_", "");
}

TEST_CASE("an idle server ends without an error, unless it was told to ignore Ctrl-C", "[terminal]") {
  Dapltest shielded = Dapltest::installed("-D dapl-local");
  shielded.command = words("env --ignore-signal=INT") + shielded.command;
  Server server(shielded);
  server.process().kill(SIGINT);
  server.require_test('T', "-i 5 -V");
  server.process().wait_for_line("Transaction Test Finished");  // The client may end first.
  server.process().kill(SIGTERM);

  const Outcome outcome = server.process().wait();
  CHECK(outcome.status == 128 + SIGTERM);
  CHECK(outcome.err.empty());
  CHECK_THAT(outcome.out, contains("):  Exiting.\n") && !contains("DAT_"));
}

}  // namespace dapl::test
