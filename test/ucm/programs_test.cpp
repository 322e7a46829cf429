// Whole programs on ucm: two peers that lose datagrams, the reference as either of them, and our tools.

#include "test/dapltest/harness.hpp"
#include "test/interop/exchange.hpp"

namespace dapl::test {
namespace {

constexpr std::uint64_t qualifier = 4'200'000;  // Each stack must fold it into the same port.

/// `lost` has a digit for each operation. The first copy of each such message that this end sends is lost.
PeerSetup peer_on(const paths::Tree& stack, const std::string& profile, const std::string& lost = "") {
  return {stack,
          {{"LD_PRELOAD", paths::adapter_profile()},
           {"DAPL_TEST_PROFILE", profile},
           {"DAPL_TEST_LOST", lost},
           {"DAPL_UCM_REP_TIME", "100"},
           {"DAPL_UCM_RTU_TIME", "100"},
           {"DAPL_UCM_TIMER", "20"}}};
}

void check_were_lost(const std::string& operations, const std::string& log) {
  for (const char operation : operations) CHECK_THAT(log, contains(text("lost operation {}\n", operation)));
}

// RoCE; and InfiniBand, on an adapter that sends a while after the post.
TEST_CASE("our two ends get each event once, though every message is lost once", "[loss]") {
  const std::string every = "1234567";
  const PeerSetup end = peer_on(paths::build(), GENERATE("hns", "hfi1"), every);
  check_were_lost(every, check_exchange(end, end, qualifier));
}

TEST_CASE("the address of a port that requires a GRH says so, and a plain port reaches it", "[tools]") {
  const Dapltest program{
      {paths::build().bin / "dapltest"}, {{"DAT_OVERRIDE", paths::guest_conf()}}, "-D ucm"};
  Server server(under_profile(program, "mlx5-vf"), under_profile(program, "mlx5"));
  CHECK_THAT(server.process().out(), contains(",grh=1"));
  server.require_test('T', "-i 1 client SR 64 server SR 64");
  server.require_clean_quit();
}

TEST_CASE("a send that fails stops the queue pair only for a moment", "[loss]") {
  PeerSetup end = peer_on(paths::build(), "mlx5-vf", "12");
  end.environment["DAPL_TEST_LOSS"] = "failure";
  CHECK_THAT(check_exchange(end, end, qualifier), contains("restarting the connection manager's queue pair"));
}

// The reference routes by LID alone, hence an InfiniBand profile. Only what our own resends make up for is
// lost: the reference's thread can go to sleep without its timer, and then never resends.
TEST_CASE("our end and the reference's reject, accept, transfer and disconnect despite losses",
          "[reference]") {
  const bool reference_listens = GENERATE(true, false);
  CAPTURE(reference_listens);
  const PeerSetup ours = peer_on(paths::build(), "mlx5", "126");
  const PeerSetup theirs = peer_on(paths::reference(), "mlx5", "2457");
  const std::string log =
      check_exchange(reference_listens ? theirs : ours, reference_listens ? ours : theirs, qualifier);
  check_were_lost(reference_listens ? "12467" : "2567", log);
}

TEST_CASE("dapltest's client takes the address that its server prints, and no other", "[tools]") {
  const Dapltest program{
      {paths::build().bin / "dapltest"}, {{"DAT_OVERRIDE", paths::guest_conf()}}, "-D ucm"};
  Server server(program);
  CHECK_THAT(server.process().out(), contains("Server Net Address: qpn="));
  server.require_test('T', "-i 5 -t 2 -w 2 -V client SR 4096 server RW 65536 server SR 256");
  server.require_test('P', "-i 1 RR 65536");
  require_failure(program.run('Q', "-s 198.18.0.1"), "DAT_INVALID_ADDRESS", "the one that the server prints");
  server.require_clean_quit();
}

TEST_CASE("datinfo --check passes on a ucm entry", "[tools]") {
  const Outcome check = run({paths::build().bin / "datinfo", "--check", "ucm"},
                            {{"DAT_OVERRIDE", paths::guest_conf()}}, 3 * test_timeout);
  INFO(check.out << check.err);
  CHECK(check.status == 0);
  CHECK_THAT(check.out, contains("\nucm: passed: "));
}

TEST_CASE("datinfo says why an adapter cannot serve a ucm entry", "[tools]") {
  const auto [profile, ports, cause] = GENERATE(table<std::string, std::string, std::string>(
      {{"qedr", "ethernet:100", "has no datagram queue pairs"}, {"mlx5", "infiniband:100:down", "is DOWN"}}));
  Environment environment = peer_on(paths::build(), profile).environment;
  environment.insert({{"DAT_OVERRIDE", paths::guest_conf()}, {"DAPL_TEST_PORTS", ports}});
  const Outcome outcome = run({paths::build().bin / "datinfo", "ucm"}, environment);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains(cause));
}

}  // namespace
}  // namespace dapl::test
