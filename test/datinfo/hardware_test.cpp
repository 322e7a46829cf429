// datinfo on real verbs. Each case covers both providers, so it runs with the target scm alone.

#include <fstream>

#include "test/datinfo/harness.hpp"
#include "test/interop/guest_network.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;

const std::string both = scm_entry("scm", "rxe0 1") + cma_entry("cma", "d0 0");

/// A launcher under which root obeys file modes and the locked-memory limit, as any user does.
const Arguments unprivileged = words("setpriv --bounding-set=-dac_override,-ipc_lock");

/// A launcher that runs `script` and then the command, in a private mount namespace.
Arguments after_mounting(const std::string& script) {
  require_guest();
  return {"unshare", "--mount", "sh", "-c", script + R"( && exec "$@")", "sh"};
}

/// Removes all permissions from a file of /dev/infiniband while it lives.
class Forbidden {
 public:
  explicit Forbidden(const std::string& name) : path_("/dev/infiniband/" + name) {
    require_guest();
    fs::permissions(path_, fs::perms::none);
  }
  Forbidden(const Forbidden&) = delete;
  Forbidden& operator=(const Forbidden&) = delete;
  ~Forbidden() {
    std::error_code ignored;
    fs::permissions(path_, before_, ignored);
  }

 private:
  fs::path path_;
  fs::perms before_ = fs::status(path_).permissions();
};

TEST_CASE("datinfo shows the ports, and each entry's device, state, link layer and address", "[verbs][scm]") {
  Datinfo datinfo(both + scm_entry("port", "rxe0 7") + scm_entry("netdev", "d1 1") +
                  cma_entry("verbs", "rxe1 0") + cma_entry("plain", "lo 0"));
  datinfo.launcher = words("prlimit --memlock=8388608");
  const Outcome outcome = datinfo();
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  const std::string out = squeezed(outcome.out);
  CHECK_THAT(out, contains("\n rxe0 1 ACTIVE Ethernet d0\n rxe1 1 ACTIVE Ethernet d1\n"));
  CHECK_THAT(out, contains("\n scm scm rxe0 1 ACTIVE Ethernet d0 198.18.0.1\n"
                           " cma cma rxe0 1 ACTIVE Ethernet d0 198.18.0.1\n"));
  CHECK_THAT(out, contains("No such RDMA device or port (1):\n port\n"));
  CHECK_THAT(out, contains("netdev: d1 is a network interface, as cma takes; scm and ucm take an RDMA "
                           "device, here \"rxe1 1\""));
  CHECK_THAT(out,
             contains("verbs: rxe1 is an RDMA device, as scm takes; cma takes a network interface, here d1"));
  CHECK_THAT(out, contains("plain: 127.0.0.1 of the interface lo is not on an RDMA device"));
  CHECK_THAT(out, contains("no entry opens port 1 of rxe1") && !contains("no entry opens port 1 of rxe0"));
  CHECK_THAT(out, contains("ulimit -l is 8192 KiB"));
}

TEST_CASE("each entry of --conf works", "[verbs][scm]") {
  const std::string out = squeezed(Datinfo(Datinfo("")({"--conf"}).out)().out);
  for (const char* row : {"dapl-verbs scm rxe", "ofa-v2-rxe0-1s scm rxe0", "ofa-v2-d0 cma rxe0",
                          "ofa-v2-rxe1-1s scm rxe1", "ofa-v2-d1 cma rxe1", "dapl-soft scm soft"}) {
    CHECK_THAT(out, contains(text("\n {}", row)));
  }
  CHECK_THAT(out, !contains("What to do") && !contains("no entry opens"));
}

TEST_CASE("dapl-verbs takes the best port of a crowded host, and datinfo says why", "[verbs][scm]") {
  Datinfo datinfo(scm_entry("best", "auto 1") + scm_entry("second", "auto 2"));
  datinfo.environment.insert({{"LD_PRELOAD", paths::adapter_profile()}, {"DAPL_TEST_PROFILE", "crowded"}});
  CHECK_THAT(squeezed(datinfo({"best"}).out),
             contains("best: works\n") &&
                 contains(" device: rxe0\n port: 3\n best port because: it is as good as port 5 of rxe0, at "
                          "100 Gb/s, and comes first by number\n"));
  CHECK_THAT(datinfo({"--json", "second"}).out,
             has_member("port_reason", "the device string prefers port 2 to port 3 of rxe0"));

  datinfo.environment["DAPL_TEST_PORTS"] = "rxe0=ethernet:200 rxe1=infiniband:56";
  CHECK_THAT(datinfo({"--json", "best"}).out,
             has_member("device", "rxe1") &&
                 has_member("port_reason", "it is InfiniBand, and port 1 of rxe0 is Ethernet"));
  datinfo.environment["DAPL_TEST_PORTS"] = "ethernet:100:no-gid";
  datinfo.check_fails("best", "no_address", "has no GID, nor has any other active port");
}

