// datinfo --check passes on a correct provider, and finds injected faults.

#include <sstream>

#include "common/sys/rdma_ports.hpp"
#include "test/conformance/fixture/target.hpp"
#include "test/datinfo/harness.hpp"

namespace dapl::test {
namespace {

/// Runs datinfo --check on the target's entry.
Outcome run_check(const std::string& faults, const Arguments& options = {}, Environment environment = {}) {
  environment["DAT_OVERRIDE"] = secure_getenv("DAT_OVERRIDE");
  if (!faults.empty()) environment.insert({{"LD_PRELOAD", FAULTY_PROVIDER}, {"DAPL_TEST_FAULTS", faults}});
  Outcome outcome = run(Arguments{paths::build().bin / "datinfo", "--check", target().entry} + options,
                        environment, std::chrono::minutes(2));
  outcome.out = squeezed(outcome.out);
  return outcome;
}

/// The names of the checks with that result, each after a blank.
std::string checks_with(const std::string& result, const Outcome& outcome) {
  std::string names;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(text(" {} ", result))) names += ' ' + words(line).at(1);
  }
  return names;
}

TEST_CASE("--check passes on each link of the software device", "[soft]") {
  const Outcome outcome = run_check("", {}, {{"DAPL_SOFT_LINK", GENERATE("auto", "ring", "tcp")}});
  CAPTURE(outcome.out);
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  CHECK(checks_with("unsupported", outcome) == " dat_qos_supported supports_multipath");
  CHECK_THAT(outcome.out, contains("\n ok connect ") && contains("\ndapl-local: passed: "));
}

// scm is covered by the next case, which requires every check without an injected fault to pass.
TEST_CASE("--check passes on verbs, and names the driver", "[verbs][cma]") {
  const Outcome outcome = run_check("");
  CAPTURE(outcome.out);
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  CHECK(checks_with("unsupported", outcome) ==
        " dat_qos_supported supports_multipath srq_ep_pz_difference_supported DAT_IB_UD");
  CHECK_THAT(outcome.out, contains(" driver: rxe\n") && contains(" libibverbs: libibverbs.so.1."));
}

TEST_CASE("--check finds wrong bytes, false claims and a crash, and goes on after each", "[scm]") {
  const Outcome outcome = run_check("shift_send cut_write overstate understate die_in_wait");
  CAPTURE(outcome.out);
  CHECK(outcome.status == 1);
  CHECK(checks_with("FAILED", outcome) ==
        " ep_creator supports_multipath send rdma_write cno max_iov_segments_per_dto");
  for (const char* part : {" ep_creator it is not advertised, yet dat_psp_create_any gave DAT_SUCCESS",
                           " supports_multipath dat_ep_connect gave DAT_MODEL_NOT_SUPPORTED",
                           " send wrong data in a message of 1025 bytes: byte ",
                           " rdma_write wrong data in an RDMA write of 1025 bytes: byte 1024 is 0x0,",
                           " cno the process died: Killed", "Logged during cno:\n driver: last words\n",
                           " 6 failed, 0 not run\n"}) {
    CHECK_THAT(outcome.out, contains(part));
  }
}

TEST_CASE("--check gives its verdicts as JSON, and needs a connection for the rest", "[soft]") {
  const Outcome good = run_check("", {"--json"});
  CHECK(good.status == 0);
  CHECK_THAT(good.out, has_member("name", "max_dto_per_ep") && has_member("result", "ok") &&
                           contains("\"firmware\": null") && contains("\"passed\": true"));
  const Outcome bad = run_check("refuse_sends", {"--json"});
  CHECK(bad.status == 1);
  CHECK_THAT(bad.out, has_member("result", "failed") && has_member("detail", "it needs connect") &&
                          !has_member("result", "ok") && contains("\"passed\": false"));
}

TEST_CASE("--check ends although the provider hangs", "[soft]") {
  const Outcome outcome = run_check("hang_query", {"--timeout", "1"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains(" FAILED connect it did not finish within 1 s\n") &&
                              contains("it did not open and close within 1 s"));
}

TEST_CASE("--check says why an entry does not work", "[soft]") {
  const Outcome outcome = Datinfo(scm_entry("gone", "nosuch_0 1"))({"--check", "gone"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains("gone: does not work: No such RDMA device") && !contains("Checks:"));
}

TEST_CASE("an adapter's model, firmware, driver and bus address come from sysfs", "[soft]") {
  TemporaryFolder sysfs;
  const std::string pci = "devices/0000:3b:00.0/";
  const std::string device = "class/infiniband/mlx5_0/";
  sysfs.write(pci + "vendor", "0x15b3\n");
  sysfs.write(pci + "device", "0x101b\n");
  sysfs.write("drivers/mlx5_core/module/version", "5.8-1\n");
  sysfs.write(device + "hca_type", "MT4123\n");
  sysfs.write(device + "fw_ver", "20.35.1012\n");
  std::filesystem::create_symlink("../../drivers/mlx5_core", sysfs.path() / pci / "driver");
  std::filesystem::create_symlink("../../bus/pci", sysfs.path() / pci / "subsystem");
  std::filesystem::create_symlink("../../../devices/0000:3b:00.0", sysfs.path() / device / "device");

  const RdmaAdapter adapter = rdma_adapter("mlx5_0", sysfs.path());
  CHECK(adapter.model == "MT4123 PCI 0x15b3:0x101b");
  CHECK(adapter.firmware == "20.35.1012");
  CHECK(adapter.driver == "mlx5_core 5.8-1");
  CHECK(rdma_bus_address("mlx5_0", sysfs.path()) == "0000:3b:00.0");
  CHECK(rdma_bus_address("rxe0", sysfs.path()).empty());
}

}  // namespace
}  // namespace dapl::test
