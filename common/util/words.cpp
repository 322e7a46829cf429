#include "common/util/words.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <locale>

namespace dapl {
namespace {

std::vector<std::string> split_at_any(std::string_view input, std::string_view separators) {
  std::vector<std::string> parts;
  boost::split(
      parts, input, [separators](char c) { return separators.find(c) != std::string_view::npos; },
      boost::token_compress_on);
  std::erase(parts, "");  // A separator at either end yields an empty part.
  return parts;
}

}  // namespace

std::vector<std::string> words_of(std::string_view line) { return split_at_any(line, " \t\r\n"); }

std::vector<std::string> lines_of(std::string_view content) { return split_at_any(content, "\n"); }

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  return boost::join(words, separator);
}

std::string lower_case(std::string_view word) {
  return boost::to_lower_copy(std::string(word), std::locale::classic());
}

std::string printable(std::string line) {
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return line;
}

}  // namespace dapl