TEST_CASE("an interface without an address, and a port that is down", "[verbs][scm]") {
  const Datinfo datinfo(scm_entry("scm", "rxe_extra 1") + cma_entry("cma", "extra 0"));
  const ExtraDevice device;
  datinfo.check_fails("cma", "no_address", "the interface extra has no address");
  ExtraDevice::add_address("198.18.5.1");
  CHECK(datinfo({"cma"}).status == 0);
  configure_guest("ip link set extra down");
  datinfo.check_fails("scm", "port_down", "port 1 of rxe_extra is DOWN");
  datinfo.check_fails("cma", "port_down", "port 1 of rxe_extra is DOWN");
}

TEST_CASE("a GID index that the port lacks", "[verbs][scm]") {
  Datinfo datinfo(both + scm_entry("best", "auto 1"));
  datinfo.environment["DAPL_GID_INDEX"] = "77";
  datinfo.check_fails("scm", "bad_setting", "port 1 of rxe0 has no GID at index 77");
  datinfo.check_fails("best", "bad_setting", "has no GID at index 77");
  CHECK(datinfo({"cma"}).status == 0);  // cma leaves the GID to the kernel.
}

TEST_CASE("no permission on the device", "[verbs][scm]") {
  Datinfo datinfo(both + scm_entry("first", "auto 1"));
  datinfo.launcher = unprivileged;
  {
    const Forbidden manager("rdma_cm");
    datinfo.check_fails("cma", "permission", "/dev/infiniband/rdma_cm: Permission denied");
  }
  const Forbidden one("uverbs0");
  const Forbidden other("uverbs1");
  for (const char* name : {"scm", "cma", "first"})
    datinfo.check_fails(name, "permission", "/dev/infiniband/uverbs");
}

TEST_CASE("a locked-memory limit that is too low", "[verbs][scm]") {
  Datinfo datinfo(both + scm_entry("local", "soft lo"));
  for (const unsigned kibibytes : {0U, 64U}) {
    datinfo.launcher = unprivileged + Arguments{"prlimit", text("--memlock={}", kibibytes * 1024)};
    datinfo.check_fails(kibibytes == 0 ? "cma" : "scm", "locked_memory",
                        text("ulimit -l is {} KiB", kibibytes));
  }
  CHECK(datinfo({"local"}).status == 0);
}

TEST_CASE("a device that the kernel has and a container was not given", "[verbs][scm]") {
  Datinfo datinfo(both + scm_entry("first", "auto 1"));
  datinfo.launcher = after_mounting("mount -t tmpfs none /dev/infiniband");
  const Outcome outcome = datinfo();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out,
             contains("Device out of reach (3):\n  scm: the kernel has rxe0, but libibverbs lacks"));
}

TEST_CASE("the system's dat.conf is found in both places, and a boot script's edit takes effect",
          "[verbs][scm]") {
  require_guest();
  TemporaryFolder tree;  // An install tree without its own dat.conf.
  fs::create_directory(tree.path() / "lib");
  for (const char* library : {"libdat2.so.2", "libdaplofa.so.2"})
    fs::copy_file(paths::build().lib / library, tree.path() / "lib" / library);
  const auto ask = [&](Environment environment = {}) {
    environment["LD_LIBRARY_PATH"] = tree.path() / "lib";
    return run({paths::build().bin / "datinfo", "--json", "ofa-v2-ib0"}, environment).out;
  };
  const auto write_edited = [](const std::string& path, const std::string& address) {
    const std::string head = "ofa-v2-ib0 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 ";
    const std::string edit = text(R"(s/{}"ib0 0"/{}"{} 0"/)", head, head, address);
    std::ofstream(path) << run({"sed", edit, paths::build().conf}).out;
  };

  fs::remove("/etc/dat.conf");
  fs::create_directories("/etc/rdma");
  write_edited("/etc/rdma/dat.conf", "198.18.0.1");
  CHECK_THAT(ask(), has_member("file", "/etc/rdma/dat.conf") && has_member("address", "198.18.0.1"));
  write_edited("/etc/dat.conf", "198.18.1.1");
  CHECK_THAT(ask(), has_member("file", "/etc/dat.conf") && has_member("address", "198.18.1.1"));
  CHECK_THAT(ask({{"DAT_OVERRIDE", "/etc/rdma/dat.conf"}}), has_member("address", "198.18.0.1"));
}

}  // namespace
}  // namespace dapl::test
