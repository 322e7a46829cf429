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

Site look_around() {
  Site site{.file = conf::read_effective(registry_folder()), .ports = rdma_ports(), .warnings = {}};
  for (const Setting* one : setting::all) {
    if (auto complaint = one->complaint()) site.warnings.push_back(std::move(*complaint));
  }
  if (!setting::log_kinds.raw()) setenv(setting::log_kinds.name(), "0", 1);
  return site;
}

using Lines = std::vector<const conf::Entry*>;

/// Of several lines with one name, the one that the registry has taken or has come closest to taking.
const conf::Entry& line_behind(const Finding& finding, const Lines& lines) {
  const fs::path loaded = finding.adapter ? finding.adapter->library : "";
  const auto fitness = [&](const conf::Entry* line) {
    return std::tuple(is_offered(*line), line->key.major == DAT_VERSION_MAJOR, !line->key.thread_safe,
                      loaded == line->library || loaded.filename() == line->library,
                      -std::int64_t{line->key.minor});
  };
  return **std::ranges::max_element(lines, {}, fitness);
}

/// Each name in the file, with its lines.
std::map<std::string, Lines> lines_by_name(const Site& site) {
  std::map<std::string, Lines> names;
  for (const conf::Entry& entry : site.file.contents.entries) names[entry.key.name].push_back(&entry);
  return names;
}

Finding finding_for(const std::string& name, const Lines& lines, const Site& site) {
  Finding finding = examine(name, site.ports);
  if (!lines.empty()) finding.line = line_behind(finding, lines);
  return finding;
}

/// In file order.
std::vector<Finding> all_findings(const Site& site) {
  const auto names = lines_by_name(site);
  std::vector<Finding> findings;
  for (const conf::Entry& entry : site.file.contents.entries) {
    const Lines& lines = names.at(entry.key.name);
    if (lines.front() == &entry) findings.push_back(finding_for(entry.key.name, lines, site));
  }
  return findings;
}

bool works_on_hardware(const Finding& finding) {
  return !finding.problem && finding.adapter && finding.adapter->device != "soft";
}

/// The trial passes under a limit that a real job outgrows; and root, who often runs it, is not held to any.
void warn_of_locked_memory(Site& site) {
  constexpr rlim_t kibibyte = 1024;
  constexpr rlim_t ample = kibibyte * kibibyte * kibibyte;
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= ample) return;
  site.warnings.push_back(
      text("ulimit -l is {} KiB, and a user's process can register no more; large jobs need unlimited",
           limit.rlim_cur / kibibyte));
}

void warn_of_unnamed_ports(Survey& found) {
  for (const RdmaPort& port : found.site.ports) {
    const auto may_name_it = [&](const Finding& finding) {
      if (finding.adapter)
        return finding.adapter->device == port.device && finding.adapter->port == port.number;
      // Then there is no telling which port the entry would open.
      return finding.problem && (finding.problem->failure_cause == FailureCause::permission ||
                                 finding.problem->failure_cause == FailureCause::no_driver);
    };
    if (port.state != "ACTIVE" || std::ranges::any_of(found.findings, may_name_it)) continue;
    found.site.warnings.push_back(
        text("no entry opens port {} of {}; datinfo --conf prints one", port.number, port.device));
  }
}

}  // namespace

Survey survey() {
  Survey found{.site = look_around(), .findings = {}};
  found.findings = all_findings(found.site);
  warn_of_unnamed_ports(found);
  if (std::ranges::any_of(found.findings, works_on_hardware)) warn_of_locked_memory(found.site);
  return found;
}

std::optional<conf::Entry> line_named(const std::string& name) {
  const Site site = look_around();
  const Lines lines = lines_by_name(site)[name];
  return lines.empty() ? std::nullopt : std::optional(line_behind({}, lines));
}

Inspection inspect(const std::string& name) {
  Inspection found{.site = look_around(), .finding = {}, .alternatives = {}};
  found.finding = finding_for(name, lines_by_name(found.site)[name], found.site);
  if (works_on_hardware(found.finding)) warn_of_locked_memory(found.site);
  if (!found.finding.problem) return found;
  for (const Finding& other : all_findings(found.site)) {
    if (!other.problem) found.alternatives.push_back(other.name);
  }
  return found;
}

}  // namespace dapl::datinfo
