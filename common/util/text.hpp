#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace dapl {

namespace detail {
inline void append(std::string& out, std::string_view part) { out += part; }
inline void append(std::string& out, char part) { out += part; }
void append(std::string& out, std::integral auto part) { out += std::to_string(part); }
}  // namespace detail

/// Joins strings, numbers and whatever has an `append` of its own into one message.
template <typename... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  using detail::append;
  (append(out, parts), ...);
  return out;
}

inline std::string hex(std::uint64_t value) {
  std::array<char, 16> digits{};
  const auto* end = std::to_chars(digits.begin(), digits.end(), value, 16).ptr;
  return text("0x", std::string_view(digits.data(), end));
}

/// The system's words for an errno value.
inline std::string system_reason(int error) { return std::generic_category().message(error); }

}  // namespace dapl
