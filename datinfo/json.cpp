// A report for scripts. A key is always there, and is null where it does not apply.

#include <nlohmann/json.hpp>

#include "datinfo/reasons.hpp"
#include "datinfo/report.hpp"

namespace dapl::datinfo {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(std::integral auto value) { return value; }

Json json_of(const std::string& text) { return text; }

Json json_of(const Properties& properties) {
  Json object = Json::object();
  for (const Property& property : properties)
    std::visit([&](const auto& value) { object[property.name] = value; }, property.value);
  return object;
}

Json json_of(const conf::SkippedLine& line) {
  return {{"line", line.line}, {"name", or_null(line.name)}, {"cause", line.cause}};
}

Json json_of(const EntryStatus& status);
Json json_of(const RdmaPort& port);
Json json_of(const CheckResult& check);
Json json_of(const status::Listener& listener);
Json json_of(const ConnectionReport& connection);
Json json_of(const IaReport& ia);
Json json_of(const ProcessReport& process);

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

Json json_of(const EntryStatus& status) {
  return {{"name", status.name},
          {"works", !status.problem},
          {"file", status.line ? Json(status.line->path) : Json()},
          {"line", status.line ? Json(status.line->line) : Json()},
          {"library", status.line ? Json(status.line->library) : Json()},
          {"device_string", status.line ? Json(status.line->device) : Json()},
          {"problem", status.problem ? json_of(*status.problem) : Json()},
          {"adapter", status.adapter ? json_of(*status.adapter) : Json()}};
}

Json json_of(const HostInfo& host) {
  return {{"file", host.file.error == 0 ? Json(host.file.path) : Json()},
          {"shipped_file", or_null(host.file.shipped_path)},
          {"file_error", or_null(host.file.failure)},
          {"skipped_lines", list_of(host.file.contents.skipped)},
          {"ports", list_of(host.ports)},
          {"warnings", list_of(host.warnings)}};
}

Json json_of(const AllEntriesReport& report) {
  Json object = json_of(report.host);
  object["entries"] = list_of(report.statuses);
  return object;
}

Json json_of(const EntryReport& entry_report) {
  Json object = json_of(entry_report.host);
  object["entry"] = json_of(entry_report.status);
  object["alternatives"] = list_of(entry_report.alternatives);
  return object;
}

Json json_of(const CheckResult& check) {
  constexpr std::array results{"ok", "unsupported", "failed", "not_run"};
  return {{"name", check.name},
          {"result", results.at(static_cast<std::size_t>(check.outcome.result))},
          {"detail", check.outcome.detail},
          {"log", list_of(check.log)},
          {"milliseconds", check.time.count()}};
}

Json json_of(const CheckReport& report) {
  const Platform& platform = report.platform;
  Json object = json_of(report.entry_report);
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

Json json_of(const GeneratedConf& conf) { return {{"ports", list_of(conf.ports)}, {"conf", conf.text}}; }

Json json_of(const PathReport& path) { return json_of(path.properties); }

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

template <typename Record>
Json fields_of(const Record& record) {
  Json object = Json::object();
  Record::for_each_field(record, [&](const char* name, const auto& field) { object[name] = or_null(field); });
  return object;
}

template <typename Number>
Json json_of(const Traffic<Number>& traffic) {
  return {{"messages_out", traffic.messages_out},
          {"bytes_out", traffic.bytes_out},
          {"messages_in", traffic.messages_in},
          {"bytes_in", traffic.bytes_in}};
}

Json json_of(const status::Listener& listener) { return fields_of(listener); }

Json json_of(const ConnectionReport& connection) {
  Json object = fields_of(connection.record);
  object["stalled"] = connection.is_stalled;
  object["total"] = json_of(connection.traffic());
  object["per_second"] = connection.per_second ? json_of(*connection.per_second) : Json();
  return object;
}

Json json_of(const IaReport& ia) {
  Json object = fields_of(ia.record);
  object["listeners"] = list_of(ia.listeners);
  object["connections"] = list_of(ia.connections);
  return object;
}

Json json_of(const ProcessReport::Problem& problem) {
  constexpr std::array reasons{"no_process", "other_user", "no_ia", "timeout", "other"};
  return {{"reason", reasons.at(static_cast<std::size_t>(problem.kind))}, {"cause", problem.cause}};
}

Json json_of(const ProcessReport& process) {
  return {{"pid", process.id},
          {"name", or_null(process.name)},
          {"uid", or_null(process.user)},
          {"rank", or_null(process.rank)},
          {"problem", process.problem ? json_of(*process.problem) : Json()},
          {"ias", list_of(process.ias)}};
}

Json json_of(const ProcessesReport& report) {
  return {{"time", std::chrono::duration<double>(report.time.time_since_epoch()).count()},
          {"processes", list_of(report.processes)}};
}

}  // namespace

std::string as_json(const Report& report) {
  const Json object = std::visit([](const auto& content) { return json_of(content); }, report);
  const auto* processes = std::get_if<ProcessesReport>(&report);
  const int indent = processes != nullptr && processes->is_watched ? -1 : 2;
  // A file or a variable may hold bytes that are not UTF-8.
  return object.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace dapl::datinfo
