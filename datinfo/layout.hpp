#pragma once

#include <string>
#include <vector>

#include "common/util/text.hpp"
#include "common/util/words.hpp"

/// The lines and tables of a report for people.
namespace dapl::datinfo {

using Words = std::vector<std::string>;

/// Every line goes through here, since any may quote a user's text.
template <typename... Arguments>
std::string line(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  return printable(text(format, arguments...)) + '\n';
}

/// An empty cell shows as "-".
std::string table(const std::vector<Words>& rows, std::string_view indent = "  ");

}  // namespace dapl::datinfo
