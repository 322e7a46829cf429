// Our libraries and tools in a process that was not made for them.

#include "common/util/text.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/process.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

/// Builds `name` in `folder` from C source.
std::string make_library(TemporaryFolder& folder, const std::string& name, const std::string& source,
                         const Arguments& options = {}) {
  std::string library = folder.path() / name;
  const Outcome outcome = run(
      Arguments{C_COMPILER, "-shared", "-fPIC", "-o", library, folder.write(name + ".c", source)} + options,
      path_only());
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return library;
}

/// What late_host prints, having loaded `libraries` before ours.
std::string host_after(const Arguments& libraries) {
  const Outcome outcome =
      run(Arguments{LATE_HOST, paths::build().lib} + libraries, {{"DAT_OVERRIDE", paths::build().conf}});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

TEST_CASE("the libraries work beside the system's libstdc++, and without any", "[late_load]") {
  CHECK(host_after({"libstdc++.so.6"}) == "done\n");
  CHECK(host_after({}) == "done\n");
}

TEST_CASE("the libraries and the tools work where a program brings an older libstdc++", "[late_load]") {
  TemporaryFolder folder;
  // The fake libstdc++ has only the real one's first symbol version. Its operator new, __cxa_throw and
  // personality routine trap.
  std::string source;
  for (const char* name : {"_Znwm", "__cxa_throw", "__gxx_personality_v0"})
    source += text("void {}(void) {{ __builtin_trap(); }}\n", name);
  const std::string versions = folder.write("versions", "GLIBCXX_3.4 { global: *; };");
  const std::string old = make_library(folder, "libstdc++.so.6", source,
                                       {"-Wl,-soname,libstdc++.so.6", "-Wl,--version-script=" + versions});
  CHECK(host_after({old}) == "done\n");

  for (const std::string& tool : words(TOOLS)) {
    const Outcome outcome =
        run({paths::build().bin / tool, "--version"}, {{"LD_LIBRARY_PATH", folder.path()}});
    CAPTURE(tool, outcome.err);
    CHECK(outcome.status == 0);
  }
}

TEST_CASE("the libraries load and work once static TLS is used up", "[late_load]") {
  TemporaryFolder folder;
  const std::string first =
      make_library(folder, "first.so",
                   "static __thread long word __attribute__((tls_model(\"initial-exec\")));\n"
                   "long* address(void) { return &word; }\n");
  Arguments fillers;
  constexpr int more_than_fit = 512;
  for (int i = 0; i < more_than_fit; ++i) {
    fillers.push_back(folder.path() / text("{}.so", i));
    std::filesystem::copy_file(first, fillers.back());
  }
  CHECK(host_after(fillers).ends_with("cannot allocate memory in static TLS block\ndone\n"));
}

}  // namespace
}  // namespace dapl::test
