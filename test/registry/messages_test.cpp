// What a fresh process finds and logs.

#include <unistd.h>

#include <algorithm>

#include "test/registry/probe.hpp"
#include "test/support/catch.hpp"
#include "test/support/closed_pipe.hpp"
#include "test/support/paths.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

namespace fs = std::filesystem;

auto line_count(const std::string& output) { return std::ranges::count(output, '\n'); }

TEST_CASE("the build tree finds the shipped dat.conf with no variable set", "[messages]") {
  const Outcome outcome = probe(paths::build().lib, {});
  CHECK_THAT(outcome.out, matches("entries: dapl-verbs .* dapl-local\n"));
  CHECK(outcome.err.empty());
}

TEST_CASE("libdat2 finds dat.conf and providers by where it stands", "[messages]") {
  TemporaryFolder tree;
  tree.write("etc/dat.conf", "own u2.0 nonthreadsafe default libbeside.so v.2.0 d\n");
  const fs::path lib = fs::canonical(tree.write("lib/libbeside.so", "not a library").parent_path());
  fs::copy_file(paths::build().lib / "libdat2.so", lib / "libdat2.so");

  const Outcome outcome = probe(lib, {"own"});
  CHECK(outcome.out == "entries: own\nown: DAT_PROVIDER_NOT_FOUND\n");
  CHECK_THAT(outcome.err, contains(lib.string() + "/libbeside.so does not load"));

  const fs::path chosen = tree.write("chosen", "other u2.0 nonthreadsafe default l v.2.0 d\n");
  CHECK(probe(lib, {}, {{"DAT_OVERRIDE", chosen}}).out == "entries: other\n");
}

TEST_CASE("a bad DAT_OVERRIDE is reported once, and no other file stands in", "[messages]") {
  const Outcome outcome =
      probe(paths::build().lib, {"dapl-local", "b"}, {{"DAT_OVERRIDE", "/nonexistent/dat.conf"}});
  CHECK(outcome.out == "entries:\ndapl-local: DAT_PROVIDER_NOT_FOUND\nb: DAT_PROVIDER_NOT_FOUND\n");
  CHECK_THAT(outcome.err, matches(".*/nonexistent/dat.conf: No such file.*DAT_OVERRIDE.*\n"));
}

TEST_CASE("probing is quiet, and a real fault takes one line of standard error", "[messages]") {
  TemporaryFolder folder;
  Environment environment{
      {"DAT_OVERRIDE", folder.write("dat.conf",
                                    "absent u2.0 nonthreadsafe default libabsent.so v.2.0 d\n"
                                    "old u1.2 nonthreadsafe default libabsent.so v.1.2 d\n"
                                    "unlinked u2.0 nonthreadsafe default \"" FAKE_LIBRARY "\" v.2.0 d\n")}};
  const auto log_of = [&](const Arguments& names) {
    const Outcome outcome = probe(paths::build().lib, names, environment);
    CHECK(line_count(outcome.out) == std::ssize(names) + 1);
    CHECK_THAT(outcome.err, !contains("DAT_"));
    return outcome.err;
  };
  CHECK(log_of({"absent", "unknown"}).empty());
  CHECK_THAT(log_of({"old"}), matches(".*\"old\".*dat.conf:2: .*version 1.2.*\n"));
  CHECK_THAT(log_of({"unlinked"}), matches(".*\"unlinked\".*undefined symbol.*\n"));

  environment["DAPL_DBG_TYPE"] = "0";
  CHECK(log_of({"old"}).empty());
  environment["DAT_DBG_TYPE"] = "0x3";
  CHECK_THAT(log_of({"absent", "unknown"}), matches(".*libabsent.so is not installed\n.*no such entry.*\n"));
}

// ThreadSanitizer's runtime writes a file as it starts, and so dies under `ulimit -f 0`.
TEST_CASE("a log that cannot be written raises no signal", "[messages][no_tsan]") {
  TemporaryFolder folder;
  Environment environment = path_only();
  environment["DAT_OVERRIDE"] = folder.write("dat.conf", "bad line\n");
  const Arguments command{PROBE_PROGRAM, paths::build().lib / "libdat2.so"};
  REQUIRE_THAT(run(command, environment).err, contains("line skipped"));
  CHECK(run(into_closed_pipe(STDERR_FILENO, command), environment).status == 0);
  const Arguments at_size_limit{"sh", "-c", R"(ulimit -f 0 && exec "$@" 2>"$0" >/dev/null)",
                                folder.path() / "log"};
  CHECK(run(at_size_limit + command, environment).status == 0);
}

TEST_CASE("skipped lines are logged once, and only the first ten", "[messages]") {
  TemporaryFolder folder;
  std::string conf = "good u2.0 nonthreadsafe default libabsent.so v.2.0 d\n";
  for (int i = 0; i < 25; ++i) conf += "bad line\n";
  const std::string path = folder.write("dat.conf", conf);
  const Outcome outcome = probe(paths::build().lib, {"good", "bad"}, {{"DAT_OVERRIDE", path}});
  CHECK_THAT(outcome.out, contains("entries: good\n"));
  CHECK_THAT(outcome.err, contains(path + ":2: line skipped: it has 2 of the 8 fields"));
  CHECK_THAT(outcome.err, contains("15 more lines"));
  CHECK(line_count(outcome.err) == 11);
}

}  // namespace
}  // namespace dapl::test
