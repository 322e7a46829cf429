// Prints the test spec for the conformance cases that suit the target, and says on standard error what that
// leaves out. Each argument is a tag; with any, only the cases that have one of them are chosen.

#include <cstdlib>
#include <exception>
#include <iostream>
#include <span>
#include <string>

#include "test/conformance/fixture/features.hpp"
#include "test/conformance/fixture/target.hpp"

namespace dapl::test {
namespace {

std::string exclusions() {
  std::string spec = target().is_soft ? "~[verbs]" : "~[soft]";
  spec += target().is_ucm ? "~[scm]~[cma]~[csp]~[idle_death]" : target().is_cma ? "~[scm]" : "~[cma]";
  for (const FeatureTag& one : feature_tags()) {
    if (features().*one.feature) continue;
    std::cerr << "Left out: " << one.tag << ", since " << target().entry << " has no " << one.name << '\n';
    (spec += '~') += one.tag;
  }
  return spec;
}

}  // namespace
}  // namespace dapl::test

int main(int argc, char** argv) try {
  const std::string unsuited = dapl::test::exclusions();
  std::string spec;
  for (const char* tag : std::span(argv + 1, argv + argc)) {
    if (!spec.empty()) spec += ',';
    (spec += tag) += unsuited;
  }
  std::cout << (spec.empty() ? unsuited : spec) << '\n';
} catch (const std::exception& failure) {
  std::cerr << "conformance_cases: " << failure.what() << '\n';
  return EXIT_FAILURE;
}
