#include "test/mpi/job.hpp"

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"

namespace dapl::test {
namespace {

constexpr Duration job_limit = std::chrono::minutes(5);

std::filesystem::path remote_shell() { return paths::source() / "test/mpi/remote-shell"; }

std::filesystem::path programs_of(Mpi mpi) {
  if (mpi == Mpi::open_mpi_4) return paths::build().bin;
  auto folder = std::filesystem::path(CONDA_PEERS) / (mpi == Mpi::mpich ? "mpich" : "openmpi") / "bin";
  if (!exists(folder / "mpi_check")) skip_program("conda-forge's MPIs need micromamba");
  return folder;
}

Arguments launcher_of(Mpi mpi) {
  if (mpi == Mpi::mpich) return {programs_of(mpi) / "mpiexec"};
  // With a -x of the user's, which Open MPI refuses beside some ways to forward variables.
  return Arguments{mpi == Mpi::open_mpi_4 ? "mpirun.openmpi" : programs_of(mpi) / "mpirun"} +
         words("--allow-run-as-root --oversubscribe --bind-to none -x HOME");
}

std::string placement_on_two_hosts(Mpi mpi, int slots) {
  const std::string hosts = text("{0}:{2},{1}:{2}", TwoHosts::first_address, TwoHosts::second_address, slots);
  return (mpi == Mpi::mpich ? "-launcher rsh -iface eth0 -hosts " : "--host ") + hosts;
}

}  // namespace

Job::Job(const Plan& plan, const std::string& placement)
    : ranks_(plan.ranks),
      command_(Arguments{paths::prefix().bin / "dapl-run"} + words(plan.options) + launcher_of(plan.mpi) +
               words(text("{} -n {}", placement, plan.ranks)) +
               Arguments{programs_of(plan.mpi) / "mpi_check", folder_.path()} + words(plan.scenario)) {
  environment["HOME"] = environment["TMPDIR"] = folder_.path();
  environment["DAPL_DBG_TYPE"] = "0x1003";  // Counters.
}

Job::Job(const Plan& plan) : Job(plan, plan.mpi == Mpi::mpich ? "-hosts 127.0.0.1" : "") {}

Job::Job(const Plan& plan, const TwoHosts& hosts, int slots)
    : Job(plan, placement_on_two_hosts(plan.mpi, slots)) {
  command_ = hosts.first.inside(command_);
  const char* agent = plan.mpi == Mpi::mpich        ? "HYDRA_LAUNCHER_EXEC"
                      : plan.mpi == Mpi::open_mpi_4 ? "OMPI_MCA_plm_rsh_agent"
                                                    : "PRTE_MCA_plm_ssh_agent";
  environment[agent] = remote_shell();
  environment["TEST_REMOTE_PID"] = text("{}", hosts.second.pid());
}

int Job::run() {
  Process job = start();
  const int status = job.wait(job_limit).status;
  transcript_ = job.transcript();
  return status;
}

void Job::require_pass() {
  const int status = run();
  INFO(output());
  REQUIRE(status == 0);
  for (const std::string& rank : ranks())
    REQUIRE_THAT(report(rank), contains("passed") && contains(": DCNT_EP_"));
}

void Job::require_failure() {
  const int status = run();
  INFO(output());
  CHECK(status != 0);
  for (const std::string& rank : ranks()) {
    // A zombie has no program either, and a container may have no process to reap it.
    const std::string program = text("/proc/{}/exe", sum_of(rank, "process"));
    std::error_code gone;
    CHECK(eventually([&] { return !std::filesystem::exists(program, gone); }));
  }
}

std::string Job::output() const {
  std::string all = transcript_;
  for (const std::string& rank : ranks()) all += text("\nrank {}:\n{}", rank, report(rank));
  return all;
}

std::uint64_t Job::sum_of(const std::string& rank, const std::string& name) const {
  const std::string written = report(rank);
  const std::string label = name + " = ";
  std::uint64_t sum = 0;
  for (auto place = written.find(label); place != std::string::npos; place = written.find(label, place + 1))
    sum += std::stoull(written.substr(place + label.size(), 24));
  return sum;
}

std::uint64_t Job::bytes_carried_to(const std::string& rank) const {
  return sum_of(rank, "DCNT_EP_RECV_DATA") + sum_of(rank, "DCNT_EP_POST_READ_DATA");
}

std::vector<std::string> Job::ranks() const {
  std::vector<std::string> names(static_cast<std::size_t>(ranks_));
  for (std::size_t rank = 0; rank < names.size(); ++rank) names[rank] = text("{}", rank);
  return names;
}

std::string Job::report(const std::string& rank) const {
  const auto file = folder_.path() / rank;
  return exists(file) ? read_file(file) : "";
}

}  // namespace dapl::test
