#include <filesystem>
#include <fstream>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

void run_scenario(const Arguments& options, const char* name, std::size_t count, const char* link = "auto") {
  const Outcome outcome = run(words("valgrind --quiet --error-exitcode=9 --fair-sched=yes") + options +
                                  Arguments{SCENARIOS, name, text("{}", count)},
                              {{"DAT_OVERRIDE", SCENARIOS_CONF}, {"DAPL_SOFT_LINK", link}}, 2 * test_timeout);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
}

/// The instructions of all threads, between the scenario's two marks.
double instructions(const char* name, std::size_t count) {
  const TemporaryFolder folder;
  const std::string profile = folder.path() / "profile";
  run_scenario(words("--tool=callgrind --zero-before=begin_counting --dump-before=end_counting") +
                   Arguments{"--callgrind-out-file=" + profile},
               name, count);
  std::ifstream file(profile + ".1");
  double total = 0;
  for (std::string word; file >> word;) {
    if (word == "summary:") file >> total;
  }
  REQUIRE(total > 0);
  return total;
}

TEST_CASE("Memcheck treats what a peer has written as initialised") {
  const char* link = GENERATE("auto", "tcp");
  CAPTURE(link);
  run_scenario({"--suppressions=" SUPPRESSIONS}, "read_written_memory", std::size_t{1} << 20, link);
}

TEST_CASE("freeing an endpoint costs the same, however many events its EVD holds") {
  CHECK(instructions("free_endpoints", 400) / instructions("free_endpoints", 50) < 8 * 1.25);
}

TEST_CASE("a completion costs the same, however many graceful disconnects wait on its EVD") {
  const char* const scenario = "complete_beside_disconnects";
  // The threads' timers make the count vary by a fifth. A cost for each disconnect gives nearly 4.
  CHECK(instructions(scenario, 200) / instructions(scenario, 20) < 2);
}

TEST_CASE("ucm's messages and timers cost the same, however many handshakes are under way") {
  const char* const scenario = "connect_beside_handshakes";
  // The heap and the simulator's own queue, which is a tree, add a quarter.
  CHECK(instructions(scenario, 10'000) / instructions(scenario, 200) < 1.5);
}

}  // namespace
}  // namespace dapl::test
