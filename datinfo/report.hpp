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

/// What datinfo has found, before it is written as text or as JSON.
namespace dapl::datinfo {

struct Fact {
  std::string name;
  std::variant<bool, std::uint64_t, std::string> value;
};
using Facts = std::vector<Fact>;

/// What an entry opens. What a provider does not tell is empty, or 0.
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
  Facts attributes;
};

struct Problem {
  FailureCause failure_cause;
  std::string cause;
  std::string code;  ///< The failed call's, by name; empty if none failed.
};

/// The verdict on one name. An entry that opens may still have a problem, such as a port that is down.
struct Finding {
  std::string name;
  std::optional<conf::Entry> line;
  std::optional<Adapter> adapter;
  std::optional<Problem> problem;
};

/// What bears on every entry.
struct Site {
  conf::File file;
  std::vector<RdmaPort> ports;
  std::vector<std::string> warnings;
};

struct Survey {
  Site site;
  std::vector<Finding> findings;
};

struct Inspection {
  Site site;
  Finding finding;
  std::vector<std::string> alternatives;  ///< The entries that work, if this one does not.
};

struct Verdict {
  enum class Result : char { ok, unsupported, failed, not_run };

  Result result = Result::not_run;
  std::string detail;
};

struct CheckResult {
  std::string name;
  Verdict verdict{};
  /// The last lines that the provider and the driver wrote during a failure.
  std::vector<std::string> log{};
  std::chrono::milliseconds time{};
};

struct Platform {
  RdmaAdapter adapter;
  std::string verbs_library;
  std::string kernel;
  std::string version;  ///< Ours.
};

struct CheckReport {
  Inspection inspection;
  Platform platform;
  std::vector<CheckResult> checks;

  [[nodiscard]] std::size_t count(Verdict::Result result) const {
    return static_cast<std::size_t>(
        std::ranges::count(checks, result, [](const CheckResult& check) { return check.verdict.result; }));
  }
  [[nodiscard]] bool passed() const {
    return !inspection.finding.problem &&
           count(Verdict::Result::failed) + count(Verdict::Result::not_run) == 0;
  }
};

struct FreshConf {
  std::vector<RdmaPort> ports;
  std::string text;
};

struct FoundPath {
  Facts facts;
  std::string text;
};

/// The settings are in a table that anyone can read.
struct AllSettings {};

using Report = std::variant<Survey, Inspection, CheckReport, FreshConf, FoundPath, AllSettings, Facts>;

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace dapl::datinfo
