// dapltest as a script sees it.

#include <algorithm>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "test/dapltest/harness.hpp"

namespace dapl::test {
namespace {

using nlohmann::json;

/// Requires that the whole output is one object on one line, which agrees with the exit status.
json summary_of(const Outcome& outcome, int status = 0) {
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == status);
  REQUIRE(count_of("\n", outcome.out) == 1);
  json summary = json::parse(outcome.out);
  REQUIRE(summary.at("event") == "summary");
  REQUIRE(summary.at("passed") == (status == 0));
  REQUIRE(summary.contains("cause") == (status != 0));
  return summary;
}

void check_includes(const json& object, const json& wanted) {
  for (const auto& field : wanted.items()) {
    INFO(field.key() << " in " << object.dump());
    CHECK(object.at(field.key()) == field.value());
  }
}

}  // namespace

TEST_CASE("a transaction test's JSON counts what moved", "[json]") {
  Server server(local());
  const json summary = summary_of(server.run_client(
      'T', "--json -d -i 10 -t 2 -w 3 client SR 100 2 server SR 7 client RR 1000 server RW 30"));
  check_includes(summary,
                 {{"mode", "transaction"}, {"entry", "dapl-local"}, {"server_address", "127.0.0.1"}});
  REQUIRE(summary.at("results").size() == 1);
  check_includes(summary["results"][0], {{"operations", 240},
                                         {"validated", false},
                                         {"bytes_sent", 12000},
                                         {"bytes_received", 420},
                                         {"bytes_read", 60000},
                                         {"bytes_written", 1800}});
  server.require_clean_quit();
}

TEST_CASE("a sweep doubles the size, and ends at the one that is named", "[json]") {
  Server server(local());
  const json results =
      summary_of(server.run_client('P', "--json -i 200 --sweep=100 RR 1000 2")).at("results");
  std::vector<int> sizes;
  for (const json& result : results) {
    sizes.push_back(result.at("segment_size"));
    check_includes(result, {{"operation", "RR"},
                            {"segments", 2},
                            {"bytes", 400 * sizes.back()},
                            {"bidirectional", false},
                            {"latency_method", "completion"}});
    const double bytes = result.at("bytes_per_second").get<double>() * result.at("seconds").get<double>();
    CHECK(std::lround(bytes) == 400L * sizes.back());
    std::vector<double> latencies;
    for (const char* figure : {"min", "p50", "p90", "p99", "p999", "max"}) {
      latencies.push_back(result.at(text("latency_{}_us", figure)));
    }
    CHECK(latencies.front() > 0);
    CHECK(std::is_sorted(latencies.begin(), latencies.end()));
  }
  CHECK(sizes == std::vector{100, 200, 400, 800, 1000});

  const Outcome table = server.run_client('P', "-i 5 --sweep RW");
  for (const char* size : {"\n         1 ", "\n      4096 ", "\n   1048576 "}) require_pass(table, size);
  CHECK(count_of("Starting Test", table.out) == 1);
  server.require_clean_quit();
}

TEST_CASE("a bidirectional sweep has each direction, and names its latency's method", "[json]") {
  Server server(local());
  for (const auto& [operation, method] :
       {std::pair{"SR", "send_ping_pong"}, {"--ping-pong RW", "write_ping_pong"}}) {
    const json results =
        summary_of(server.run_client('P', text("--json -b -i 20 --sweep=50 {} 100", operation)))
            .at("results");
    REQUIRE(results.size() == 2);
    const json& result = results[1];
    check_includes(result, {{"bidirectional", true}, {"latency_method", method}, {"bytes", 4000}});
    for (const std::string side : {"client", "server"}) {
      const double seconds = result.at(side + "_seconds");
      CHECK(seconds <= result.at("seconds").get<double>());
      CHECK(std::lround(result.at(side + "_bytes_per_second").get<double>() * seconds) == 2000);
    }
  }
  server.require_clean_quit();
}

TEST_CASE("a server prints an object when it is ready, for each client, and at its end", "[json]") {
  Process server = local().start('S', "--json -d");
  const auto next_event = [&server] { return json::parse(server.wait_for_line("")); };
  check_includes(next_event(), {{"event", "ready"}, {"address", "127.0.0.1"}, {"qualifier", 62000}});

  require_pass(local().run('P', "-s 127.0.0.1 -i 5 RW"), "raw: ");
  check_includes(next_event(), {{"event", "client"}, {"mode", "performance"}, {"passed", true}});

  Process victim = local().start('T', "-s 127.0.0.1 -d -i 4000000000 -V");
  victim.wait_for_line("All connections are up");
  victim.kill(SIGKILL);
  const json failed = next_event();
  check_includes(failed, {{"mode", "transaction"}, {"peer", "127.0.0.1"}, {"passed", false}});
  CHECK_THAT(failed.at("verdict").get<std::string>(), contains("Test Error: DAT_"));

  check_includes(summary_of(local().run('Q', "-s 127.0.0.1 --json")), {{"mode", "quit"}});
  check_includes(next_event(), {{"mode", "quit"}, {"passed", true}});
  check_includes(next_event(), {{"event", "summary"}, {"mode", "server"}, {"passed", true}});
  CHECK(server.wait().status == 0);
}

TEST_CASE("the limit and function tests have a result each", "[json]") {
  CHECK(summary_of(local().run('L', "--json -m 5 limit_pz limit_rpost")).at("results") ==
        json::parse(R"([{"test": "limit_pz", "reached": 5}, {"test": "limit_rpost", "reached": 5}])"));
  const json full = summary_of(local().run('L', "--json limit_rpost")).at("results").at(0);
  CHECK(full.at("reached") == 16);
  CHECK(full.contains("refusal"));

  const json cases = summary_of(local().run('F', "--json -f pz case0 case2")).at("results");
  REQUIRE(cases.size() == 2);
  check_includes(cases[1], {{"case", 2}, {"result", "PASS"}});
}

TEST_CASE("a failure is JSON too, and the user's text stays text", "[json]") {
  check_includes(summary_of(local().run('T', "--json -x"), 1), {{"verdict", "Command line syntax error"}});
  check_includes(
      summary_of(local().run('P', "--json -s 127.0.0.1 RW"), 1),
      {{"verdict", "Test Error: DAT_CONNECTION_EVENT_NON_PEER_REJECTED"}, {"results", json::array()}});

  const Outcome odd = run(local().line('Q', "--json -D absent -s") + Arguments{"a\"\\\n\xff"});
  CHECK(summary_of(odd, 1).at("server") == "a\"\\\n\uFFFD");
  CHECK_THAT(odd.err, contains("dapltest: "));
}

TEST_CASE("the version is there for scripts, and the help stays text", "[json]") {
  const std::string version = summary_of(run(local().command + words("--version --json"))).at("version");
  CHECK(run(local().command + words("--version")).out == text("dapltest {}\n", version));
  require_pass(run(local().command + words("--json --help")), "Examples:");
}

}  // namespace dapl::test
