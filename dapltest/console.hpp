#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "dapltest/failure.hpp"

/// All of dapltest's output. Thread-safe, and flushed at once, since scripts watch a redirected log.
namespace dapltest {

/// Makes a write to a closed pipe, or beyond `ulimit -f`, fail rather than end the program.
void ignore_output_signals();

/// What standard output carries. Whatever is printed in the other format is dropped.
enum class Format { lines, json };
void choose_format(Format format);

/// Writes `lines` and a final newline to standard output, in one piece.
void print_text(std::string_view lines, Format format = Format::lines);

template <typename... Arguments>
void print_line(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  print_text(text(format, arguments...));
}

/// The line by which a script recognises `failure`.
std::string verdict_of(const std::exception& failure);

/// Writes the cause, after `context`, to standard error, and the verdict to standard output.
void print_failure(const std::exception& failure, std::string_view context = {});

/// True if standard error is a terminal that can redraw a line.
bool has_terminal();

/// Replaces the terminal's last line, unless this is a background job. Empty text erases it, as all other
/// output does.
void show_status(std::string_view status);

/// The errno value of the first failed write to standard output, or 0. The failure is already reported on
/// standard error.
int output_error();

}  // namespace dapltest
