#pragma once

#include <functional>
#include <string>

namespace dapl {

/// Whether `matches` holds for a line of a system file; it is asked about none after that. A file that cannot
/// be read has no lines.
bool find_line(const char* path, const std::function<bool(const std::string& line)>& matches);

}  // namespace dapl
