// datinfo and dapltest, as a site with that adapter would run them.

#include <cstdlib>

#include "test/conformance/fixture/connection.hpp"
#include "test/dapltest/harness.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

Environment under_same_profile() {
  Environment environment;
  for (const char* name : {"LD_PRELOAD", "LD_LIBRARY_PATH", "DAPL_TEST_PROFILE", "DAT_OVERRIDE"}) {
    if (const char* value = secure_getenv(name)) environment[name] = value;
  }
  return environment;
}

Dapltest dapltest_on_target() {
  static const SpareQualifier own;  // Another profile's server may be running.
  return {{paths::build().bin / "dapltest"},
          under_same_profile(),
          text("-D {} -n {}", target().entry, own.value())};
}

TEST_CASE("what is advertised works, and all else is refused as not supported", "[all]") {
  const Outcome check = run({paths::build().bin / "datinfo", "--check", target().entry}, under_same_profile(),
                            3 * test_timeout);
  INFO(check.out << check.err);
  CHECK(check.status == 0);
}

// With fewer iterations, for the guest's sake.
TEST_CASE("the README's dapltest lines pass", "[all]") {
  Server server(dapltest_on_target());
  server.require_test('T', "-i 5 -V client SR 4096 server RW 65536 server SR 256");
  server.require_test('P', "-i 1 RW 1048576");
  server.require_clean_quit();
}

TEST_CASE("dapltest's pipeline is as deep as the adapter allows with its segments", "[mlx5]") {
  Server server(dapltest_on_target());
  CHECK_THAT(server.require_test('P', "-i 3000 RW 1 30"), contains("raw: RW, 3000, 1, 30, 1500, "));
  server.require_clean_quit();
}

TEST_CASE("dapltest posts its receives in time, reads into sinks that allow it, and names the limit",
          "[iwarp]") {
  Server server(dapltest_on_target());
  server.require_test('T', "-i 5 -w 2 -V client RR 300 server RR 77 client SR 1 -f server SR 300 4 -f");
  server.require_test('T', "-i 20 client SR 8 client SR 8 server SR 8");
  require_failure(server.run_client('P', "RR 4096 2"), "DAT_INVALID_PARAMETER",
                  "at most 1 segment in a read, not 2");
  server.require_clean_quit();
}

}  // namespace
}  // namespace dapl::test
