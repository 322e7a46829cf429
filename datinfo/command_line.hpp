#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "datinfo/processes/observer.hpp"

namespace dapl::datinfo {

struct Options {
  std::optional<std::string> entry;
  std::optional<std::uint16_t> path;  ///< The destination's LID.
  bool check = false;
  std::chrono::seconds timeout{60};  ///< For each check.
  bool conf = false;
  bool env = false;
  std::optional<Observation> observation;  ///< Of running processes.
  bool watch = false;
  bool json = false;
};

/// Returns the options or, after printing the help, the version or an error, the exit status.
std::variant<Options, int> parse_command_line(int argc, char** argv);

}  // namespace dapl::datinfo
