// The cases tagged [job] run under the MPI that DAPL_TEST_MPI names.

#include <csignal>
#include <cstdlib>
#include <map>

#include "common/util/text.hpp"
#include "test/mpi/job.hpp"
#include "test/support/catch.hpp"
#include "test/support/count_of.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

Mpi chosen_mpi() {
  const std::map<std::string, Mpi> by_name{
      {"open_mpi_4", Mpi::open_mpi_4}, {"open_mpi_5", Mpi::open_mpi_5}, {"mpich", Mpi::mpich}};
  const char* name = std::getenv("DAPL_TEST_MPI");
  return name != nullptr ? by_name.at(name) : Mpi::open_mpi_4;
}

void require_all_traffic_carried(Job& job) {
  job.require_pass();
  for (const std::string& rank : job.ranks()) {
    CHECK(job.sum_of(rank, "received") > 4 << 20);
    CHECK(job.bytes_carried_to(rank) >= job.sum_of(rank, "received"));
  }
}

}  // namespace

TEST_CASE("on dapl-local, all of a job's messages go through the bridge", "[job]") {
  Job job({chosen_mpi(), "-D dapl-local", 5});
  require_all_traffic_carried(job);
}

TEST_CASE("on two hosts, the MPI keeps its shared memory and the bridge carries what crosses", "[job]") {
  const TwoHosts hosts;
  // Across hosts, the dynamic windows of Open MPI 4.1.1 to 4.1.4 wait for a lock that they hold.
  Job job({chosen_mpi(), "-D dapl-soft", 4, chosen_mpi() == Mpi::open_mpi_4 ? "static" : ""}, hosts, 2);
  job.require_pass();
  for (const std::string& rank : job.ranks()) CHECK(job.sum_of(rank, "ranks on the node") == 2);
  // Each rank's longest message, of 16 MiB, comes from the rank before it.
  CHECK(job.bytes_carried_to("2") > job.bytes_carried_to("1") + (8 << 20));
  CHECK(job.bytes_carried_to("0") > job.bytes_carried_to("3") + (8 << 20));
}

TEST_CASE("with --all-traffic and pt2pt, Open MPI 4 has dynamic windows on two hosts", "[open_mpi_4]") {
  const TwoHosts hosts;
  Job job({Mpi::open_mpi_4, "--all-traffic -D dapl-soft", 4, "brief"}, hosts, 2);
  job.environment["OMPI_MCA_osc"] = "pt2pt,sm";
  require_all_traffic_carried(job);
}

TEST_CASE("threads share messages and a window", "[job]") {
  const TwoHosts hosts;
  Job({chosen_mpi(), "-D dapl-soft", 4, "threads"}, hosts, 2).require_pass();
  Job({chosen_mpi(), "-D dapl-local", 2, "threads"}).require_pass();
}

TEST_CASE("a job reaches the children that it spawns", "[job]") {
  const auto require_children = [](Job&& job) {
    job.environment["HYDRA_ENV"] = "all";  // Which would end the spawn.
    job.require_pass();
    for (const char* child : {"child0", "child1"}) CHECK(job.bytes_carried_to(child) > 2 << 20);
  };
  const TwoHosts hosts;
  require_children(Job({chosen_mpi(), "-D dapl-soft", 2, "spawn"}, hosts, 2));
  require_children(Job({chosen_mpi(), "-D dapl-local", 2, "spawn"}));
}

TEST_CASE("20,000 unexpected messages of 4 bytes take little memory", "[open_mpi_4]") {
  Job job({Mpi::open_mpi_4, "-D dapl-local", 2, "flood"});
  job.require_pass();
  CHECK(job.sum_of("1", "KiB more") < 8 << 10);
}

TEST_CASE("a killed rank ends its job", "[job]") {
  Job job({chosen_mpi(), "-D dapl-local", 3, "kill"});
  job.require_failure();
  CHECK_THAT(job.output(), contains("killed\n"));
}

TEST_CASE("datinfo shows what each rank of a stuck job waits for", "[job]") {
  const Job job({chosen_mpi(), "-D dapl-local", 3, "stick"});
  Process launcher = job.start();
  const std::map<std::string, std::string> causes{
      {"0", "the peer has posted no receive that matches"},
      {"1", "the peer makes no call"},
      {"2", "messages have come, and this program makes no call"}};
  for (const auto& [rank, cause] : causes) {
    std::string shown;
    const bool is_shown = eventually([&, &rank = rank, &cause = cause] {
      const std::string options = text("--interval 0.05 --pid {}", job.sum_of(rank, "process"));
      shown = run(Arguments{paths::prefix().bin / "datinfo"} + words(options)).out;
      return shown.find("is stalled: " + cause) != std::string::npos;
    });
    INFO(shown << launcher.transcript());
    CHECK(is_shown);
    CHECK_THAT(shown, contains(text("(mpi_check), rank {}\n", rank)));
  }
  launcher.kill(SIGTERM);
  launcher.wait();
}

TEST_CASE("dapl-local on two hosts ends the job, and each rank says why at most once", "[job]") {
  const TwoHosts hosts;
  Job job({chosen_mpi(), "-D dapl-local", 2}, hosts, 1);
  job.require_failure();
  const std::size_t messages = count_of("this entry is loopback only", job.output());
  CHECK((messages == 1 || messages == 2));
}

TEST_CASE("a firewall that rejects ends the job", "[job]") {
  const TwoHosts hosts;
  // The ranks' listeners get ports that the launcher's own connections do not.
  for (const NetworkNamespace* host : {&hosts.first, &hosts.second}) {
    const Outcome outcome =
        run(host->inside({"nft",
                          "add table ip t; add chain ip t c {type filter hook input priority 0;};"
                          "add rule ip t c tcp dport 20000-20099 reject"}),
            path_only());
    REQUIRE(outcome.status == 0);
  }
  Job job({chosen_mpi(), "-D dapl-soft", 2}, hosts, 1);
  job.environment["DAPL_PORT_RANGE"] = "20000-20099";
  job.require_failure();
  CHECK_THAT(job.output(), contains("dapl-soft: connection to 198.18.2.") && contains("refused"));
}

TEST_CASE("a rank whose entry does not open says why, and takes no other transport", "[job]") {
  const TwoHosts hosts;
  Job job({chosen_mpi(), "--no-check -D absent", 2}, hosts, 1);
  job.require_failure();
  CHECK_THAT(job.output(), contains("FI_DAPL_IA: the entry \"absent\" does not open"));
}

TEST_CASE("Open MPI runs on verbs, under an adapter profile if there is one", "[verbs]") {
  const char* profile = std::getenv("DAPL_TEST_PROFILE");
  const bool is_iwarp = profile != nullptr && profile == std::string("iwarp");
  Job job({Mpi::open_mpi_4, is_iwarp ? "--all-traffic -D cma" : "--all-traffic -D scm", 2, "brief"});
  job.environment["DAT_OVERRIDE"] = paths::guest_conf();
  job.environment["OMPI_MCA_mpi_yield_when_idle"] = "1";  // Two profiles share the guest's cores.
  for (const char* name : {"LD_PRELOAD", "DAPL_TEST_PROFILE"}) {
    if (const char* value = std::getenv(name)) job.environment[name] = value;
  }
  require_all_traffic_carried(job);
}

}  // namespace dapl::test
