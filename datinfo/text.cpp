// A report for people.

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "datinfo/layout.hpp"
#include "datinfo/reasons.hpp"
#include "datinfo/report.hpp"

namespace dapl::datinfo {
namespace {

std::string wrapped(const Words& words) {
  constexpr std::size_t width = 96;
  std::string out;
  std::string row;
  for (const std::string& word : words) {
    if (!row.empty() && row.size() + word.size() > width) out += line(" {}", std::exchange(row, {}));
    row += ' ' + word;
  }
  return out + line(" {}", row);
}

std::string number_or_empty(unsigned number) { return number != 0 ? std::to_string(number) : ""; }

struct FormatValue {
  std::string operator()(bool value) const { return value ? "yes" : "no"; }
  std::string operator()(std::uint64_t value) const { return std::to_string(value); }
  std::string operator()(const std::string& value) const { return value; }
};

std::string text_of(const Properties& properties, std::string_view indent = "") {
  std::vector<Words> rows;
  for (const Property& property : properties)
    rows.push_back({property.name + ':', std::visit(FormatValue(), property.value)});
  return table(rows, indent);
}

std::string warnings_of(const HostInfo& host) {
  constexpr std::size_t max_lines = 20;  // A file that is no dat.conf at all has a fault on every line.
  const std::span skipped(host.file.contents.skipped);
  std::string out;
  for (const conf::SkippedLine& one : skipped.first(std::min(skipped.size(), max_lines)))
    out += line("  {}", describe(host.file, one));
  if (skipped.size() > max_lines) out += line("  {} more lines skipped", skipped.size() - max_lines);
  for (const std::string& warning : host.warnings) out += line("  {}", warning);
  return out.empty() ? out : "\nWarnings:\n" + out;
}

std::string ports_of(const HostInfo& host) {
  if (host.ports.empty()) return "RDMA ports: none\n";
  std::vector<Words> rows{{"DEVICE", "PORT", "STATE", "LINK LAYER", "INTERFACES"}};
  for (const RdmaPort& port : host.ports)
    rows.push_back(
        {port.device, std::to_string(port.number), port.state, port.link_layer, joined(port.interfaces)});
  return "\nRDMA ports:\n" + table(rows);
}

std::string working_entries(const std::vector<EntryStatus>& statuses) {
  if (statuses.empty()) return "\nThere is no entry.\n";
  std::vector<Words> rows{
      {"ENTRY", "PROVIDER", "DEVICE", "PORT", "STATE", "LINK LAYER", "INTERFACE", "ADDRESS"}};
  for (const EntryStatus& status : statuses) {
    if (status.problem || !status.adapter) continue;
    const Adapter& one = *status.adapter;
    rows.push_back({status.name, one.provider, one.device, number_or_empty(one.port), one.port_state,
                    one.link_layer, one.interface, one.address});
  }
  return rows.size() > 1 ? "\nEntries that work:\n" + table(rows) : "\nNo entry works.\n";
}

/// Entries that can be fixed come before those whose hardware is absent.
std::string failing_entries(const std::vector<EntryStatus>& statuses) {
  std::map<std::pair<bool, FailureCause>, std::vector<std::pair<std::string, std::string>>> groups;
  for (const EntryStatus& status : statuses) {
    if (!status.problem) continue;
    const FailureCause failure_cause = status.problem->failure_cause;
    groups[{reason_for(failure_cause).is_missing_hardware, failure_cause}].emplace_back(
        status.name, status.problem->cause);
  }
  std::string out;
  for (const auto& [key, members] : groups) {
    const Reason reason = reason_for(key.second);
    out += '\n' + line("{} ({}):", reason.heading, members.size());
    Words names;
    for (const auto& [name, cause] : members) {
      names.push_back(name);
      if (!reason.is_missing_hardware) out += line("  {}: {}", name, cause);
    }
    out += (reason.is_missing_hardware ? wrapped(names) : "") + line("  What to do: {}", reason.advice);
  }
  return out;
}

std::string text_of(const AllEntriesReport& report) {
  const conf::File& file = report.host.file;
  std::string out = file.error == 0 ? line("dat.conf: {}", file.path) : line("dat.conf: {}", file.failure);
  if (!file.shipped_path.empty()) out += line("  and, for the names that it lacks: {}", file.shipped_path);
  if (file.error != 0) out += line("  What to do: {}", reason_for(FailureCause::no_file).advice);
  return out + ports_of(report.host) + working_entries(report.statuses) + failing_entries(report.statuses) +
         warnings_of(report.host);
}

std::string text_of(const EntryReport& entry_report) {
  const auto& [name, source, adapter, problem] = entry_report.status;
  std::string heading = line("{}: works", name);
  Properties properties;
  if (problem) {
    const Reason reason = reason_for(problem->failure_cause);
    heading = line("{}: does not work: {}", name, reason.heading);
    properties = {{"cause", problem->cause}, {"what to do", std::string(reason.advice)}};
    if (!entry_report.alternatives.empty())
      properties.push_back({"these work", joined(entry_report.alternatives)});
    if (!problem->code.empty()) properties.push_back({"return code", problem->code});
  }
  if (source) {
    properties.insert(properties.end(), {{"defined at", text("{}:{}", source->path, source->line)},
                                         {"library", adapter ? adapter->library : source->library},
                                         {"device string", '"' + source->device + '"'}});
  }
  if (adapter) {
    properties.insert(properties.end(), {{"provider", adapter->provider},
                                         {"device", adapter->device},
                                         {"port", number_or_empty(adapter->port)}});
    if (!adapter->port_reason.empty()) properties.push_back({"best port because", adapter->port_reason});
    properties.insert(properties.end(), {{"port state", adapter->port_state},
                                         {"link layer", adapter->link_layer},
                                         {"interface", adapter->interface},
                                         {"address", adapter->address},
                                         {"chosen because", adapter->address_reason}});
  }
  const std::string attributes =
      adapter && !problem ? "\nAttributes:\n" + text_of(adapter->attributes, "  ") : "";
  return heading + text_of(properties, "  ") + attributes + warnings_of(entry_report.host);
}

std::string text_of(const CheckReport& report) {
  using Result = Outcome::Result;
  const EntryStatus& status = report.entry_report.status;
  if (status.problem && report.count(Result::not_run) == report.checks.size())
    return text_of(report.entry_report);
  const Adapter adapter = status.adapter.value_or(Adapter());
  const Platform& platform = report.platform;
  const Properties properties{{"provider", adapter.provider},
                              {"device", adapter.device},
                              {"port", number_or_empty(adapter.port)},
                              {"link layer", adapter.link_layer},
                              {"adapter", platform.adapter.model},
                              {"firmware", platform.adapter.firmware},
                              {"driver", platform.adapter.driver},
                              {"libibverbs", platform.verbs_library},
                              {"kernel", platform.kernel},
                              {"datinfo", platform.version}};

  constexpr std::array results{"ok", "unsupported", "FAILED", "not run"};
  std::vector<Words> rows;
  std::string logs;
  for (const CheckResult& check : report.checks) {
    rows.push_back(
        {results.at(static_cast<std::size_t>(check.outcome.result)), check.name, check.outcome.detail});
    if (!check.log.empty()) logs += '\n' + line("Logged during {}:", check.name);
    for (const std::string& logged : check.log) logs += line("  {}", logged);
  }
  if (status.problem) logs += '\n' + line("The entry does not work: {}", status.problem->cause);
  return line("{}:", status.name) + text_of(properties, "  ") + "\nChecks:\n" + table(rows) + logs +
         warnings_of(report.entry_report.host) + '\n' +
         line("{}: {}: {} ok, {} unsupported, {} failed, {} not run", status.name,
              report.passed() ? "passed" : "FAILED", report.count(Result::ok),
              report.count(Result::unsupported), report.count(Result::failed), report.count(Result::not_run));
}

std::string text_of(const GeneratedConf& conf) { return conf.text; }

std::string text_of(const PathReport& path) { return path.text; }

std::string text_of(const AllSettings& /*all*/) {
  std::string out;
  for (const Setting* one : setting::all) {
    const Setting::Description now = one->describe();
    std::string value = one->raw() ? now.used : "unset";
    if (now.is_bad) value += text(", in place of the bad value \"{}\"", one->raw().value_or(""));
    out += line("{}: {}", one->name(), value) + line("  {}", one->help()) +
           line("  default: {}; range: {}", now.fallback.empty() ? "none" : now.fallback,
                now.range.empty() ? "any text" : now.range);
  }
  return out;
}

}  // namespace

std::string as_text(const Report& report) {
  return std::visit([](const auto& content) { return text_of(content); }, report);
}

}  // namespace dapl::datinfo
