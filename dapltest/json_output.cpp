#include "dapltest/json_output.hpp"

#include <nlohmann/json.hpp>

#include "dapltest/console.hpp"

namespace dapltest {
namespace {

using Json = nlohmann::ordered_json;

JsonFields summary;
std::vector<JsonFields> results;

Json object_of(const JsonFields& fields) {
  Json object = Json::object();
  for (const auto& field : fields)
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  return object;
}

void print(const Json& object) {
  // Names come from the command line, from dat.conf and from peers, and need not be UTF-8.
  print_text(object.dump(-1, ' ', false, Json::error_handler_t::replace), Format::json);
}

}  // namespace

JsonFields operator+(JsonFields front, const JsonFields& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

JsonFields json_fields(const std::exception& failure) {
  return {{"verdict", verdict_of(failure)}, {"cause", failure.what()}};
}

void print_event(const std::string& name, const JsonFields& fields) {
  print(object_of(JsonFields{{"event", name}} + fields));
}

void add_to_summary(const JsonFields& fields) { summary = std::move(summary) + fields; }

void add_result(JsonFields fields) { results.push_back(std::move(fields)); }

void print_summary(bool passed) {
  Json object = object_of(JsonFields{{"event", "summary"}, {"passed", passed}} + summary);
  Json& list = object["results"] = Json::array();
  for (const JsonFields& result : results) list.push_back(object_of(result));
  print(object);
}

}  // namespace dapltest
