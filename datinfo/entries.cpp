#include "datinfo/entries.hpp"

#include <dat2/udat.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <tuple>

#include "common/util/registry_folder.hpp"
#include "common/util/text.hpp"
#include "datinfo/probe.hpp"

namespace dapl::datinfo {
namespace {

namespace fs = std::filesystem;

HostInfo read_host_info() {
  HostInfo host{.file = conf::read_effective(registry_folder()), .ports = rdma_ports(), .warnings = {}};
  for (const Setting* one : setting::all) {
    if (auto complaint = one->complaint()) host.warnings.push_back(std::move(*complaint));
  }
  if (!setting::log_kinds.raw()) setenv(setting::log_kinds.name(), "0", 1);
  return host;
}

using Lines = std::vector<const conf::Entry*>;

/// Of several lines with one name, the one that the registry has used, or else the closest match.
const conf::Entry& effective_line(const EntryStatus& status, const Lines& lines) {
  const fs::path loaded = status.adapter ? status.adapter->library : "";
  const auto rank = [&](const conf::Entry* line) {
    return std::tuple(is_offered(*line), line->key.major == DAT_VERSION_MAJOR, !line->key.thread_safe,
                      loaded == line->library || loaded.filename() == line->library,
                      -std::int64_t{line->key.minor});
  };
  return **std::ranges::max_element(lines, {}, rank);
}

/// Each name in the file, with its lines.
std::map<std::string, Lines> lines_by_name(const HostInfo& host) {
  std::map<std::string, Lines> names;
  for (const conf::Entry& entry : host.file.contents.entries) names[entry.key.name].push_back(&entry);
  return names;
}

EntryStatus status_of(const std::string& name, const Lines& lines, const HostInfo& host) {
  EntryStatus status = probe_entry(name, host.ports);
  if (!lines.empty()) status.line = effective_line(status, lines);
  return status;
}

/// Probes each name once, in file order.
std::vector<EntryStatus> all_statuses(const HostInfo& host) {
  const auto names = lines_by_name(host);
  std::vector<EntryStatus> statuses;
  for (const conf::Entry& entry : host.file.contents.entries) {
    const Lines& lines = names.at(entry.key.name);
    if (lines.front() == &entry) statuses.push_back(status_of(entry.key.name, lines, host));
  }
  return statuses;
}

bool works_on_hardware(const EntryStatus& status) {
  return !status.problem && status.adapter && status.adapter->device != "soft";
}

/// The probe passes under a limit that a real job exceeds, and root, who often runs datinfo, has no limit.
void warn_of_locked_memory(HostInfo& host) {
  constexpr rlim_t kibibyte = 1024;
  constexpr rlim_t ample = kibibyte * kibibyte * kibibyte;
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= ample) return;
  host.warnings.push_back(
      text("ulimit -l is {} KiB, and a user's process can register no more; large jobs need unlimited",
           limit.rlim_cur / kibibyte));
}

void warn_of_unnamed_ports(AllEntriesReport& report) {
  for (const RdmaPort& port : report.host.ports) {
    const auto may_name_it = [&](const EntryStatus& status) {
      if (status.adapter) return status.adapter->device == port.device && status.adapter->port == port.number;
      // After these failures, the entry's port is unknown.
      return status.problem && (status.problem->failure_cause == FailureCause::permission ||
                                status.problem->failure_cause == FailureCause::no_driver);
    };
    if (port.state != "ACTIVE" || std::ranges::any_of(report.statuses, may_name_it)) continue;
    report.host.warnings.push_back(
        text("no entry opens port {} of {}; datinfo --conf prints one", port.number, port.device));
  }
}

}  // namespace

AllEntriesReport report_all_entries() {
  AllEntriesReport report{.host = read_host_info(), .statuses = {}};
  report.statuses = all_statuses(report.host);
  warn_of_unnamed_ports(report);
  if (std::ranges::any_of(report.statuses, works_on_hardware)) warn_of_locked_memory(report.host);
  return report;
}

std::optional<conf::Entry> line_named(const std::string& name) {
  const HostInfo host = read_host_info();
  const Lines lines = lines_by_name(host)[name];
  return lines.empty() ? std::nullopt : std::optional(effective_line({}, lines));
}

EntryReport report_entry(const std::string& name) {
  EntryReport report{.host = read_host_info(), .status = {}, .alternatives = {}};
  report.status = status_of(name, lines_by_name(report.host)[name], report.host);
  if (works_on_hardware(report.status)) warn_of_locked_memory(report.host);
  if (!report.status.problem) return report;
  for (const EntryStatus& other : all_statuses(report.host)) {
    if (!other.problem) report.alternatives.push_back(other.name);
  }
  return report;
}

}  // namespace dapl::datinfo
