// Against a real subnet administrator: opensm with a QoS policy, on ibsim's fabric.
//
// A process joins that fabric once, and takes its port's state as it is then. So the lookups run in children.

#include <sys/wait.h>

#include <csignal>
#include <deque>

#include "test/conformance/fixture/child.hpp"
#include "test/path/fake_sa.hpp"
#include "test/path/lookups.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

/// The subnet manager is on "a", and we are on "b". The link to "c" is narrower.
constexpr const char* topology = R"(Switch 4 "switch"
[1] "a"[1]
[2] "b"[1]
[3] "c"[1] w=1

Hca 1 "a"
[1] "switch"[1]

Hca 1 "b"
[1] "switch"[2]

Hca 1 "c"
[1] "switch"[3] w=1
)";

/// The policy singles out the port of "c", by the GUID that ibsim gives it.
constexpr const char* policy = R"(qos-ulps
default : 3
any, target-port-guid 0x100005 : 6
end-qos-ulps
)";

constexpr unsigned lid_of_a = 1;
constexpr unsigned own_lid = 3;
constexpr unsigned lid_of_c = 4;

class Simulation {
 public:
  Simulation() {
    const auto listens = [] { return read_file("/proc/net/unix").find("@sim:ctl") != std::string::npos; };
    expect(eventually(listens), "ibsim to listen:\n" + simulator_.transcript());
  }

  void start_manager() {
    // Fixed LIDs, by port GUID.
    folder_.write("guid2lid", "0x100001 0x1 0x1\n0x200000 0x2 0x2\n0x100003 0x3 0x3\n0x100005 0x4 0x4\n");
    Environment environment = on("a");
    environment["LD_LIBRARY_PATH"] = std::getenv("DAPL_TEST_OPENSM_LIBRARIES");
    environment["OSM_TMP_DIR"] = environment["OSM_CACHE_DIR"] = folder_.path();
    const Arguments command{
        "opensm", "-F", folder_.write("opensm.conf", ""), "-Q", "-Y", folder_.write("policy", policy), "-e",
        "-d2",    "-f", folder_.write("log", "")};
    manager_.emplace(simulated(command), environment);
    const auto is_up = [&] {
      return read_file(folder_.path() / "log").find("SUBNET UP") != std::string::npos;
    };
    static_cast<void>(eventually([&] { return is_up() || !manager_->running(); }));
    expect(is_up(), "the subnet to come up:\n" + manager_->transcript() + read_file(folder_.path() / "log"));
    // opensm logs "SUBNET UP" shortly before it answers queries.
    expect(eventually([this] { return saquery(lid_of_a).find("PathRecord") != std::string::npos; }),
           "an answer");
  }

  void stop_manager() {
    manager_->kill(SIGSTOP);
    siginfo_t change{};
    checked(waitid(P_PID, static_cast<id_t>(manager_->pid()), &change, WSTOPPED), "waitid");
  }

  /// Runs a program on our node.
  Outcome run_program(const Arguments& command) { return run(simulated(command), on("b")); }

  std::string saquery(unsigned lid) {
    return run_program({"saquery", "--src-to-dst", text("{}:{}", own_lid, lid)}).out;
  }

  Outcome datinfo(const std::string& arguments) {
    return run_program(Arguments{paths::build().bin / "datinfo"} + words(arguments));
  }

  /// Runs `body` on our node, which fails if that throws.
  bool passes(const std::function<void()>& body) {
    Child child([&](const Channel&) {
      std::filesystem::current_path(folder_.path());
      setenv("SIM_HOST", "b", 1);
      body();
    });
    return child.succeeds();
  }

 private:
  /// The simulator's library keeps files in the working directory.
  [[nodiscard]] Arguments simulated(const Arguments& command) const {
    return Arguments{"env", "-C", folder_.path(), "ibsim-run"} + command;
  }
  static Environment on(const char* node) {
    Environment environment = path_only();
    environment["SIM_HOST"] = node;
    environment["DAT_OVERRIDE"] = paths::source() / "test/path/dat.conf";
    return environment;
  }

  TemporaryFolder folder_;
  Process simulator_{{"ibsim", "-s", "-n", folder_.write("topology", topology)}};
  std::optional<Process> manager_;
};

sa::PidGuarded<sa::PathResolver> new_resolver() {
  return sa::PathResolver::create(sa::first_active_port(), 0, long_timeout);
}

/// What saquery prints after "name....".
std::string field_of(const std::string& listing, const std::string& name) {
  const std::size_t label = listing.find('\t' + name + '.');
  expect(label != std::string::npos, text("{} in {}", name, listing));
  const std::size_t start = listing.find_first_not_of('.', label + 1 + name.size());
  return listing.substr(start, listing.find('\n', start) - start);
}

std::string written(const sa::Record::Gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> words{};
  return inet_ntop(AF_INET6, gid.data(), words.data(), words.size());
}

