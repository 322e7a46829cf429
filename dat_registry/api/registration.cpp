// The calls that list entries, and those with which providers enter and leave the registry.

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "dat_registry/configuration.hpp"
#include "dat_registry/failure.hpp"
#include "dat_registry/loader.hpp"
#include "dat_registry/providers.hpp"

namespace dapl::registry {
namespace {

DAT_RETURN null_argument(DAT_RETURN_SUBTYPE position) {
  return refuse(error(DAT_INVALID_PARAMETER, position), "an argument is null");
}

/// The keys of the offered entries, in file order and without duplicates.
std::vector<conf::Key> offered_keys() {
  const auto file = configuration();
  std::vector<conf::Key> keys;
  std::set<std::tuple<std::string_view, std::uint32_t, std::uint32_t, bool>> seen;
  std::map<std::string_view, bool> thread_safe;  // By library.
  for (const conf::Entry& entry : file->contents.entries) {
    if (!is_offered(entry)) continue;
    const auto [library, is_new] = thread_safe.try_emplace(entry.library);
    if (is_new) library->second = is_own_thread_safe_library(entry.library);
    conf::Key key = entry.key;
    key.thread_safe = key.thread_safe || library->second;
    if (seen.emplace(entry.key.name, key.major, key.minor, key.thread_safe).second) keys.push_back(key);
  }
  return keys;
}

DAT_RETURN list_providers(DAT_COUNT capacity, DAT_COUNT& count, DAT_PROVIDER_INFO** list) {
  const std::vector<conf::Key> keys = offered_keys();
  count = static_cast<DAT_COUNT>(keys.size());
  if (capacity <= 0) return refuse(error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1), "the list has no room");
  if (list == nullptr) return null_argument(DAT_INVALID_ARG3);

  // A list that is too short is no error: Open MPI always passes 8.
  const std::span infos(list, std::min(keys.size(), static_cast<std::size_t>(capacity)));
  if (std::ranges::find(infos, nullptr) != infos.end()) return null_argument(DAT_INVALID_ARG3);
  for (std::size_t i = 0; i < infos.size(); ++i) *infos[i] = info_of(keys[i]);
  count = static_cast<DAT_COUNT>(infos.size());
  return DAT_SUCCESS;
}

}  // namespace
}  // namespace dapl::registry

using namespace dapl::registry;

DAT_RETURN dat_registry_list_providers(DAT_COUNT capacity, DAT_COUNT* count, DAT_PROVIDER_INFO* list[]) {
  if (count == nullptr) return null_argument(DAT_INVALID_ARG2);
  return at_boundary([&] { return list_providers(capacity, *count, list); });
}

DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER* table, const DAT_PROVIDER_INFO* info) {
  if (table == nullptr) return null_argument(DAT_INVALID_ARG1);
  if (info == nullptr) return null_argument(DAT_INVALID_ARG2);
  if (table->ia_open_func == nullptr || table->ia_close_func == nullptr) {
    return refuse(error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1),
                  "the table lacks its open or close function");
  }
  return at_boundary([&] { return add_provider(*table, *info); });
}

DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER* table, const DAT_PROVIDER_INFO* info) {
  if (table == nullptr) return null_argument(DAT_INVALID_ARG1);
  if (info == nullptr) return null_argument(DAT_INVALID_ARG2);
  return at_boundary([&] { return remove_provider(*info); });
}
