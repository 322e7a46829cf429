#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dapltest {

using Words = std::vector<std::string>;

/// Splits at white space. A word that starts with '#' begins a comment, which runs to the end of the line.
Words split_words(std::string_view input);

/// The words of a script file, for -f.
Words read_script(const std::string& path);

/// Parses a decimal number within bounds, or throws a UsageError that calls the number `what`.
std::uint64_t parse_number(std::string_view word, std::string_view what, std::uint64_t min,
                           std::uint64_t max);

/// A command line, sorted into options and operands. All errors are UsageError.
///
/// getopt_long only scans. The caller interprets, because the mode decides what -f, -m and -w mean. A -f
/// after the start of an operation is an operand.
class Arguments {
 public:
  /// Not thread-safe: getopt_long has global state.
  explicit Arguments(Words words);

  /// Each take_ call removes its option, named as in "-i". Of several values the last one counts, and an
  /// option that is given without a value has the value "1".
  std::optional<std::string> take_value(const std::string& option);
  bool take_flag(const std::string& option) { return take_value(option).has_value(); }
  std::uint32_t take_count(const std::string& option, std::uint32_t fallback,
                           std::uint32_t max = std::numeric_limits<std::uint32_t>::max());
  Words take_operands();

  /// Refuses whatever has not been taken, as not belonging to `mode`.
  void finish(std::string_view mode) const;

 private:
  std::map<std::string, std::string> options_;
  Words operands_;
};

}  // namespace dapltest