TEST_CASE("our answer equals saquery's, with the service level of the QoS policy", "[simulator]") {
  Simulation simulation;
  simulation.start_manager();
  for (const auto& destination : {std::pair(lid_of_a, 3U), std::pair(lid_of_c, 6U)}) {
    const std::string listing = simulation.saquery(destination.first);
    INFO(listing);
    const auto number = [&](const char* name) { return std::stoul(field_of(listing, name), nullptr, 0); };
    CHECK(number("sl") == destination.second);
    CHECK(simulation.passes([&] {
      const sa::Record ours = TestLookup(*new_resolver(), destination.first).record();
      expect(ours.path.service_level == number("sl"), "the same service level");
      expect(ours.path.mtu_code == (number("mtu") & 0x3fU), "the same MTU");
      expect(ours.path.rate_code == (number("rate") & 0x3fU), "the same rate");
      expect(ours.path.lifetime_code == (number("pkt_life") & 0x3fU), "the same lifetime");
      expect(ours.partition_key == number("pkey"), "the same partition key");
      expect(ours.source_lid == number("slid") && ours.destination_lid == number("dlid"), "the same LIDs");
      expect(written(ours.source_gid) == field_of(listing, "sgid") &&
                 written(ours.destination_gid) == field_of(listing, "dgid"),
             "the same GIDs");
    }));
  }
}

TEST_CASE("a thousand lookups of one destination send one query", "[simulator]") {
  Simulation simulation;
  simulation.start_manager();
  CHECK(simulation.passes([] {
    const auto resolver = new_resolver();
    const unsigned before = mads_sent();
    std::deque<TestLookup> at_once;
    while (at_once.size() < 1000) at_once.emplace_back(*resolver, lid_of_a);
    for (const TestLookup& lookup : at_once) expect(lookup.path().service_level == 3, "the path");
    for (int count = 0; count < 1000; ++count)
      expect(TestLookup(*resolver, lid_of_a).path().service_level == 3, "the path, later on");
    expect(mads_sent() == before + 1, text("one query, not {}", mads_sent() - before));
  }));
}

TEST_CASE("datinfo --path prints the path, or fails and says why", "[simulator]") {
  Simulation simulation;
  const auto fails_with = [&](const std::string& arguments, const std::string& cause, int status = 1) {
    const Outcome outcome = simulation.datinfo(arguments);
    CAPTURE(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, contains(cause));
  };
  fails_with("--path 1", "there is no active InfiniBand port");
  fails_with("--path 1 simulated", "port 1 of ibsim0 knows no subnet manager");

  simulation.start_manager();
  for (const char* arguments : {"--path 1", "--path 0x1 simulated", "first --path 1"}) {
    const Outcome outcome = simulation.datinfo(arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, contains("\nSL: 3\nMTU: 2048\nRate: 10 Gb/s\nPacket lifetime: 18 (1074 ms)\n"));
  }
  CHECK_THAT(simulation.datinfo("--path 4").out, contains("\nSL: 6\n") && contains("Rate: 2.5 Gb/s"));
  CHECK_THAT(simulation.datinfo("--json --path 4").out,
             contains(R"("sl": 6,)") && contains(R"("dlid": 4,)") && contains(R"("rate_mbps": 2500,)"));
  CHECK_THAT(simulation.datinfo("--json --path 99").out, contains(R"("error": "no path to LID 99)"));
  fails_with("--path 99", "no path to LID 99: the subnet administrator knows none");
  fails_with("--path 1 absent", "the MAD device for port 2 of ibsim0 does not exist");
  fails_with("--path 1 dapl-local", "the software device");
  fails_with("--path 1 unheard-of", "unheard-of");
  for (const char* lid : {"0", "0xc000", "65537", "-1", "seven"})
    fails_with(text("--path={}", lid), "--path", 2);

  simulation.stop_manager();
  CHECK(time_of([&] { fails_with("--path 1", "administrator at LID 1 does not answer"); }) <
        std::chrono::seconds(10));
}

TEST_CASE("with the subnet manager stopped, a wake-up and a close come in time", "[simulator]") {
  Simulation simulation;
  simulation.start_manager();
  simulation.stop_manager();
  CHECK(simulation.passes([] {
    const InfiniBandPort own = sa::first_active_port();
    CountingPort counting(own);
    counting.port.send(sa::encode({1, own_lid, lid_of_a, 0xffff}), sa::attributes_of(own).sa_address,
                       test_timeout);
    expect_interruptible(counting);
  }));
  CHECK(simulation.passes([] {
    expect_under_100_ms("a close", [] {
      auto resolver = new_resolver();
      const unsigned before = mads_sent();
      std::optional<TestLookup> lookup(std::in_place, *resolver, lid_of_a);
      expect(eventually([&] { return mads_sent() > before; }), "a query");
      expect(!eventually([&] { return lookup->has_ended(); }, quiet_period), "no answer");
      return time_of([&] {
        lookup.reset();
        resolver.reset();
      });
    });
  }));
}

}  // namespace
}  // namespace dapl::test
