#include "dat_registry/suggestions.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/util/words.hpp"

namespace dapl::registry {
namespace {

constexpr std::string_view scm_library = "libdaploscm.so.2";
constexpr std::string_view no_mcm = "there is no mcm provider here";

bool has(std::string_view whole, std::string_view part) { return whole.find(part) != std::string_view::npos; }

bool is_usable(const conf::Entry& entry) { return is_offered(entry) && entry.key.major == DAT_VERSION_MAJOR; }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// A device's name counts as an exact match, since users often give it in place of the entry's.
std::size_t distance(const std::string& name, const conf::Entry& entry) {
  if (entry.device.starts_with(name + ' ')) return 0;
  return edit_distance(lower_case(name), lower_case(entry.key.name));
}

std::string nearest_name(const conf::Contents& contents, const std::string& name) {
  const conf::Entry* nearest = nullptr;
  std::size_t least = SIZE_MAX;
  for (const conf::Entry& entry : contents.entries) {
    const std::size_t apart = is_offered(entry) ? distance(name, entry) : SIZE_MAX;
    if (apart < least) {
      least = apart;
      nearest = &entry;
    }
  }
  return nearest == nullptr ? "it has no usable entry at all"
                            : text("the nearest name is {}", nearest->key.name);
}

/// Whether OFA DAPL gives that name to its mcm provider, as with ofa-v2-mlx4_0-1m.
bool implies_mcm(std::string_view name) {
  if (!name.starts_with("ofa-v2-")) return false;
  const std::string_view port = name.substr(name.rfind('-') + 1);
  const std::string_view letter = port.substr(std::min(port.find_first_not_of("0123456789"), port.size()));
  return letter == "m" || has(name, "-mcm-");
}

}  // namespace

Suggestion suggest_for(const conf::File& file, const std::string& name) {
  if (!implies_mcm(name)) return {FailureCause::no_entry, nearest_name(file.contents, name)};

  const std::string stem = name.substr(0, name.size() - 1);
  for (const std::string& substitute : {stem + 's', stem, std::string("dapl-verbs")}) {
    const auto is_substitute = [&](const conf::Entry& entry) {
      return is_usable(entry) && entry.key.name == substitute;
    };
    if (std::ranges::any_of(file.contents.entries, is_substitute))
      return {FailureCause::not_shipped, text("{}, so use the entry {}", no_mcm, substitute)};
  }
  return {FailureCause::not_shipped, text("{}, so use an entry with {}", no_mcm, scm_library)};
}

Failure with_substitute(const Failure& failure, const conf::File& file, const conf::Entry& entry) {
  if (failure.failure_cause() != FailureCause::no_library || !has(entry.library, "libdaplomcm."))
    return failure;

  const auto& entries = file.contents.entries;
  const auto device = words_of(entry.device);
  const auto same_device = std::ranges::find_if(entries, [&](const conf::Entry& other) {
    return is_usable(other) && other.library.ends_with(scm_library) && words_of(other.device) == device;
  });
  const std::string advice = same_device != entries.end()
                                 ? text("use the entry {}", same_device->key.name)
                                 : text("name {} on line {}", scm_library, entry.line);
  return {failure.code(), failure.severity(), FailureCause::not_shipped,
          text("{}; {}, so {}", failure.what(), no_mcm, advice)};
}

}  // namespace dapl::registry
