#include "dapl/status/wire.hpp"

#include "common/util/number.hpp"
#include "common/util/text.hpp"
#include "common/util/words.hpp"

namespace dapl::status {
namespace {

constexpr std::size_t max_text_size = 256;

std::string as_value(const std::string& value) { return printable(value.substr(0, max_text_size)); }
std::string as_value(std::uint64_t value) { return std::to_string(value); }
std::string as_value(const std::optional<std::uint64_t>& value) { return value ? as_value(*value) : ""; }

bool parse(std::string_view value, std::uint64_t& field) {
  const auto number = number_in<std::uint64_t>(value);
  if (number) field = *number;
  return number.has_value();
}
bool parse(std::string_view value, std::optional<std::uint64_t>& field) {
  return parse(value, field.emplace());
}
bool parse(std::string_view value, bool& field) {
  field = value == "1";
  return field || value == "0";
}
bool parse(std::string_view value, std::string& field) {
  field = value;
  return true;
}

/// Adds the line's record, if it is of that kind.
template <typename Kind>
bool decode_as(std::string_view line, std::vector<Record>& records) {
  if (line.substr(0, line.find('\t')) != Kind::kind) return true;
  Kind record;
  bool is_valid = true;
  Kind::for_each_field(record, [&](const char* name, auto& field) {
    const std::string label = text("\t{}=", name);
    const std::size_t place = line.find(label);
    if (place == std::string_view::npos) return;
    const std::string_view rest = line.substr(place + label.size());
    is_valid = parse(rest.substr(0, rest.find('\t')), field) && is_valid;
  });
  records.emplace_back(std::move(record));
  return is_valid;
}

}  // namespace

std::string socket_prefix(pid_t process) { return text("dapl-status-{}-", process); }

std::string encode(std::span<const Record> records) {
  std::string datagram;
  const auto append_field = [&](const char* name, const auto& field) {
    const std::string value = as_value(field);
    if (!value.empty()) datagram.append("\t").append(name).append("=").append(value);
  };
  for (const Record& any : records) {
    std::visit(
        [&]<typename Kind>(const Kind& record) {
          datagram += Kind::kind;
          Kind::for_each_field(record, append_field);
        },
        any);
    datagram += '\n';
  }
  return datagram;
}

std::optional<std::vector<Record>> decode(std::string_view datagram) {
  std::vector<Record> records;
  for (const std::string& line : lines_of(datagram)) {
    if (!decode_as<Ia>(line, records) || !decode_as<Listener>(line, records) ||
        !decode_as<Connection>(line, records) || !decode_as<Cursor>(line, records)) {
      return std::nullopt;
    }
  }
  return records;
}

}  // namespace dapl::status
