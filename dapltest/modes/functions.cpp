#include "dapltest/modes/functions.hpp"

#include <algorithm>
#include <array>

#include "dapltest/console.hpp"
#include "dapltest/interruption.hpp"
#include "dapltest/json_output.hpp"
#include "dapltest/modes/function_cases.hpp"

namespace dapltest {
namespace {

struct Feature {
  std::string_view name;
  FunctionCases (*cases)();
};

FunctionCases cases_of(std::string_view name) {
  constexpr auto features = std::to_array<Feature>({
      {"hwconn", adapter_cases},
      {"endpoint", endpoint_cases},
      {"pz", zone_cases},
      {"mem", memory_cases},
      {"connmgt", connection_cases},
      {"queryinfo", query_cases},
  });
  for (const Feature& feature : features) {
    if (feature.name == name) return feature.cases();
  }
  return {};
}

bool run_case(const std::string& entry, std::size_t number, const FunctionCase& test) {
  const auto report = [&](const char* result, const JsonFields& details = {}) {
    print_line("Result: {}", result);
    add_result(
        JsonFields{{"case", number}, {"description", text("{}", test.description)}, {"result", result}} +
        details);
  };
  try {
    Fixture fixture(entry);
    test.run(fixture);
    fixture.close();
    report("PASS");
  } catch (const Unsupported&) {
    report("UNSUPP");
  } catch (const Failure& failure) {
    print_failure(failure);
    report("FAIL", json_fields(failure));
    return false;
  }
  return true;
}

}  // namespace

std::size_t count_function_cases(std::string_view feature) { return cases_of(feature).size(); }

bool run(const CommonOptions& options, const FunctionMode& mode) {
  add_to_summary({{"mode", "function"}, {"feature", mode.feature}});
  const std::string entry = Adapter::open(options.device).entry();
  add_to_summary({{"entry", entry}});
  if (options.debug) print_line("Using {}", entry);
  const FunctionCases cases = cases_of(mode.feature);
  bool passed = true;
  for (std::size_t number = 0; number < cases.size(); ++number) {
    if (!mode.cases.empty() && std::count(mode.cases.begin(), mode.cases.end(), number) == 0) continue;
    throw_if_interrupted();
    print_line("Function feature: {}  case: {}\nDescription: {}", mode.feature, number,
               cases[number].description);
    passed = run_case(entry, number, cases[number]) && passed;
  }
  return passed;
}

}  // namespace dapltest
