#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dapl::conf {

/// In bytes, not counting a comment.
constexpr std::size_t max_line_size = 4096;

/// The message for a field or a file that contains NUL bytes.
constexpr std::string_view has_nul_bytes =
    "has NUL bytes, as UTF-16 does; convert such a file with: iconv -f UTF-16 -t UTF-8 <OLD >NEW";

struct Field {
  std::string text;
  bool quoted = false;
};

/// One line of plain text, split at its blanks.
struct Line {
  std::vector<Field> fields;
  bool continues = false;  ///< The line ends in a backslash, outside quotes and comments.
  std::string error;       ///< Why the rest of the line could not be split; empty on success.
};

Line split_fields(std::string_view line);

}  // namespace dapl::conf
