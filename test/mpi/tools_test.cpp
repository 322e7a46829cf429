// The installed bridge under libfabric's own programs, and the installed dapl-run.

#include <unistd.h>

#include <csignal>

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/closed_pipe.hpp"
#include "test/support/network_namespace.hpp"
#include "test/support/paths.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;

Environment with(Environment environment) {
  environment.merge(path_only());
  return environment;
}

Environment with_bridge(Environment environment = {}) {
  environment["FI_PROVIDER_PATH"] = paths::prefix().lib / "libfabric";
  return with(environment);
}

/// `libfabric` selects the library under the system's programs.
void require_listing(Environment libfabric) {
  CHECK_THAT(run(words("fi_info -g DAPL"), with_bridge(libfabric)).out, contains("FI_DAPL_IA"));
  libfabric["FI_DAPL_IA"] = "dapl-local";
  const Outcome named = run(words("fi_info -p dapl"), with_bridge(libfabric));
  INFO(named.err);
  REQUIRE(named.status == 0);
  CHECK_THAT(named.out, contains("provider: dapl\n    fabric: dapl-local\n    domain: dapl-local\n") &&
                            contains("type: FI_EP_MSG") && contains("type: FI_EP_RDM") &&
                            !contains("ofi_rxm"));
  libfabric["FI_PROVIDER"] = "dapl;ofi_rxm";
  CHECK_THAT(run(words("fi_info"), with_bridge(libfabric)).out, contains("provider: dapl;ofi_rxm"));
}

void require_ping_pong(const Environment& libfabric) {
  const std::string endpoint = GENERATE("-e msg", "-e rdm -m tagged");
  constexpr std::uint16_t port = 47592;
  const Arguments command = words(text("fi_pingpong -p dapl -d dapl-local -c -I 3 {}", endpoint));
  Process server(command, with_bridge(libfabric));
  wait_for_listener(server, port);
  Process client(command + words("127.0.0.1"), with_bridge(libfabric));
  for (Process* end : {&client, &server}) {
    const Outcome outcome = end->wait();
    INFO(end->transcript());
    REQUIRE(outcome.status == 0);
    CHECK_THAT(outcome.out, contains("\n64 ") && contains("\n1m "));
  }
}

Environment conda_libfabric() {
  if (!fs::exists(CONDA_PEERS "/mpich/installed")) skip_program("conda-forge's libfabric needs micromamba");
  Environment selected{{"LD_LIBRARY_PATH", CONDA_PEERS "/mpich/lib"}};
  REQUIRE_THAT(run({"sh", "-c", "ldd $(command -v fi_info)"}, with(selected)).out,
               contains(CONDA_PEERS "/mpich/lib/libfabric.so"));
  return selected;
}

Outcome dapl_run(const Arguments& arguments, const Environment& environment = {}) {
  return run(Arguments{paths::prefix().bin / "dapl-run"} + arguments, with(environment));
}

void require_refusal(const Outcome& outcome, int status, const std::string& cause) {
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, contains(cause));
  CHECK(outcome.out.empty());
}

fs::path write_script(TemporaryFolder& folder, const std::string& name, const std::string& line) {
  fs::path script = folder.write(name, text("#!/bin/sh\n{}\n", line));
  permissions(script, fs::perms::owner_all);
  return script;
}

std::string entry_line(const std::string& name, const std::string& device) {
  return text("\"{}\" u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 \"{}\" \"\"\n", name, device);
}

}  // namespace

TEST_CASE("fi_info lists the bridge", "[tools]") { require_listing({}); }
TEST_CASE("fi_pingpong passes", "[tools]") { require_ping_pong({}); }
TEST_CASE("fi_info lists the bridge in conda-forge's libfabric", "[conda]") {
  require_listing(conda_libfabric());
}
TEST_CASE("fi_pingpong passes on conda-forge's libfabric", "[conda]") {
  require_ping_pong(conda_libfabric());
}

TEST_CASE("without a name, the bridge offers each entry that opens and dapl-run takes the first", "[tools]") {
  TemporaryFolder folder;
  const auto conf =
      folder.write("dat.conf", entry_line("broken", "soft absent0") + entry_line("one", "soft lo") +
                                   entry_line("two", "soft 127.0.0.1"));
  const Outcome listing = run(words("fi_info -p dapl -t FI_EP_MSG"), with_bridge({{"DAT_OVERRIDE", conf}}));
  CHECK_THAT(listing.out, contains("domain: one") && contains("domain: two") && !contains("broken"));
  CHECK(dapl_run(words("printenv FI_DAPL_IA"), {{"DAT_OVERRIDE", conf}}).out == "one\n");
  CHECK(dapl_run(words("printenv FI_DAPL_IA"), {{"DAT_OVERRIDE", conf}, {"FI_DAPL_IA", "two"}}).out ==
        "two\n");

  folder.write("dat.conf", entry_line("broken", "soft absent0"));
  require_refusal(dapl_run(words("echo ran"), {{"DAT_OVERRIDE", conf}}), 125, "no entry of dat.conf opens");
}

