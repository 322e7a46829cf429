// The other suites trust these helpers to report a child that fails, hangs or says nothing.

#include <csignal>

#include "test/support/catch.hpp"
#include "test/support/network_namespace.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {

TEST_CASE("a child's outputs and status are kept apart") {
  const auto outcome = run({"sh", "-c", "echo one; echo two >&2; exit 3"});
  CHECK(outcome.out == "one\n");
  CHECK(outcome.err == "two\n");
  CHECK(outcome.status == 3);
}

TEST_CASE("a child sees only the environment it is given") {
  CHECK(run({"env"}, {{"A", "b c"}}).out == "A=b c\n");
}

TEST_CASE("a missing program is reported") {
  const auto outcome = run({"/no/such/program"});
  CHECK(outcome.status == 127);
  CHECK_THAT(outcome.err, contains("/no/such/program"));
}

TEST_CASE("each line is awaited once, and a wait fails when the child ends without it") {
  Process child({"printf", R"(ready 1\nother\nready 2\n)"});
  CHECK(child.wait_for_line("ready") == "ready 1");
  CHECK(child.wait_for_line("ready") == "ready 2");
  CHECK_THROWS_WITH(child.wait_for_line("ready"), contains("ended with status 0"));
}

TEST_CASE("a child that hangs fails the wait, and can be killed") {
  Process child({"sleep", "infinity"});
  CHECK_THROWS_WITH(child.wait(Duration(20)), contains("still running"));
  CHECK_THROWS_WITH(wait_for_listener(child, 4000, Duration(20)), contains("nothing listens"));
  child.kill(SIGTERM);
  CHECK(child.wait().status == 128 + SIGTERM);
}

TEST_CASE("destructors kill a child and remove a folder") {
  pid_t pid = 0;
  std::filesystem::path file;
  {
    const Process child({"sleep", "infinity"});
    TemporaryFolder folder;
    pid = child.pid();
    file = folder.write("deep/file", "content");
    CHECK(read_file(file) == "content");
  }
  CHECK(::kill(pid, 0) == -1);
  CHECK_FALSE(std::filesystem::exists(file.parent_path().parent_path()));
}

TEST_CASE("two hosts reach each other") {
  const TwoHosts hosts;
  // Nothing listens there, so the refusal can only have come across the link.
  const auto try_connect = std::string(": </dev/tcp/") + TwoHosts::second_address + "/4000";
  CHECK_THAT(run(hosts.first.inside({"bash", "-c", try_connect})).err, contains("Connection refused"));
  CHECK_THAT(run(hosts.first.inside(words("ip address"))).out,
             !contains(TwoHosts::second_address + std::string("/")));
}

}  // namespace dapl::test
