#pragma once

#include <dat2/dat_registry.h>

#include <memory>

#include "dat_registry/conf/parser.hpp"

/// The life of each key's provider: loaded and started for its first user, stopped after its last.
/// Any thread may call these, and calls for different keys never wait for each other's provider.
namespace dapl::registry {

DAT_PROVIDER_INFO info_of(const conf::Key& key);

struct Provider;
struct ReleaseProvider {
  void operator()(Provider* provider) const;
};
/// One user of a provider. While there is any, the provider's table stays registered.
using ProviderRef = std::unique_ptr<Provider, ReleaseProvider>;

/// Claims the provider registered as `wanted`, or else starts the one that dat.conf names. Throws Failure.
ProviderRef acquire_provider(const conf::Key& wanted);
const DAT_PROVIDER& table_of(const ProviderRef& reference);

DAT_RETURN add_provider(const DAT_PROVIDER& table, const DAT_PROVIDER_INFO& info);
/// Allocates nothing: providers free their table afterwards without looking at the result.
DAT_RETURN remove_provider(const DAT_PROVIDER_INFO& info);

}  // namespace dapl::registry
