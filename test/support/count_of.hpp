#pragma once

#include <cstddef>
#include <string_view>

namespace dapl::test {

inline std::size_t count_of(std::string_view part, std::string_view whole) {
  std::size_t count = 0;
  for (auto at = whole.find(part); at != std::string_view::npos; at = whole.find(part, at + 1)) ++count;
  return count;
}

}  // namespace dapl::test
