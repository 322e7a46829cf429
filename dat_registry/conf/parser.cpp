#include "dat_registry/conf/parser.hpp"

#include <dat2/udat.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "common/util/number.hpp"
#include "common/util/text.hpp"
#include "common/util/words.hpp"
#include "dat_registry/conf/fields.hpp"
#include "dat_registry/conf/plain_text.hpp"

namespace dapl::conf {
namespace {

enum Position : std::size_t {
  name,
  api,
  safety,
  selection,
  library,
  provider,
  device,
  platform,
  field_count
};

constexpr std::array<std::string_view, field_count> field_names{
    "name",    "API version",      "thread safety", "default mark",
    "library", "provider version", "device string", "platform string"};

/// Quotes a field for a message, and truncates a long one.
std::string excerpt(std::string_view field) {
  constexpr std::size_t max_size = 40;
  return text("\"{}{}", field.substr(0, max_size), field.size() > max_size ? "...\"" : "\"");
}

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

/// "2.0"
std::optional<Version> version(std::string_view word) {
  const std::size_t dot = word.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto major = number_in<std::uint32_t>(word.substr(0, dot));
  const auto minor = number_in<std::uint32_t>(word.substr(dot + 1));
  if (!major || !minor) return std::nullopt;
  return Version{*major, *minor};
}

/// "u2.0" or "k2.0"
std::optional<Version> api_version(std::string_view word) {
  return word.find_first_of("ukUK") == 0 ? version(word.substr(1)) : std::nullopt;
}

/// "dapl.2.0"
bool is_provider_version(std::string_view word) {
  const std::size_t dot = word.find('.');
  return dot != 0 && dot != std::string_view::npos && version(word.substr(dot + 1));
}

/// "WORD" is true and "nonWORD" is false.
std::optional<bool> flag(const Field& field, std::string_view word) {
  const std::string found = lower_case(field.text);
  if (found == word) return true;
  if (found == text("non{}", word)) return false;
  return std::nullopt;
}

/// Fills `entry`, or says why it cannot.
std::optional<std::string> read_entry(const std::vector<Field>& fields, Entry& entry) {
  const auto wrong = [&](Position at, std::string_view expected) {
    return text("the {} (field {}) is {} but should be {}", field_names.at(at), at + 1,
                excerpt(fields[at].text), expected);
  };
  if (fields.size() <= device) {
    return text("it has {} of the 8 fields, so at least the {} is missing", fields.size(),
                field_names.at(fields.size()));
  }
  if (fields[name].text.empty() || fields[name].text.size() >= DAT_NAME_MAX_LENGTH) {
    return wrong(name, text("1 to {} bytes long", DAT_NAME_MAX_LENGTH - 1));
  }
  const auto offered = api_version(fields[api].text);
  if (!offered) return wrong(api, "like u2.0");
  const auto thread_safe = flag(fields[safety], "threadsafe");
  if (!thread_safe) return wrong(safety, "threadsafe or nonthreadsafe");
  const auto is_default = flag(fields[selection], "default");
  if (!is_default) return wrong(selection, "default or nondefault");
  if (fields[library].text.empty()) return wrong(library, "a file name");
  if (!is_provider_version(fields[provider].text)) return wrong(provider, "like dapl.2.0");

  // An unquoted port would be read as the platform string, and the entry would open another port.
  const bool port_is_outside =
      fields.size() > platform && !fields[platform].quoted && number_in<std::uint32_t>(fields[platform].text);
  if (port_is_outside) return wrong(device, "in quotes together with its port");
  if (fields.size() > field_count) {
    return text("{} follows the last field; a remark begins with #", excerpt(fields[field_count].text));
  }

  entry.key = {fields[name].text, offered->major, offered->minor, *thread_safe};
  entry.for_kernel = lower_case(fields[api].text).starts_with('k');
  entry.is_default = *is_default;
  entry.library = fields[library].text;
  entry.device = fields[device].text;
  return std::nullopt;
}

void add(Contents& contents, const Line& line, std::size_t line_number) {
  if (line.fields.empty() && line.error.empty()) return;
  Entry entry;
  entry.line = line_number;
  const auto cause = line.error.empty() ? read_entry(line.fields, entry) : line.error;
  if (cause) {
    contents.skipped.push_back({line_number, line.fields.empty() ? "" : line.fields[name].text, *cause});
  } else {
    contents.entries.push_back(std::move(entry));
  }
}

bool begins_entry(const Line& line) { return line.fields.size() > api && api_version(line.fields[api].text); }

}  // namespace

Contents parse(std::string_view bytes) {
  const std::string plain = plain_text(bytes);
  Contents contents;
  Line pending;
  std::size_t pending_number = 0;
  std::size_t line_number = 0;
  for (std::size_t start = 0; start < plain.size();) {
    const std::size_t end = std::min(plain.find('\n', start), plain.size());
    Line line = split_fields(std::string_view(plain).substr(start, end - start));
    start = end + 1;
    ++line_number;

    // A stray backslash must not swallow the entry below it.
    if (pending.continues && !begins_entry(line)) {
      std::ranges::move(line.fields, std::back_inserter(pending.fields));
      pending.continues = line.continues;
      if (!line.error.empty()) pending.error = text("on line {}, {}", line_number, line.error);
    } else {
      add(contents, std::exchange(pending, std::move(line)), pending_number);
      pending_number = line_number;
    }
  }
  add(contents, pending, pending_number);
  return contents;
}

}  // namespace dapl::conf
