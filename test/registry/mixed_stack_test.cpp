// One stack's registry with the other's providers, on Soft-RoCE.

#include "test/registry/probe.hpp"
#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

/// Opens the entry twice, so that the provider is stopped and started again.
void check_mixture(const paths::Tree& registry, const paths::Tree& providers, const std::string& library,
                   const std::string& device) {
  TemporaryFolder folder;
  const std::string line = "a u2.0 nonthreadsafe default \"" + (providers.lib / library).string() +
                           "\" dapl.2.0 \"" + device + "\" \"\"\n";
  const Outcome outcome = probe(registry.lib, {"a", "a"}, {{"DAT_OVERRIDE", folder.write("dat.conf", line)}});
  CAPTURE(library, outcome.err);
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "entries: a\na: DAT_SUCCESS\na: DAT_SUCCESS\n");
}

TEST_CASE("our registry loads the reference's providers", "[their-providers]") {
  check_mixture(paths::build(), paths::reference(), "libdaploscm.so.2", "rxe0 1");
  check_mixture(paths::build(), paths::reference(), "libdaplofa.so.2", "d0 0");
}

TEST_CASE("the reference's registry loads our providers", "[their-registry]") {
  check_mixture(paths::reference(), paths::build(), "libdaploscm.so.2", "rxe0 1");
  check_mixture(paths::reference(), paths::build(), "libdaplofa.so.2", "d0 0");
}

}  // namespace
}  // namespace dapl::test
