// Our dapltest and OFA DAPL's, each on its own libraries, in the guest.

#include <optional>

#include "test/dapltest/harness.hpp"
#include "test/support/on_one_cpu.hpp"

namespace dapl::test {
namespace {

void run_pairings(const std::string& entry) {
  const bool reference_server = GENERATE(false, true);
  const bool reference_client = GENERATE(false, true);
  CAPTURE(reference_server, reference_client);
  std::optional<OnOneCpu> together;
  if (reference_server && reference_client) together.emplace();
  // The reference's server hangs on a qualifier that an earlier pairing has not quite released.
  const int qualifier = 20000 + (reference_server ? 3000 : 0) + (reference_client ? 6000 : 0);
  const std::string options = text("-D {} -n {}", entry, qualifier);
  Server server(Dapltest::in_guest(reference_server, options), Dapltest::in_guest(reference_client, options));

  // The tests that follow show that the server has come to no harm.
  if (reference_server && !reference_client) {
    require_failure(server.run_client('P', "-d -b SR"), "DAT_MODEL_NOT_SUPPORTED",
                    "the server cannot run -b SR: it is OFA DAPL's dapltest");
    server.process().wait_for_line("Service Point Ready");
  }
  // With several segments, the reference validates RDMA only for sizes that are multiples of 256.
  for (const char* test :
       {"-i 5 -V -t 2 -w 3 client SR 4096 2 server RW 65536 server SR 100 3",
        "-i 5 -V client RW 256 2 server RR 512 3 server RW 1024 4 client RR 1000",
        "-i 5 -V -P client SR 100 2 -f server SR 768 -f", "-i 5 -V -r -t 2 -w 2 client SR 256 server RR 256",
        "-i 20 client SR 512 client RW 100 server SR 512"}) {
    server.require_test('T', test);
  }
  CHECK_THAT(server.require_test('P', "-i 20 RW 65536 2"), contains("raw: RW, 20, 65536, 2, 20, "));
  CHECK_THAT(server.require_test('P', "-i 50 -m p RR 8192"), contains("raw: RR, 50, 8192, 1, "));
  if (!reference_client) require_pass(server.run_client('P', "-i 5 --sweep=256 RW 1024"), "\n      1024 ");
  server.require_clean_quit();
}

}  // namespace

TEST_CASE("every pairing of servers and clients passes on scm", "[reference_scm]") { run_pairings("scm"); }

TEST_CASE("every pairing of servers and clients passes on cma", "[reference_cma]") { run_pairings("cma"); }

}  // namespace dapl::test
