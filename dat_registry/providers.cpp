#include "dat_registry/providers.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <forward_list>
#include <mutex>
#include <optional>
#include <utility>

#include "dat_registry/configuration.hpp"
#include "dat_registry/failure.hpp"
#include "dat_registry/handles.hpp"
#include "dat_registry/loader.hpp"
#include "dat_registry/lookup.hpp"
#include "dat_registry/process_state.hpp"
#include "dat_registry/suggestions.hpp"

namespace dapl::registry {

/// The provider state of one key. Never destroyed.
struct Provider {
  DAT_PROVIDER_INFO info{};
  /// Held over init and fini, and taken before the state lock. fork() does not wait for it.
  std::mutex init_mutex;

  // Under the state lock.
  const DAT_PROVIDER* table = nullptr;  ///< Null while the key is not registered.
  std::size_t users = 0;
  std::optional<ProviderLibrary> library;  ///< Empty for a provider that the program registered itself.
};

namespace {

NoDestructor<std::forward_list<Provider>> providers;

/// A thread that was inside init or fini does not exist in a forked child, and would never unlock its mutex.
void reset_init_mutexes() {
  for (Provider& provider : providers.value) std::construct_at(&provider.init_mutex);
}
[[gnu::constructor]] void install_fork_handler() { pthread_atfork(nullptr, nullptr, reset_init_mutexes); }

bool same_key(const DAT_PROVIDER_INFO& one, const DAT_PROVIDER_INFO& other) {
  return std::strncmp(one.ia_name, other.ia_name, DAT_NAME_MAX_LENGTH) == 0 &&
         one.dapl_version_major == other.dapl_version_major &&
         one.dapl_version_minor == other.dapl_version_minor && one.is_thread_safe == other.is_thread_safe;
}

/// The caller holds the state lock.
Provider* find(const DAT_PROVIDER_INFO& info) {
  for (Provider& provider : providers.value) {
    if (same_key(provider.info, info)) return &provider;
  }
  return nullptr;
}

Provider& provider_for(const DAT_PROVIDER_INFO& info) {
  const auto lock = lock_state();
  if (Provider* known = find(info)) return *known;
  Provider& added = providers.value.emplace_front();
  added.info = info;
  return added;
}

/// Null if the key is not registered. The caller holds `init_mutex`, so no fini is under way.
ProviderRef acquire_if_registered(Provider& provider) {
  const auto lock = lock_state();
  if (provider.table == nullptr) return nullptr;
  ++provider.users;
  return ProviderRef(&provider);
}

/// Pairs with init. The library is unloaded, unless its table is still registered and so must stay valid.
void stop(Provider& provider, ProviderLibrary library) {
  library.fini(provider.info);
  const auto lock = lock_state();
  if (provider.table != nullptr) provider.library = std::move(library);
}

/// The first of `entries` whose library loads. If none does, throws the most severe failure.
std::pair<ProviderLibrary, const conf::Entry&> load_first(const conf::File& file,
                                                          const std::vector<conf::Entry>& entries) {
  std::vector<Failure> failures;
  for (const conf::Entry& entry : entries) {
    try {
      return {ProviderLibrary(entry.library), entry};
    } catch (const Failure& failure) {
      failures.push_back(with_substitute(failure, file, entry));
    }
  }
  const auto notable = std::ranges::find(failures, Failure::notable, &Failure::severity);
  throw Failure(notable != failures.end() ? *notable : failures.front());
}

ProviderRef start(Provider& provider, const conf::File& file, const std::vector<conf::Entry>& entries) {
  auto [library, entry] = load_first(file, entries);
  Log::for_registry().write(Log::registry_entries, "starting {} with {} on \"{}\"", entry.key.name,
                            entry.library, entry.device);
  library.init(provider.info, entry.device);

  if (ProviderRef reference = acquire_if_registered(provider)) {
    // An earlier reference to the library, if any, is dropped outside the lock.
    std::optional<ProviderLibrary> other(std::move(library));
    const auto lock = lock_state();
    provider.library.swap(other);
    return reference;
  }
  stop(provider, std::move(library));

  // Our providers have recorded and logged the cause. Others record none.
  if (std::string_view(recorded_cause()) == out_of_memory) throw std::bad_alloc();
  constexpr DAT_RETURN not_found = error(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
  if (*recorded_cause() != '\0')
    throw Failure(not_found, Failure::routine, FailureCause::other, recorded_cause());
  throw Failure(not_found, Failure::notable, FailureCause::bad_device_string,
                text("{} does not take the device string \"{}\"; the usual form is a device and a port",
                     entry.library, entry.device));
}

ProviderRef acquire_registered(const DAT_PROVIDER_INFO& info) {
  auto lock = lock_state();
  Provider* provider = find(info);
  lock.unlock();
  if (provider == nullptr) return nullptr;
  const std::lock_guard init_lock(provider->init_mutex);
  return acquire_if_registered(*provider);
}

ProviderRef acquire_or_start(const conf::File& file, const std::vector<conf::Entry>& entries) {
  Provider& provider = provider_for(info_of(entries.front().key));
  const std::lock_guard init_lock(provider.init_mutex);
  ProviderRef reference = acquire_if_registered(provider);
  return reference ? std::move(reference) : start(provider, file, entries);
}

bool is_thread_safe(const Provider& provider) {
  const auto lock = lock_state();
  return provider.info.is_thread_safe == DAT_TRUE || (provider.library && provider.library->is_thread_safe());
}

ProviderRef acquire_configured(const conf::Key& wanted) {
  const auto file = configuration();
  const std::vector<conf::Entry> entries = entries_for(*file, wanted);
  ProviderRef reference = acquire_or_start(*file, entries);
  if (wanted.thread_safe && !is_thread_safe(*reference)) throw wrong_thread_safety(entries.front(), wanted);
  return reference;
}

}  // namespace

DAT_PROVIDER_INFO info_of(const conf::Key& key) {
  DAT_PROVIDER_INFO info{};
  key.name.copy(info.ia_name, DAT_NAME_MAX_LENGTH - 1);
  info.dapl_version_major = key.major;
  info.dapl_version_minor = key.minor;
  info.is_thread_safe = key.thread_safe ? DAT_TRUE : DAT_FALSE;
  return info;
}

void ReleaseProvider::operator()(Provider* provider) const {
  const std::lock_guard init_lock(provider->init_mutex);
  auto lock = lock_state();
  if (--provider->users > 0 || !provider->library) return;
  ProviderLibrary library = std::move(*provider->library);
  provider->library.reset();
  lock.unlock();
  stop(*provider, std::move(library));
}

ProviderRef acquire_provider(const conf::Key& wanted) {
  record_cause("");  // Any cause recorded from here on belongs to this attempt.
  try {
    ProviderRef reference = acquire_registered(info_of(wanted));
    return reference ? std::move(reference) : acquire_configured(wanted);
  } catch (const Failure& failure) {
    throw Failure(failure.code(), failure.severity(), failure.failure_cause(),
                  text("cannot open \"{}\": {}", wanted.name, failure.what()));
  }
}

const DAT_PROVIDER& table_of(const ProviderRef& reference) { return *reference->table; }

DAT_RETURN add_provider(const DAT_PROVIDER& table, const DAT_PROVIDER_INFO& info) {
  Provider& provider = provider_for(info);
  const auto lock = lock_state();
  if (provider.table != nullptr) return error(DAT_PROVIDER_ALREADY_REGISTERED);
  if (!registered_tables.add(&table))
    return refuse(error(DAT_INSUFFICIENT_RESOURCES), "too many providers are registered at once");
  provider.table = &table;
  return DAT_SUCCESS;
}

DAT_RETURN remove_provider(const DAT_PROVIDER_INFO& info) {
  const auto lock = lock_state();
  Provider* provider = find(info);
  if (provider == nullptr || provider->table == nullptr)
    return error(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
  if (provider->users > 0) return error(DAT_PROVIDER_IN_USE);
  if (const auto slot = registered_tables.find(provider->table)) registered_tables.remove(*slot);
  provider->table = nullptr;
  return DAT_SUCCESS;
}

}  // namespace dapl::registry
