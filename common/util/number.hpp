// Numbers in text.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace dapl {

/// Nothing unless the whole word is a decimal number that fits.
template <typename Number>
std::optional<Number> number_in(std::string_view word) noexcept {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

}  // namespace dapl
