#pragma once

#include <sys/types.h>

#include <span>
#include <string_view>

#include "dapl/status/records.hpp"

/// A request and an answer are one datagram each, with a line for each record: its kind, and then
/// "name=value" for each field, all parted by tabs. A reader passes over the kinds and names that it does not
/// know, so datinfo can ask a job that began before an upgrade.
namespace dapl::status {

/// How many objects an answer has at most, which bounds what it takes of the CM thread.
constexpr std::size_t records_per_answer = 128;
/// No answer is longer, since a longer text is cut.
constexpr std::size_t max_answer_size = std::size_t{128} << 10;

/// How the abstract names of a process's sockets begin. `process` is its id in its own PID namespace.
std::string socket_prefix(pid_t process);

std::string encode(std::span<const Record> records);
/// Empty if a number is malformed.
std::optional<std::vector<Record>> decode(std::string_view datagram);

}  // namespace dapl::status
