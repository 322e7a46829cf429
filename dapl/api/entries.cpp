// The provider's side of its contract with the registry: one init and one fini for each dat.conf entry.

#include "dapl/api/entries.hpp"

#include <unistd.h>

#include <atomic>

#include "common/util/words.hpp"
#include "dapl/api/data_path.hpp"

namespace dapl::api {
namespace {

/// The list only grows, and is read without a lock; so a forked child can use it as it stands.
struct ListedEntry : ProviderEntry {
  ListedEntry(const DAT_PROVIDER_INFO& key, const char* device) : ProviderEntry{{}, key, device} {
    table.device_name = info.ia_name;
    add_ia_calls(table);
    add_memory_calls(table);
    add_event_calls(table);
    add_endpoint_calls(table);
    add_connection_calls(table);
    add_transfer_calls(table);
    add_data_path(table, words_of(device_string));
    add_srq_calls(table);
    add_extension_calls(table);
  }

  [[nodiscard]] bool has_key(const DAT_PROVIDER_INFO& key) const {
    return std::string_view(info.ia_name) == key.ia_name &&
           info.dapl_version_major == key.dapl_version_major &&
           info.dapl_version_minor == key.dapl_version_minor && info.is_thread_safe == key.is_thread_safe;
  }

  std::atomic<pid_t> registered_by{0};
  ListedEntry* next = nullptr;
};

std::atomic<ListedEntry*> newest_entry{nullptr};

template <typename Predicate>
ListedEntry* find_entry(const Predicate& matches) {
  ListedEntry* entry = newest_entry;
  while (entry != nullptr && !matches(*entry)) entry = entry->next;
  return entry;
}

void register_entry(const DAT_PROVIDER_INFO& key, const char* device_string) {
  ListedEntry* entry = find_entry(
      [&](const ListedEntry& known) { return known.has_key(key) && known.device_string == device_string; });
  if (entry == nullptr) {
    entry = new ListedEntry(key, device_string);
    entry->next = newest_entry;
    while (!newest_entry.compare_exchange_weak(entry->next, entry)) {
    }
  }
  if (dat_registry_add_provider(&entry->table, &entry->info) == DAT_SUCCESS) entry->registered_by = getpid();
}

void unregister_entry(const DAT_PROVIDER_INFO& key) {
  // The pid guard: a child leaves what its parent registered alone. A second call finds nothing either.
  ListedEntry* entry = find_entry(
      [&](const ListedEntry& known) { return known.has_key(key) && known.registered_by == getpid(); });
  // The registry refuses while an IA is open. Threads belong to the open IAs, so there are none to stop here.
  if (entry != nullptr && dat_registry_remove_provider(&entry->table, &entry->info) == DAT_SUCCESS) {
    entry->registered_by = 0;
  }
}

}  // namespace

const ProviderEntry& registered_entry(std::string_view name) {
  const ListedEntry* entry = find_entry(
      [&](const ListedEntry& known) { return known.registered_by != 0 && name == known.info.ia_name; });
  require(entry != nullptr, failure(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED),
          "the entry is not registered");
  return *entry;
}

}  // namespace dapl::api

extern "C" {

/// Our registry looks for this symbol, and then gives a nonthreadsafe entry to a program that asks for
/// threadsafe.
__attribute__((visibility("default"))) void dapl_provider_is_thread_safe() {}

__attribute__((visibility("default"))) void dat_provider_init(const DAT_PROVIDER_INFO* key,
                                                              const char* device_string) {
  if (key == nullptr) return;
  dapl::api::shielded(key->ia_name, [&](bool /*cancellable*/) -> DAT_RETURN {
    dapl::api::register_entry(*key, device_string != nullptr ? device_string : "");
    return DAT_SUCCESS;
  });
}

__attribute__((visibility("default"))) void dat_provider_fini(const DAT_PROVIDER_INFO* key) {
  if (key != nullptr) dapl::api::unregister_entry(*key);
}
}
