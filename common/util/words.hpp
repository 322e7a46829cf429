#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace dapl {

/// Splits at blanks and tabs.
inline std::vector<std::string> words_of(std::string_view line) {
  constexpr std::string_view blanks = " \t\r\n";
  std::vector<std::string> words;
  for (std::size_t at = line.find_first_not_of(blanks); at != std::string_view::npos;) {
    const std::size_t end = line.find_first_of(blanks, at);
    words.emplace_back(line.substr(at, end - at));
    at = line.find_first_not_of(blanks, end);
  }
  return words;
}

inline std::string joined(const std::vector<std::string>& words, std::string_view separator = " ") {
  std::string line;
  for (const std::string& word : words) line.append(&word == words.data() ? "" : separator).append(word);
  return line;
}

/// Not tolower, which follows the program's locale.
inline std::string lower_case(std::string_view word) {
  std::string out(word);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

/// For users' text in a message, which must not break the line or steer the terminal.
inline std::string printable(std::string line) {
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return line;
}

}  // namespace dapl
