#pragma once

#include <string_view>

namespace dapl {

/// How a library writes to standard error. What a closed pipe or `ulimit -f` refuses is lost, with no signal
/// for the program. Not a cancellation point.
void write_to_standard_error(std::string_view bytes) noexcept;

}  // namespace dapl
