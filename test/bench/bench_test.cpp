// The benchmark runs, and its data checks can fail. Nothing here depends on speed.

#include <vector>

#include "test/bench/payload.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

std::string client_output(const std::string& link, const std::string& plan, const Arguments& launcher = {}) {
  const Environment environment{{"LD_LIBRARY_PATH", paths::prefix().lib}, {"DAPL_SOFT_LINK", link}};
  const Arguments program = launcher + Arguments{paths::build().bin / "dapl_bench", "--port", "4000"};

  Process server(program, environment);
  server.wait_for_line("Waiting for connection");
  Process client(program + words("--host 127.0.0.1 --pattern " + plan), environment);
  const Outcome outcome = client.wait();

  INFO(client.transcript() << server.transcript());
  REQUIRE(outcome.status == 0);
  CHECK(server.wait().status == 0);
  return outcome.out;
}

double figure(const std::string& output, const std::string& meaning) {
  const std::size_t line_end = output.find(meaning);
  REQUIRE(line_end != std::string::npos);
  return std::stod(output.substr(output.rfind('\n', line_end) + 1));
}

}  // namespace

TEST_CASE("the full check notices any wrong byte, and a stale payload") {
  std::vector<std::byte> message(GENERATE(1U, 7U, 8U, 15U, 16U, 100U));
  bench::fill(message, 2);
  bench::stamp(message, 5);
  CHECK_NOTHROW(bench::verify(message, 2, 5));
  if (message.size() > 16) CHECK_THROWS(bench::verify(message, 1, 5));
  for (auto& byte : message) {
    byte ^= std::byte{1};
    CHECK_THROWS(bench::verify(message, 2, 5));
    byte ^= std::byte{1};
  }
}

TEST_CASE("the quick check notices another message, and damage to either end") {
  std::vector<std::byte> message(GENERATE(1U, 8U, 100U));
  bench::stamp(message, 5);
  CHECK_NOTHROW(bench::check_stamp(message, 5));
  CHECK_THROWS(bench::check_stamp(message, 6));
  const bool at_front = GENERATE(true, false);
  (at_front ? message.front() : message.back()) ^= std::byte{1};
  CHECK_THROWS(bench::check_stamp(message, 5));
}

TEST_CASE("a row gives each placing of the cores, against the peer that is hardest to beat there") {
  TemporaryFolder folder;
  const std::string pairs = folder.write("pairs",
                                         "apart|0.25|slow|0.3|0.6|\n"
                                         "apart|0.25|fast|0.3|0.4|\n"
                                         "together|0.07|slow|0.2|0.1|\n"
                                         "together|0.08|slow|0.1|0.1|\n"
                                         "together|0.09|slow|0.6|0.4|\n"
                                         "together|0.07|fast|0.2|0.2|\n");
  const Outcome outcome = run({"awk", "-v", "row=shm|title|latency|8|<= 1.0", "-f", ROW_AWK, pairs});
  REQUIRE(outcome.status == 0);
  CHECK(words(outcome.out) == words("shm title us together 0.08 3 0.200 0.100 slow 1.50 <= 1.0 MISSED "
                                    "shm title us apart 0.25 1 0.300 0.400 fast 0.75 <= 1.0 holds"));
}

TEST_CASE("an idle end takes at most 8 KiB on shared memory, however deep its queues are") {
  const auto [link, most] = GENERATE(table<std::string, double>({{"auto", 8}, {"tcp", 12}}));
  const double kibibytes =
      figure(client_output(link, "latency --messages 1 --idle 1000 --idle-depth 4096"), " KiB a connection");
  CHECK(kibibytes > 1);
  CHECK(kibibytes <= most);
}

TEST_CASE("an end that was busy 2 s ago takes at most 16 KiB on shared memory") {
  const std::string output = client_output("auto", "busy-once --size 65536 --messages 48 --idle 500");
  CHECK(figure(output, " KiB, 2 s after") > figure(output, " KiB a connection"));
  CHECK(figure(output, " KiB, 2 s after") <= 16);
}

TEST_CASE("two processes on one host have more connections than descriptors") {
  const std::string output =
      client_output("auto", "quiet-peer --messages 10 --idle 1000", {"prlimit", "--nofile=40"});
  CHECK_THAT(output, contains("data verified"));
}

TEST_CASE("every pattern runs on the installed libraries") {
  const std::string link = GENERATE(as<std::string>{}, "auto", "tcp");
  const std::string plan = GENERATE(
      as<std::string>{}, "latency --size 8 --messages 50", "latency --size 65536 --messages 50",
      "write-latency --size 8 --messages 50", "stream --size 1048576 --messages 100",
      "rate --size 8 --messages 1000", "quiet-peer --messages 20 --idle 12", "stopped-polling --messages 2",
      "latency --messages 50 --wait --idle 12 --idle-depth 256 --regions 40");
  CHECK_THAT(client_output(link, plan), contains("data verified"));
}

}  // namespace dapl::test
