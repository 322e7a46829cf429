// check.c under real MPIs, started by the installed dapl-run.

#include <csignal>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/network_namespace.hpp"
#include "test/support/paths.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

constexpr Duration job_limit = std::chrono::minutes(5);

struct Mpi {
  Arguments launcher;
  std::string program;
};

Mpi open_mpi(const std::string& options = "") {
  return {words("mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none " + options),
          paths::build().bin / "mpi_check"};
}

Mpi mpich() {
  const std::string program = CONDA_PREFIX "/bin/mpi_check";
  if (!std::filesystem::exists(program)) skip_program("conda-forge's MPICH needs micromamba");
  return {{CONDA_PREFIX "/bin/mpiexec", "-hosts", "127.0.0.1"}, program};
}

/// Adds up every "`name` = NUMBER".
std::uint64_t sum_of(const std::string& report, const std::string& name) {
  const std::string label = name + " = ";
  std::uint64_t sum = 0;
  for (auto place = report.find(label); place != std::string::npos; place = report.find(label, place + 1))
    sum += std::stoull(report.substr(place + label.size(), 24));
  return sum;
}

class Job {
 public:
  Job(const Mpi& mpi, std::string entry, int ranks) : entry_(std::move(entry)), ranks_(ranks) {
    command = Arguments{paths::prefix().bin / "dapl-run", "-D", entry_} + mpi.launcher +
              Arguments{"-n", text("{}", ranks), mpi.program, folder_.path()};
    environment["HOME"] = environment["TMPDIR"] = folder_.path();
    environment["DAPL_DBG_TYPE"] = "0x1003";  // Counters.
  }

  /// Every rank passes, and its endpoints have counted at least the bytes that it got from the others.
  void require_pass() const {
    Process job(command, environment);
    const int status = job.wait(job_limit).status;
    INFO(job.transcript() << reports());
    REQUIRE(status == 0);
    for (int rank = 0; rank < ranks_; ++rank) {
      const std::string output = report(rank);
      REQUIRE_THAT(output, contains("passed") && contains(entry_ + ": DCNT_EP_"));
      const std::uint64_t received = sum_of(output, "received");
      CHECK(received > 32 << 20);
      CHECK(sum_of(output, "DCNT_EP_RECV_DATA") + sum_of(output, "DCNT_EP_POST_READ_DATA") >= received);
    }
  }

  void require_end_when_a_rank_is_killed() const {
    Process job(command + Arguments{"kill"}, environment);
    const int status = job.wait(job_limit).status;
    INFO(job.transcript() << reports());
    REQUIRE_THAT(report(ranks_ - 1), contains("killed"));
    CHECK(status != 0);
    for (int rank = 0; rank < ranks_; ++rank) {
      // A zombie has no program either, and a container may have no process to reap it.
      const std::string program = text("/proc/{}/exe", sum_of(report(rank), "process"));
      std::error_code gone;
      CHECK(eventually([&] { return !std::filesystem::exists(program, gone); }));
    }
  }

  Arguments command;
  Environment environment = path_only();

 private:
  [[nodiscard]] std::string report(int rank) const {
    const auto file = folder_.path() / text("{}", rank);
    return exists(file) ? read_file(file) : "";
  }

  [[nodiscard]] std::string reports() const {
    std::string all;
    for (int rank = 0; rank < ranks_; ++rank) all += text("\nrank {}:\n{}", rank, report(rank));
    return all;
  }

  TemporaryFolder folder_;
  std::string entry_;
  int ranks_;
};

std::uint64_t bytes_into(const NetworkNamespace& host) {
  const std::string table = read_file(text("/proc/{}/net/dev", host.pid()));
  return std::stoull(table.substr(table.find("eth0:") + 5));
}

}  // namespace

TEST_CASE("Open MPI runs on dapl-local", "[open_mpi]") {
  Job(open_mpi(), "dapl-local", GENERATE(2, 8)).require_pass();
}

TEST_CASE("Open MPI takes the settings to a second host, beside a -x of the user's", "[open_mpi]") {
  const TwoHosts hosts;
  Job job(open_mpi(text("-x HOME --host {}:2,{}:2", TwoHosts::first_address, TwoHosts::second_address)),
          "dapl-soft", 4);
  job.command = hosts.first.inside(job.command);
  job.environment["OMPI_MCA_plm_rsh_agent"] = paths::source() / "test/mpi/remote-shell";
  job.environment["TEST_REMOTE_PID"] = text("{}", hosts.second.pid());
  job.require_pass();
  CHECK(bytes_into(hosts.first) > 32 << 20);
  CHECK(bytes_into(hosts.second) > 32 << 20);
}

TEST_CASE("a killed rank ends an Open MPI job", "[open_mpi]") {
  Job(open_mpi(), "dapl-local", 3).require_end_when_a_rank_is_killed();
}

TEST_CASE("a rank whose entry does not open says why, and takes no other transport", "[open_mpi]") {
  Job job(open_mpi(), "absent", 2);
  job.command.insert(job.command.begin() + 1, "--no-check");
  const Outcome outcome = run(job.command, job.environment, job_limit);
  CHECK(outcome.status != 0);
  CHECK_THAT(outcome.err, contains("FI_DAPL_IA: the entry \"absent\" does not open"));
}

TEST_CASE("Open MPI runs on verbs", "[verbs]") {
  Job job(open_mpi(), "scm", 2);
  job.environment["DAT_OVERRIDE"] = paths::guest_conf();
  job.require_pass();
}

TEST_CASE("MPICH runs on dapl-local", "[conda]") {
  Job(mpich(), "dapl-local", GENERATE(2, 8)).require_pass();
}

TEST_CASE("a killed rank ends an MPICH job", "[conda]") {
  Job(mpich(), "dapl-local", 3).require_end_when_a_rank_is_killed();
}

}  // namespace dapl::test
