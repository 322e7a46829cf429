#include "dapltest/cli/arguments.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <utility>

#include "common/util/number.hpp"
#include "common/util/words.hpp"
#include "dapltest/failure.hpp"

namespace dapltest {
namespace {

constexpr std::size_t max_script_size = 65536;

// The leading '-' makes getopt_long return operands in order, and the ':' keeps it from printing errors.
constexpr const char* short_options = "-:D:R:T:f:i:m:n:p:s:t:v:w:PQVbdhr";
constexpr std::array<option, 7> long_options{{{"help", no_argument, nullptr, 0},
                                              {"json", no_argument, nullptr, 0},
                                              {"ping-pong", no_argument, nullptr, 0},
                                              {"sweep", optional_argument, nullptr, 0},
                                              {"timeout", required_argument, nullptr, 0},
                                              {"version", no_argument, nullptr, 0},
                                              {}}};
constexpr int found_operand = 1;
constexpr int unknown_option = '?';
constexpr int missing_value = ':';

/// The name, such as "-i", of the option in `word` for which getopt_long has just returned `code`.
std::string option_name(int code, const std::string& word) {
  if (!word.starts_with("--")) {
    std::string name =
        text("-{}", static_cast<char>(code == unknown_option || code == missing_value ? optopt : code));
    if (code == unknown_option) throw UsageError(text("unknown option {}", name));
    return name;
  }
  // getopt_long also accepts abbreviations, which a new option could make ambiguous, and "--".
  std::string name = word.substr(0, word.find('='));
  const bool is_full_name = std::ranges::any_of(long_options, [&](const option& known) {
    return known.name != nullptr && name.substr(2) == known.name;
  });
  if (code == unknown_option || !is_full_name) throw UsageError(text("unknown option {}", word));
  return name;
}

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
  Words words = split_words(content);
  // getopt_long would silently cut such a word short.
  if (dapl::joined(words).find('\0') != std::string::npos)
    throw UsageError(text("the script {} has NUL bytes", path));
  return words;
}

std::uint64_t parse_number(std::string_view word, std::string_view what, std::uint64_t min,
                           std::uint64_t max) {
  const auto value = dapl::number_in<std::uint64_t>(word);
  if (!value || *value < min || *value > max) {
    throw UsageError(text("{} must be a number from {} to {}, not \"{}\"", what, min, max, word));
  }
  return *value;
}

Arguments::Arguments(Words words) {
  words.insert(words.begin(), "dapltest");
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });

  optind = 0;  // Resets getopt_long, since a script file is a second scan.
  for (std::size_t next = 1; next < words.size(); next = static_cast<std::size_t>(optind)) {
    const std::string& word = words[next];
    if (word == "-f" && is_operation(operands_)) {
      operands_.push_back(word);
      ++optind;
      continue;
    }
    const int code =
        getopt_long(static_cast<int>(words.size()), argv.data(), short_options, long_options.data(), nullptr);
    if (code == found_operand) {
      // A whole operation may be one quoted argument.
      for (std::string& part : split_words(word)) operands_.push_back(std::move(part));
      continue;
    }
    const std::string name = option_name(code, word);
    if (code == missing_value) throw UsageError(text("{} needs a value", name));
    options_[name] = optarg != nullptr ? optarg : "1";
  }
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