TEST_CASE("dapl-run gives a command its arguments untouched, and returns its status", "[tools]") {
  const Outcome outcome =
      dapl_run({"-D", "dapl-local", "sh", "-c", "echo \"$@\"; exit 9", "sh", "--print", "-D", "a  b"});
  CHECK(outcome.status == 9);
  CHECK(outcome.out == "--print -D a  b\n");
  require_refusal(dapl_run(words("-D dapl-local absent-program")), 127, "cannot run absent-program");
  require_refusal(dapl_run(words("-D dapl-local /")), 126, "cannot run /");
}

TEST_CASE("dapl-run reports a closed pipe, and leaves SIGPIPE to its command", "[tools]") {
  const auto piped = [](const std::string& options) {
    return run(into_closed_pipe(STDOUT_FILENO, Arguments{paths::prefix().bin / "dapl-run"} + words(options)),
               path_only());
  };
  require_refusal(piped("-D dapl-local --print"), 125, "cannot write to standard output: Broken pipe");
  CHECK(piped("-D dapl-local echo lost").status == 128 + SIGPIPE);
}

TEST_CASE("what dapl-run prints sets in a shell just what it sets for a command", "[tools]") {
  const Arguments options{"--no-check", "-D", R"(it's $(odd) "`x`"\)"};
  const Environment before{{"FI_PROVIDER", "tcp"},
                           {"FI_PROVIDER_PATH", "/other"},
                           {"OMPI_MCA_osc", "sm,pt2pt"},
                           {"HYDRA_ENV", "none"},
                           {"DAPL_IB_SL", "1"}};
  const std::string script = dapl_run(options + words("--print"), before).out;
  const std::string set = dapl_run(options + Arguments{"sh", "-c", "env | sort"}, before).out;
  CHECK(run({"sh", "-c", script + "env | sort"}, with(before)).out == set);
  CHECK_THAT(set, contains(text("FI_DAPL_IA={}\n", options[2])) && contains("FI_PROVIDER=dapl\n") &&
                      contains("/libfabric\n") && contains("OMPI_MCA_osc=sm,pt2pt\n") &&
                      contains("I_MPI_FABRICS=shm:ofi\n") && !contains("HYDRA_ENV") &&
                      contains("=DAPL_IB_SL;FI_DAPL_IA;FI_PROVIDER;FI_PROVIDER_PATH\n"));
}

TEST_CASE("dapl-run takes all traffic only if it is told to, or the entry is loopback only", "[tools]") {
  TemporaryFolder folder;
  const Environment conf{{"DAT_OVERRIDE", folder.write("dat.conf", entry_line("near", "soft lo"))}};
  const auto settings = [&](const std::string& options) {
    return dapl_run(words(options + " printenv OMPI_MCA_pml MPIR_CVAR_NOLOCAL I_MPI_FABRICS"), conf).out;
  };
  CHECK(settings("--no-check -D far") == "ob1\n0\nshm:ofi\n");
  for (const char* options : {"--no-check --all-traffic -D far", "--no-check -D dapl-local", "-D near"})
    CHECK(settings(options) == "cm\n1\nofi\n");
}

TEST_CASE("dapl-run takes conda-forge's libfabric for Intel MPI", "[conda]") {
  const std::string library = conda_libfabric().at("LD_LIBRARY_PATH") + "/libfabric.so.1";
  const Outcome outcome =
      dapl_run(words("-D dapl-local printenv I_MPI_OFI_LIBRARY"), {{"I_MPI_OFI_LIBRARY", library}});
  INFO(outcome.err);
  CHECK(outcome.out == library + '\n');
}

TEST_CASE("dapl-run names what is wrong with its command line", "[tools]") {
  require_refusal(dapl_run({}), 2, "there is no command");
  require_refusal(dapl_run(words("--entries x echo")), 2, "unknown option --entries");
  require_refusal(dapl_run(words("-D")), 2, "-D needs the name of an entry");
  require_refusal(dapl_run({"-D", "", "echo"}), 2, "-D needs the name of an entry");
  require_refusal(dapl_run(words("--print echo")), 2, "--print takes no command");
  require_refusal(dapl_run(words("--no-check echo")), 2, "--no-check needs an entry");
  CHECK_THAT(dapl_run(words("--help")).out, contains("--print"));
}

