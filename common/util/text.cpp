#include "common/util/text.hpp"

#include <fmt/format.h>

namespace dapl {

std::string vtext(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

}  // namespace dapl
