// A report for people.

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "common/util/text.hpp"
#include "common/util/words.hpp"
#include "datinfo/reasons.hpp"
#include "datinfo/report.hpp"

namespace dapl::datinfo {
namespace {

using Words = std::vector<std::string>;

/// Every line goes through here, since any may quote a user's text.
template <typename... Arguments>
std::string line(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  return printable(text(format, arguments...)) + '\n';
}

std::string table(const std::vector<Words>& rows, std::string_view indent = "  ") {
  std::vector<std::size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const Words& row : rows) {
    std::string cells;
    for (std::size_t i = 0; i < row.size(); ++i)
      cells += text("{:{}}", row[i].empty() ? "-" : row[i], i + 1 < row.size() ? widths[i] + 2 : 1);
    out += line("{}{}", indent, cells);
  }
  return out;
}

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

struct Written {
  std::string operator()(bool value) const { return value ? "yes" : "no"; }
  std::string operator()(std::uint64_t value) const { return std::to_string(value); }
  std::string operator()(const std::string& value) const { return value; }
};

std::string text_of(const Facts& facts, std::string_view indent = "") {
  std::vector<Words> rows;
  for (const Fact& fact : facts) rows.push_back({fact.name + ':', std::visit(Written(), fact.value)});
  return table(rows, indent);
}

std::string warnings_of(const Site& site) {
  constexpr std::size_t most_lines = 20;  // A file that is no dat.conf at all has a fault on every line.
  const std::span skipped(site.file.contents.skipped);
  std::string out;
  for (const conf::SkippedLine& one : skipped.first(std::min(skipped.size(), most_lines)))
    out += line("  {}", describe(site.file, one));
  if (skipped.size() > most_lines) out += line("  {} more lines skipped", skipped.size() - most_lines);
  for (const std::string& warning : site.warnings) out += line("  {}", warning);
  return out.empty() ? out : "\nWarnings:\n" + out;
}

std::string ports_of(const Site& site) {
  if (site.ports.empty()) return "RDMA ports: none\n";
  std::vector<Words> rows{{"DEVICE", "PORT", "STATE", "LINK LAYER", "INTERFACES"}};
  for (const RdmaPort& port : site.ports)
    rows.push_back(
        {port.device, std::to_string(port.number), port.state, port.link_layer, joined(port.interfaces)});
  return "\nRDMA ports:\n" + table(rows);
}

std::string working_entries(const std::vector<Finding>& findings) {
  if (findings.empty()) return "\nThere is no entry.\n";
  std::vector<Words> rows{
      {"ENTRY", "PROVIDER", "DEVICE", "PORT", "STATE", "LINK LAYER", "INTERFACE", "ADDRESS"}};
  for (const Finding& finding : findings) {
    if (finding.problem || !finding.adapter) continue;
    const Adapter& one = *finding.adapter;
    rows.push_back({finding.name, one.provider, one.device, number_or_empty(one.port), one.port_state,
                    one.link_layer, one.interface, one.address});
  }
  return rows.size() > 1 ? "\nEntries that work:\n" + table(rows) : "\nNo entry works.\n";
}

/// What can be mended comes before what is simply absent.
std::string failing_entries(const std::vector<Finding>& findings) {
  std::map<std::pair<bool, FailureCause>, std::vector<std::pair<std::string, std::string>>> groups;
  for (const Finding& finding : findings) {
    if (!finding.problem) continue;
    const FailureCause failure_cause = finding.problem->failure_cause;
    groups[{reason_for(failure_cause).is_absence, failure_cause}].emplace_back(finding.name,
                                                                               finding.problem->cause);
  }
  std::string out;
  for (const auto& [key, members] : groups) {
    const Reason reason = reason_for(key.second);
    out += '\n' + line("{} ({}):", reason.heading, members.size());
    Words names;
    for (const auto& [name, cause] : members) {
      names.push_back(name);
      if (!reason.is_absence) out += line("  {}: {}", name, cause);
    }
    out += (reason.is_absence ? wrapped(names) : "") + line("  What to do: {}", reason.advice);
  }
  return out;
}

std::string text_of(const Survey& survey) {
  const conf::File& file = survey.site.file;
  std::string out = file.error == 0 ? line("dat.conf: {}", file.path) : line("dat.conf: {}", file.failure);
  if (!file.shipped_path.empty()) out += line("  and, for the names that it lacks: {}", file.shipped_path);
  if (file.error != 0) out += line("  What to do: {}", reason_for(FailureCause::no_file).advice);
  return out + ports_of(survey.site) + working_entries(survey.findings) + failing_entries(survey.findings) +
         warnings_of(survey.site);
}

std::string text_of(const Inspection& inspection) {
  const auto& [name, source, adapter, problem] = inspection.finding;
  std::string verdict = line("{}: works", name);
  Facts facts;
  if (problem) {
    const Reason reason = reason_for(problem->failure_cause);
    verdict = line("{}: does not work: {}", name, reason.heading);
    facts = {{"cause", problem->cause}, {"what to do", std::string(reason.advice)}};
    if (!inspection.alternatives.empty()) facts.push_back({"these work", joined(inspection.alternatives)});
    if (!problem->code.empty()) facts.push_back({"return code", problem->code});
  }
  if (source) {
    facts.insert(facts.end(), {{"defined at", text("{}:{}", source->path, source->line)},
                               {"library", adapter ? adapter->library : source->library},
                               {"device string", '"' + source->device + '"'}});
  }
  if (adapter) {
    facts.insert(facts.end(), {{"provider", adapter->provider},
                               {"device", adapter->device},
                               {"port", number_or_empty(adapter->port)}});
    if (!adapter->port_reason.empty()) facts.push_back({"best port because", adapter->port_reason});
    facts.insert(facts.end(), {{"port state", adapter->port_state},
                               {"link layer", adapter->link_layer},
                               {"interface", adapter->interface},
                               {"address", adapter->address},
                               {"chosen because", adapter->address_reason}});
  }
  const std::string attributes =
      adapter && !problem ? "\nAttributes:\n" + text_of(adapter->attributes, "  ") : "";
  return verdict + text_of(facts, "  ") + attributes + warnings_of(inspection.site);
}

std::string text_of(const CheckReport& report) {
  using Result = Verdict::Result;
  const Finding& finding = report.inspection.finding;
  if (finding.problem && report.count(Result::not_run) == report.checks.size())
    return text_of(report.inspection);
  const Adapter adapter = finding.adapter.value_or(Adapter());
  const Platform& platform = report.platform;
  const Facts facts{{"provider", adapter.provider},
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
        {results.at(static_cast<std::size_t>(check.verdict.result)), check.name, check.verdict.detail});
    if (!check.log.empty()) logs += '\n' + line("Logged during {}:", check.name);
    for (const std::string& logged : check.log) logs += line("  {}", logged);
  }
  if (finding.problem) logs += '\n' + line("The entry does not work: {}", finding.problem->cause);
  return line("{}:", finding.name) + text_of(facts, "  ") + "\nChecks:\n" + table(rows) + logs +
         warnings_of(report.inspection.site) + '\n' +
         line("{}: {}: {} ok, {} unsupported, {} failed, {} not run", finding.name,
              report.passed() ? "passed" : "FAILED", report.count(Result::ok),
              report.count(Result::unsupported), report.count(Result::failed), report.count(Result::not_run));
}

std::string text_of(const FreshConf& conf) { return conf.text; }

std::string text_of(const FoundPath& path) { return path.text; }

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
