#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <exception>
#include <variant>

#include "common/util/descriptor_limit.hpp"
#include "dapltest/cli/command_line.hpp"
#include "dapltest/console.hpp"
#include "dapltest/interruption.hpp"
#include "dapltest/json_output.hpp"
#include "dapltest/modes/client.hpp"
#include "dapltest/modes/functions.hpp"
#include "dapltest/modes/limits.hpp"
#include "dapltest/modes/server.hpp"

namespace dapltest {
namespace {

bool run(const CommonOptions& /*options*/, const HelpMode& /*mode*/) {
  print_text(usage());
  return true;
}

bool run(const CommonOptions& /*options*/, const VersionMode& /*mode*/) {
  print_line("dapltest {}", DAPL_VERSION);
  return true;
}

Options prepare(const Words& words) {
  // A script that asks for JSON gets it for a faulty command line too.
  if (std::ranges::count(words, "--json") > 0) choose_format(Format::json);
  Options options = parse_command_line(words);
  choose_format(options.common.json ? Format::json : Format::lines);
  // Each connection and listener takes a descriptor, and the usual soft limit of 1024 is too low for the
  // largest tests. The limit test must see the limits unchanged.
  if (!std::holds_alternative<LimitMode>(options.mode)) dapl::raise_descriptor_limit();
  catch_interruptions();
  return options;
}

bool run_and_report(const Words& words) {
  bool passed = false;
  bool is_server = false;
  add_to_summary({{"version", DAPL_VERSION}});
  try {
    const Options options = prepare(words);
    is_server = std::holds_alternative<ServerMode>(options.mode);
    passed = std::visit([&](const auto& mode) { return run(options.common, mode); }, options.mode);
  } catch (const std::exception& failure) {
    print_failure(failure);
    add_to_summary(json_fields(failure));
  }
  print_summary(passed);
  // A script may close a server's output once it has read the ready line.
  return passed && (output_error() == 0 || (is_server && output_error() == EPIPE));
}

}  // namespace
}  // namespace dapltest

int main(int argc, char** argv) {
  dapltest::ignore_output_signals();
  try {
    const bool passed = dapltest::run_and_report({argv + 1, argv + argc});
    dapltest::die_if_interrupted();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& failure) {
    dapltest::print_failure(failure);
    return EXIT_FAILURE;
  }
}
