// The installed registry.

#include "common/util/text.hpp"
#include "test/registry/probe.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;

/// This build's registry, installed under a temporary root.
class Installation {
 public:
  Installation() { install(); }

  void install() const {
    const fs::path build = paths::build().lib.parent_path() / "dat_registry";
    const Outcome outcome = run({CMAKE_PROGRAM, "--install", build}, {{"DESTDIR", root_.path()}});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
  }

  [[nodiscard]] fs::path find(const fs::path& name) const {
    for (const auto& file : fs::recursive_directory_iterator(root_.path())) {
      if (file.path().filename() == name) return file.path();
    }
    throw std::runtime_error(name.string() + " was not installed");
  }

  void write(const fs::path& file, std::string_view content) {
    root_.write(fs::relative(file, root_.path()), content);
  }

 private:
  TemporaryFolder root_;
};

/// An install under a prefix, on a machine whose /etc is a temporary folder.
struct InstalledHost {
  /// The probe's report, with the registry's log of why each one does not open.
  [[nodiscard]] Outcome probe(const Arguments& names = {}, Environment environment = {}) const {
    environment.merge(path_only());
    environment["DAT_DBG_TYPE"] = "0x3";
    return run(Arguments{"unshare", "--mount", "sh", "-c", R"(mount --bind "$0" /etc && exec "$@")",
                         etc.path(), PROBE_PROGRAM, installation.find("libdat2.so")} +
                   names,
               environment);
  }

  Installation installation;
  TemporaryFolder etc;
};

std::string conf_line(std::string_view name, std::string_view device, std::string_view mark = "default") {
  return text("{} u2.0 nonthreadsafe {} libsite.so dapl.2.0 \"{}\" \"\"\n", name, mark, device);
}

TEST_CASE("an installed tree works away from its prefix, and keeps an edited dat.conf", "[install]") {
  Installation installation;
  const fs::path lib = installation.find("libdat2.so").parent_path();
  const fs::path conf = installation.find("dat.conf");
  CHECK(conf.parent_path().filename() == "etc");
  CHECK(fs::equivalent(lib / "libdapl.so", lib / "libdat2.so.2"));
  CHECK_THAT(probe(lib, {}).out, contains(" dapl-local\n"));

  installation.install();
  CHECK_THROWS(installation.find("dat.conf.new"));

  installation.write(conf, "edited u2.0 nonthreadsafe default l v.2.0 d\n");
  installation.install();
  CHECK(probe(lib, {}).out == "entries: edited\n");
  CHECK(read_file(installation.find("dat.conf.new")) == read_file(paths::source() / "dat.conf"));
}

TEST_CASE("installing again replaces a dat.conf that is as the last install shipped it", "[install]") {
  Installation installation;
  for (const char* name : {"dat.conf", "dat.conf.shipped"})
    installation.write(installation.find(name), conf_line("earlier", "d 1"));
  installation.install();
  CHECK(read_file(installation.find("dat.conf")) == read_file(paths::source() / "dat.conf"));
  CHECK_THROWS(installation.find("dat.conf.new"));
}

TEST_CASE("the system's dat.conf comes before a shipped one, which adds the names that it lacks",
          "[install]") {
  InstalledHost host;
  const std::string name = GENERATE("dat.conf", "rdma/dat.conf");
  host.etc.write(name, conf_line("rack7", "mlx5_3 1") + conf_line("ofa-v2-ib0", "bond0 0"));
  const Outcome outcome = host.probe({"ofa-v2-ib0", "rack8"});
  CHECK(outcome.out.starts_with("entries: rack7 ofa-v2-ib0 dapl-verbs ofa-v2-mlx4_0-1 "));
  CHECK_THAT(outcome.out, contains(" ofa-v2-mlx4_0-2 ofa-v2-ib1 ") && contains(" dapl-local\n"));
  CHECK_THAT(outcome.err, contains("\"ofa-v2-ib0\": the library libsite.so is not installed"));
  CHECK_THAT(outcome.err, contains(text("no such entry in /etc/{} or {};", name,
                                        host.installation.find("dat.conf").string())));
}

TEST_CASE("a package's shipped /etc/dat.conf does not hide /etc/rdma/dat.conf", "[install]") {
  InstalledHost host;
  host.etc.write("dat.conf", read_file(paths::source() / "dat.conf"));
  host.etc.write("rdma/dat.conf", conf_line("rack7", "mlx5_3 1"));
  CHECK(host.probe().out.starts_with("entries: rack7 dapl-verbs "));
}

TEST_CASE("a shipped entry never stands in for one of the system's that cannot be used", "[install]") {
  InstalledHost host;
  host.etc.write("dat.conf", conf_line("dapl-verbs", "mlx5_3 1", "nondefault") + "dapl-local u2.0 cut\n");
  Outcome outcome = host.probe({"dapl-verbs", "dapl-local"});
  CHECK_THAT(outcome.err, contains("\"dapl-verbs\": /etc/dat.conf:1: the entry is marked nondefault") &&
                              contains("\"dapl-local\": /etc/dat.conf:2: line skipped"));

  host.etc.write("dat.conf", std::string("a\0\n\0", 4));
  outcome = host.probe({"dapl-local"});
  CHECK(outcome.out == "entries:\ndapl-local: DAT_PROVIDER_NOT_FOUND\n");
  CHECK_THAT(outcome.err, contains("cannot read /etc/dat.conf: it has NUL bytes"));
}

TEST_CASE("an edited dat.conf of the install, or DAT_OVERRIDE, is used alone", "[install]") {
  InstalledHost host;
  const std::string shipped_names = host.probe().out;
  host.etc.write("dat.conf", conf_line("rack7", "mlx5_3 1"));
  const fs::path own = host.installation.find("dat.conf");
  CHECK(host.probe({}, {{"DAT_OVERRIDE", "/etc/dat.conf"}}).out == "entries: rack7\n");
  CHECK(host.probe({}, {{"DAT_OVERRIDE", own}}).out == shipped_names);

  host.installation.write(own, read_file(own) + "# Ours.\n");
  CHECK(host.probe().out == shipped_names);
  fs::remove(own);
  CHECK(host.probe().out == "entries: rack7\n");
}

}  // namespace
}  // namespace dapl::test
