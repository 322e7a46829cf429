// A report for scripts. A key is always there, and is null where it does not apply.

#include <nlohmann/json.hpp>

#include "datinfo/reasons.hpp"
#include "datinfo/report.hpp"

namespace dapl::datinfo {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const std::string& text) { return text; }

Json json_of(const Facts& facts) {
  Json object = Json::object();
  for (const Fact& fact : facts)
    std::visit([&](const auto& value) { object[fact.name] = value; }, fact.value);
  return object;
}

Json json_of(const conf::SkippedLine& line) {
  return {{"line", line.line}, {"name", or_null(line.name)}, {"cause", line.cause}};
}

Json json_of(const Finding& finding);
Json json_of(const RdmaPort& port);
Json json_of(const CheckResult& check);

template <typename Item>
Json list_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

Json json_of(const RdmaPort& port) {
  return {{"device", port.device},  {"port", port.number},
          {"state", port.state},    {"link_layer", port.link_layer},
          {"iwarp", port.is_iwarp}, {"interfaces", list_of(port.interfaces)}};
}

Json json_of(const Adapter& adapter) {
  return {{"library", or_null(adapter.library)},
          {"provider", or_null(adapter.provider)},
          {"device", or_null(adapter.device)},
          {"port", adapter.port != 0 ? Json(adapter.port) : Json()},
          {"port_reason", or_null(adapter.port_reason)},
          {"port_state", or_null(adapter.port_state)},
          {"link_layer", or_null(adapter.link_layer)},
          {"interface", or_null(adapter.interface)},
          {"address", or_null(adapter.address)},
          {"address_reason", or_null(adapter.address_reason)},
          {"attributes", json_of(adapter.attributes)}};
}

Json json_of(const Problem& problem) {
  const Reason reason = reason_for(problem.failure_cause);
  return {{"reason", std::string(reason.id)},
          {"cause", problem.cause},
          {"advice", std::string(reason.advice)},
          {"code", or_null(problem.code)}};
}

Json json_of(const Finding& finding) {
  return {{"name", finding.name},
          {"works", !finding.problem},
          {"file", finding.line ? Json(finding.line->path) : Json()},
          {"line", finding.line ? Json(finding.line->line) : Json()},
          {"library", finding.line ? Json(finding.line->library) : Json()},
          {"device_string", finding.line ? Json(finding.line->device) : Json()},
          {"problem", finding.problem ? json_of(*finding.problem) : Json()},
          {"adapter", finding.adapter ? json_of(*finding.adapter) : Json()}};
}

Json json_of(const Site& site) {
  return {{"file", site.file.error == 0 ? Json(site.file.path) : Json()},
          {"shipped_file", or_null(site.file.shipped_path)},
          {"file_error", or_null(site.file.failure)},
          {"skipped_lines", list_of(site.file.contents.skipped)},
          {"ports", list_of(site.ports)},
          {"warnings", list_of(site.warnings)}};
}

Json json_of(const Survey& survey) {
  Json object = json_of(survey.site);
  object["entries"] = list_of(survey.findings);
  return object;
}

Json json_of(const Inspection& inspection) {
  Json object = json_of(inspection.site);
  object["entry"] = json_of(inspection.finding);
  object["alternatives"] = list_of(inspection.alternatives);
  return object;
}

Json json_of(const CheckResult& check) {
  constexpr std::array results{"ok", "unsupported", "failed", "not_run"};
  return {{"name", check.name},
          {"result", results.at(static_cast<std::size_t>(check.verdict.result))},
          {"detail", check.verdict.detail},
          {"log", list_of(check.log)},
          {"milliseconds", check.time.count()}};
}

Json json_of(const CheckReport& report) {
  const Platform& platform = report.platform;
  Json object = json_of(report.inspection);
  object["platform"] = {{"adapter", or_null(platform.adapter.model)},
                        {"firmware", or_null(platform.adapter.firmware)},
                        {"driver", or_null(platform.adapter.driver)},
                        {"libibverbs", or_null(platform.verbs_library)},
                        {"kernel", platform.kernel},
                        {"datinfo", platform.version}};
  object["checks"] = list_of(report.checks);
  object["passed"] = report.passed();
  return object;
}

Json json_of(const FreshConf& conf) { return {{"ports", list_of(conf.ports)}, {"conf", conf.text}}; }

Json json_of(const FoundPath& path) { return json_of(path.facts); }

Json json_of(const AllSettings& /*all*/) {
  Json list = Json::array();
  for (const Setting* one : setting::all) {
    const Setting::Description now = one->describe();
    list.push_back({{"name", one->name()},
                    {"default", or_null(now.fallback)},
                    {"range", or_null(now.range)},
                    {"set_to", or_null(std::string(one->raw().value_or("")))},
                    {"value", or_null(now.used)},
                    {"valid", !now.is_bad},
                    {"help", one->help()}});
  }
  return {{"settings", list}};
}

}  // namespace

std::string as_json(const Report& report) {
  const Json object = std::visit([](const auto& content) { return json_of(content); }, report);
  // A file or a variable may hold bytes that are not UTF-8.
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace dapl::datinfo
