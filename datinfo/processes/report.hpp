#pragma once

#include <sys/types.h>

#include <chrono>

#include "common/sys/clock.hpp"
#include "dapl/status/records.hpp"

/// What running processes have told datinfo, and what it makes of two such reports.
namespace dapl::datinfo {

/// Of sends, writes and atomics; and of receives and reads.
template <typename Number>
struct Traffic {
  Number messages_out;
  Number bytes_out;
  Number messages_in;
  Number bytes_in;

  bool operator==(const Traffic&) const = default;
};

struct ConnectionReport {
  status::Connection record;
  Clock::time_point time;
  bool is_stalled = false;  ///< It has waited, and nothing has moved, since the report before.
  std::optional<Traffic<double>> per_second{};

  [[nodiscard]] Traffic<std::uint64_t> traffic() const {
    return {.messages_out = record.sends + record.writes + record.atomics,
            .bytes_out = record.send_bytes + record.write_bytes,
            .messages_in = record.receives + record.reads,
            .bytes_in = record.receive_bytes + record.read_bytes};
  }
};

struct IaReport {
  std::string socket;  ///< Stands for its HCA.
  status::Ia record;
  std::vector<status::Listener> listeners{};
  std::vector<ConnectionReport> connections{};  ///< By their ids.
  std::optional<std::uint64_t> rnr_naks{};      ///< That the port has received, if its driver counts them.
};

struct ProcessReport {
  struct Problem {
    enum class Kind { no_process, other_user, no_ia, timeout, other };
    Kind kind;
    std::string cause;
  };

  pid_t id;
  std::string name{};
  std::optional<uid_t> user{};
  std::optional<unsigned> rank{};
  std::vector<IaReport> ias{};
  std::optional<Problem> problem{};
};

/// As against a process that has answered, or has failed to.
inline bool has_nothing_to_ask(const ProcessReport& process) {
  using enum ProcessReport::Problem::Kind;
  if (!process.problem) return false;
  const auto kind = process.problem->kind;
  return kind == no_process || kind == other_user || kind == no_ia;
}

struct ProcessesReport {
  std::vector<ProcessReport> processes;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
  bool is_watched = false;
};

std::string text_of(const ProcessesReport& report);

}  // namespace dapl::datinfo
