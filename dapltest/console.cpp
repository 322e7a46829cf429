#include "dapltest/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace dapltest {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

std::atomic<Format> chosen_format = Format::lines;
std::mutex output_mutex;
bool status_is_shown = false;
std::atomic<int> first_output_error = 0;

void put(std::FILE* stream, std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size() && std::fflush(stream) == 0) return;
  if (stream != stdout || first_output_error != 0) return;
  first_output_error = errno;
  std::fprintf(stderr, "dapltest: cannot write to standard output: %s\n",
               dapl::system_reason(first_output_error).c_str());
}

void erase_status() {
  if (std::exchange(status_is_shown, false)) put(stderr, erase_line);
}

void write_lines(std::FILE* stream, std::string_view lines) {
  const std::lock_guard lock(output_mutex);
  erase_status();
  put(stream, text("{}\n", lines));
}

/// A line that wraps cannot be erased.
std::size_t status_width() {
  winsize window{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col - 1U : 79;
}

bool is_background_job() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

void ignore_output_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void choose_format(Format format) { chosen_format = format; }

void print_text(std::string_view lines, Format format) {
  if (format == chosen_format) write_lines(stdout, lines);
}

std::string verdict_of(const std::exception& failure) {
  // Any other exception comes from the standard library, for lack of memory or threads.
  const auto* ours = dynamic_cast<const Failure*>(&failure);
  return ours != nullptr ? ours->verdict() : Failure("DAT_INSUFFICIENT_RESOURCES", "").verdict();
}

void print_failure(const std::exception& failure, std::string_view context) {
  write_lines(stderr, text("dapltest: {}{}", context, failure.what()));
  print_text(verdict_of(failure));
}

bool has_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void show_status(std::string_view status) {
  const std::lock_guard lock(output_mutex);
  if (status.empty()) return erase_status();
  status_is_shown = !is_background_job();
  if (status_is_shown) put(stderr, text("{}{}", erase_line, status.substr(0, status_width())));
}

int output_error() { return first_output_error; }

}  // namespace dapltest
