#pragma once

#include <string>
#include <string_view>
#include <vector>

/// String helpers. words.cpp holds Boost.StringAlgo, which is slow to compile.
namespace dapl {

/// Splits at blanks, tabs and line ends. No word is empty.
std::vector<std::string> words_of(std::string_view line);

/// Splits at '\n', and leaves out empty lines.
std::vector<std::string> lines_of(std::string_view content);

std::string joined(const std::vector<std::string>& words, std::string_view separator = " ");

/// Converts ASCII letters only, whatever the program's locale.
std::string lower_case(std::string_view word);

/// Replaces control characters with '?', so that a user's text cannot break a line or control the terminal.
std::string printable(std::string line);

}  // namespace dapl
