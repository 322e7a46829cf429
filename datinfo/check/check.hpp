#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/util/text.hpp"
#include "datinfo/report.hpp"

/// The checks of datinfo --check. They use only the public API.
namespace dapl::datinfo::check {

class Ia;

struct Check {
  std::string name;
  /// Gets a newly opened IA, and fails by throwing.
  std::function<Outcome(Ia&)> run;
};
using Checks = std::vector<Check>;

template <typename... Arguments>
Outcome pass(fmt::format_string<const Arguments&...> detail = "", const Arguments&... arguments) {
  return {Outcome::Result::ok, text(detail, arguments...)};
}

/// The first check is the plain connect, on which all others depend.
Checks connection_checks();
Checks transfer_checks();
Checks memory_checks();
Checks queue_checks();
Checks extension_checks();
Checks limit_checks();

}  // namespace dapl::datinfo::check
