#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/util/text.hpp"
#include "datinfo/report.hpp"

/// The checks of datinfo --check. They know of a provider only what the public API tells.
namespace dapl::datinfo::check {

class Ia;

struct Check {
  std::string name;
  /// On an IA of its own. It fails by throwing.
  std::function<Outcome(Ia&)> run;
};
using Checks = std::vector<Check>;

template <typename... Arguments>
Outcome pass(fmt::format_string<const Arguments&...> detail = "", const Arguments&... arguments) {
  return {Outcome::Result::ok, text(detail, arguments...)};
}

/// The first is the plain connection that the others need.
Checks connection_checks();
Checks transfer_checks();
Checks memory_checks();
Checks queue_checks();
Checks extension_checks();
Checks limit_checks();

}  // namespace dapl::datinfo::check
