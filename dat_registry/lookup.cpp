#include "dat_registry/lookup.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include "dat_registry/failure.hpp"
#include "dat_registry/suggestions.hpp"

namespace dapl::registry {
namespace {

/// An unreadable file and a skipped line count as routine here, having been logged when the file was read.
Failure no_such_name(const conf::File& file, const std::string& name) {
  if (file.error == EMFILE || file.error == ENFILE || file.error == ENOMEM) {
    return {error(DAT_INSUFFICIENT_RESOURCES), Failure::routine, FailureCause::shortage, file.failure};
  }
  constexpr DAT_RETURN not_found = error(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
  if (file.error != 0) return {not_found, Failure::routine, FailureCause::no_file, file.failure};
  const auto& skipped = file.contents.skipped;
  if (const auto line = std::ranges::find(skipped, name, &conf::SkippedLine::name); line != skipped.end()) {
    return {not_found, Failure::routine, FailureCause::bad_line, describe(file, *line)};
  }
  const auto [failure_cause, advice] = suggest_for(file, name);
  return {not_found, Failure::routine, failure_cause,
          text("no such entry in {}; {}", paths_of(file), advice)};
}

std::string version_of(const conf::Key& key) { return text("{}.{}", key.major, key.minor); }
const char* safety_of(const conf::Key& key) { return key.thread_safe ? "threadsafe" : "nonthreadsafe"; }

Failure unsuitable(const conf::Entry& entry, DAT_RETURN_SUBTYPE subtype, FailureCause failure_cause,
                   std::string_view why) {
  return {error(DAT_PROVIDER_NOT_FOUND, subtype), Failure::notable, failure_cause,
          text("{}:{}: the entry {}", entry.path, entry.line, why)};
}

}  // namespace

Failure wrong_thread_safety(const conf::Entry& entry, const conf::Key& wanted) {
  return unsuitable(entry, DAT_THREAD_SAFETY_NOT_FOUND, FailureCause::thread_safety,
                    text("is {}, but the program asks for {}", safety_of(entry.key), safety_of(wanted)));
}

std::vector<conf::Entry> entries_for(const conf::File& file, const conf::Key& wanted) {
  std::vector<conf::Entry> entries;
  std::ranges::copy_if(file.contents.entries, std::back_inserter(entries),
                       [&](const conf::Entry& entry) { return entry.key.name == wanted.name; });
  if (entries.empty()) throw no_such_name(file, wanted.name);

  // Keeps the entries that pass. If none would, the failure describes the first of those that came this far.
  const auto narrow = [&](DAT_RETURN_SUBTYPE subtype, FailureCause failure_cause, auto passes,
                          auto describe) {
    if (std::ranges::none_of(entries, passes)) {
      throw unsuitable(entries.front(), subtype, failure_cause, describe(entries.front()));
    }
    std::erase_if(entries, std::not_fn(passes));
  };
  const auto other_version = [&](const conf::Entry& entry) {
    return text("offers API version {}, but the program asks for {}", version_of(entry.key),
                version_of(wanted));
  };
  const auto withheld = [](const conf::Entry& entry) {
    return entry.for_kernel ? "is for the kernel API" : "is marked nondefault";
  };
  narrow(DAT_NAME_NOT_REGISTERED, FailureCause::withheld, conf::is_offered, withheld);
  narrow(
      DAT_MAJOR_NOT_FOUND, FailureCause::version,
      [&](const conf::Entry& entry) { return entry.key.major == wanted.major; }, other_version);
  narrow(
      DAT_MINOR_NOT_FOUND, FailureCause::version,
      [&](const conf::Entry& entry) { return entry.key.minor >= wanted.minor; }, other_version);
  const auto other_safety = [&](const conf::Entry& entry) {
    return entry.key.thread_safe != wanted.thread_safe;
  };
  if (!std::ranges::all_of(entries, other_safety)) {
    std::erase_if(entries, other_safety);
  } else if (!wanted.thread_safe) {
    throw wrong_thread_safety(entries.front(), wanted);
  }

  const auto minor = [](const conf::Entry& entry) { return entry.key.minor; };
  const std::uint32_t nearest = minor(*std::ranges::min_element(entries, {}, minor));
  std::erase_if(entries, [&](const conf::Entry& entry) { return minor(entry) != nearest; });
  return entries;
}

}  // namespace dapl::registry
