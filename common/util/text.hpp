#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <system_error>

namespace dapl {

std::string vtext(fmt::string_view format, fmt::format_args arguments);

/// fmt::format. Going through vtext keeps fmt's code, which is slow to compile, in one file.
template <typename... Arguments>
std::string text(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
#if FMT_VERSION >= 100000
  return vtext(format.get(), fmt::make_format_args(arguments...));
#else
  return vtext(format, fmt::make_format_args(arguments...));
#endif
}

/// The system's words for an errno value.
inline std::string system_reason(int error) { return std::generic_category().message(error); }

}  // namespace dapl
