#include "dapltest/cli/arguments.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <utility>

#include "common/util/words.hpp"
#include "dapltest/failure.hpp"

namespace dapltest {
namespace {

constexpr std::string_view letters_with_value = "DRTfimnpstvw";
constexpr std::string_view letters_alone = "PQVdhr";
constexpr std::size_t max_script_size = 65536;

bool has(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

bool is_operation(const Words& operands) {
  return !operands.empty() && (operands.front() == "client" || operands.front() == "server");
}

}  // namespace

Words split_words(std::string_view input) {
  Words words;
  for (const std::string& line : dapl::lines_of(input)) {
    for (std::string& word : dapl::words_of(line)) {
      if (word.starts_with('#')) break;
      words.push_back(std::move(word));
    }
  }
  return words;
}

Words read_script(const std::string& path) {
  std::string content(max_script_size + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(content.data(), static_cast<std::streamsize>(content.size()));
  if (file.good()) throw UsageError(text("the script {} has more than {} bytes", path, max_script_size));
  if (!file.eof()) throw UsageError(text("cannot read the script {}: {}", path, dapl::system_reason(errno)));
  content.resize(static_cast<std::size_t>(file.gcount()));
  return split_words(content);
}

std::uint64_t parse_number(std::string_view word, std::string_view what, std::uint64_t min,
                           std::uint64_t max) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc{} || end != word.end() || value < min || value > max) {
    throw UsageError(text("{} must be a number from {} to {}, not \"{}\"", what, min, max, word));
  }
  return value;
}

Arguments::Arguments(const Words& words) {
  std::optional<std::string> awaiting_value;
  for (const std::string& word : words) {
    if (awaiting_value) {
      options_[*std::exchange(awaiting_value, std::nullopt)] = word;
    } else if (word.size() < 2 || word.front() != '-' || (word == "-f" && is_operation(operands_))) {
      // A whole operation may be one quoted argument.
      for (std::string& part : split_words(word)) operands_.push_back(std::move(part));
    } else {
      awaiting_value = word.starts_with("--") ? add_long_option(word) : add_letters(word);
    }
  }
  if (awaiting_value) throw UsageError(text("{} needs a value", *awaiting_value));
}

std::optional<std::string> Arguments::add_letters(const std::string& word) {
  for (std::size_t i = 1; i < word.size(); ++i) {
    std::string option = text("-{}", word[i]);
    if (has(letters_with_value, word[i])) {
      if (i + 1 == word.size()) return option;
      options_[option] = word.substr(i + 1);
      break;
    }
    if (!has(letters_alone, word[i])) throw UsageError(text("unknown option {}", option));
    options_.try_emplace(option);
  }
  return std::nullopt;
}

std::optional<std::string> Arguments::add_long_option(const std::string& word) {
  const std::size_t equals = word.find('=');
  std::string option = word.substr(0, equals);
  if (option == "--timeout") {
    if (equals == std::string::npos) return option;
    options_[option] = word.substr(equals + 1);
  } else if (word == "--help" || word == "--version" || word == "--json") {
    options_.try_emplace(option);
  } else if (option == "--sweep") {
    options_[option] = equals == std::string::npos ? "1" : word.substr(equals + 1);
  } else {
    throw UsageError(text("unknown option {}", word));
  }
  return std::nullopt;
}

std::optional<std::string> Arguments::take_value(const std::string& option) {
  auto entry = options_.extract(option);
  if (entry.empty()) return std::nullopt;
  return std::move(entry.mapped());
}

std::uint32_t Arguments::take_count(const std::string& option, std::uint32_t fallback, std::uint32_t max) {
  const auto value = take_value(option);
  return value ? static_cast<std::uint32_t>(parse_number(*value, option, 1, max)) : fallback;
}

Words Arguments::take_operands() { return std::exchange(operands_, {}); }

void Arguments::finish(std::string_view mode) const {
  if (!options_.empty()) throw UsageError(text("{} does not go with {}", options_.begin()->first, mode));
  if (!operands_.empty()) throw UsageError(text("\"{}\" does not go with {}", operands_.front(), mode));
}

}  // namespace dapltest
