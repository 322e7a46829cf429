#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/sys/rdma_ports.hpp"
#include "common/util/failure_cause.hpp"
#include "common/util/settings.hpp"
#include "dat_registry/conf/file.hpp"
#include "datinfo/processes/report.hpp"

/// What datinfo has found, before it is written as text or as JSON.
namespace dapl::datinfo {

struct Property {
  std::string name;
  std::variant<bool, std::uint64_t, std::string> value;
};
using Properties = std::vector<Property>;

/// The adapter behind an entry. A field that the provider does not report is empty, or 0.
struct Adapter {
  std::string library;  ///< The file that was loaded.
  std::string provider;
  std::string device;
  unsigned port = 0;
  std::string port_reason;
  std::string port_state;
  std::string link_layer;
  std::string interface;
  std::string address;
  std::string address_reason;
  Properties attributes;
};

struct Problem {
  FailureCause failure_cause;
  std::string cause;
  std::string code;  ///< The name of the failed call's return code; empty if no call failed.
};

/// The result of probing one entry. An entry that opens may still have a problem, such as a port that is
/// down.
struct EntryStatus {
  std::string name;
  std::optional<conf::Entry> line;
  std::optional<Adapter> adapter;
  std::optional<Problem> problem;
};

/// The host's configuration, which affects every entry.
struct HostInfo {
  conf::File file;
  std::vector<RdmaPort> ports;
  std::vector<std::string> warnings;
};

struct AllEntriesReport {
  HostInfo host;
  std::vector<EntryStatus> statuses;
};

struct EntryReport {
  HostInfo host;
  EntryStatus status;
  std::vector<std::string> alternatives;  ///< The entries that work, if this one does not.
};

struct Outcome {
  enum class Result : char { ok, unsupported, failed, not_run };

  Result result = Result::not_run;
  std::string detail;
};

struct CheckResult {
  std::string name;
  Outcome outcome{};
  /// The last lines that the provider and the driver wrote during a failure.
  std::vector<std::string> log{};
  std::chrono::milliseconds time{};
};

struct Platform {
  RdmaAdapter adapter;
  std::string verbs_library;
  std::string kernel;
  std::string version;  ///< datinfo's own version.
};

struct CheckReport {
  EntryReport entry_report;
  Platform platform;
  std::vector<CheckResult> checks;

  [[nodiscard]] std::size_t count(Outcome::Result result) const {
    return static_cast<std::size_t>(
        std::ranges::count(checks, result, [](const CheckResult& check) { return check.outcome.result; }));
  }
  [[nodiscard]] bool passed() const {
    return !entry_report.status.problem &&
           count(Outcome::Result::failed) + count(Outcome::Result::not_run) == 0;
  }
};

struct GeneratedConf {
  std::vector<RdmaPort> ports;
  std::string text;
};

struct PathReport {
  Properties properties;
  std::string text;
};

/// Has no data: the writers read the global table of settings.
struct AllSettings {};

using Report = std::variant<AllEntriesReport, EntryReport, CheckReport, GeneratedConf, PathReport,
                            AllSettings, ProcessesReport, Properties>;

std::string as_text(const Report& report);
/// The reports of a watch take one line each.
std::string as_json(const Report& report);

}  // namespace dapl::datinfo