TEST_CASE("dapl-run refuses an entry that does not open, with the cause", "[tools]") {
  require_refusal(dapl_run(words("-D dapl-locl echo ran")), 125, "dapl-local");
  require_refusal(dapl_run(words("-D ofa-v2-ehca0-2 --print")), 125, "there is no RDMA device ehca0");
}

TEST_CASE("dapl-run refuses a ucm entry, which has no IP address", "[guest]") {
  require_refusal(dapl_run(words("-D ucm echo ran"), {{"DAT_OVERRIDE", paths::guest_conf()}}), 125,
                  "has no IP address");
}

TEST_CASE("dapl-run refuses a bridge that is absent or does not load", "[tools]") {
  TemporaryFolder folder;
  copy(paths::prefix().lib, folder.path(), fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  const Environment moved{{"LD_LIBRARY_PATH", folder.path()}, {"DAT_OVERRIDE", paths::prefix().conf}};
  CHECK(dapl_run(words("-D dapl-local echo ran"), moved).out == "ran\n");
  require_refusal(dapl_run(words("-D dapl-local echo ran"), {{"I_MPI_OFI_LIBRARY", "/absent.so"}}), 125,
                  "cannot load libfabric: /absent.so");
  const auto bridge = folder.write("libfabric/libdapl-fi.so", "damaged");
  require_refusal(dapl_run(words("-D dapl-local echo ran"), moved), 125, "cannot make dapl from");
  remove(bridge);
  require_refusal(dapl_run(words("-D dapl-local echo ran"), moved), 125, "the bridge is not installed");
}

TEST_CASE("dapl-run refuses options that take the job off the bridge", "[tools]") {
  const Arguments launch = words("--no-check -D dapl-local echo");
  require_refusal(dapl_run(launch + words("-n 2 --mca pml ob1 app")), 125, "needs OMPI_MCA_pml=cm");
  require_refusal(dapl_run(launch + words("-x FI_PROVIDER=tcp app")), 125, "needs FI_PROVIDER=dapl");
  require_refusal(dapl_run(launch + words("-genv I_MPI_FABRICS shm:ofi app")), 125,
                  "needs I_MPI_FABRICS=ofi");
  require_refusal(dapl_run(words("--no-check -D far echo --mca btl self,tcp app")), 125,
                  "needs OMPI_MCA_btl=self,vader,ofi");
  require_refusal(dapl_run(launch + words("-genvnone app")), 125, "-genvnone would keep");
  require_refusal(dapl_run(launch + words("-genvlist=PATH app")), 125, "-genvlist=PATH would keep");
  require_refusal(dapl_run(launch + words("--mca osc sm,ucx app")), 125, "would take one-sided calls off");
  require_refusal(dapl_run(launch, {{"OMPI_MCA_osc", "ucx"}}), 125, "OMPI_MCA_osc=ucx would take");
  CHECK(dapl_run(launch + words("--mca pml cm --mca osc sm -x FI_PROVIDER app -env")).status == 0);
}

TEST_CASE("dapl-run refuses an MPICH that was built without libfabric", "[tools]") {
  TemporaryFolder folder;
  create_symlink(write_script(folder, "mpiexec.hydra", "echo ran"), folder.path() / "mpirun");
  const Environment found{{"PATH", folder.path()}};
  write_script(folder, "mpichversion",
               R"(printf 'MPICH Device:\tch3:nemesis\nMPICH configure: --without-ofi\n')");
  require_refusal(dapl_run(words("--no-check -D dapl-local mpirun app"), found), 125,
                  "its device is ch3:nemesis,");
  write_script(folder, "mpichversion", "echo 'MPICH Device: ch4:ofi'");
  CHECK(dapl_run(words("--no-check -D dapl-local mpirun app"), found).out == "ran\n");
}

TEST_CASE("dapl-run refuses an MPICH that has libfabric built in", "[tools]") {
  TemporaryFolder folder;
  const fs::path launcher = write_script(folder, "mpiexec.hydra", "echo ran");
  create_symlink(paths::build().bin / "mpichversion", folder.path() / "mpichversion");
  require_refusal(dapl_run(words("--no-check -D dapl-local") + Arguments{launcher}), 125,
                  "has libfabric built in");
}

}  // namespace dapl::test
