#pragma once

#include <dat2/dat_registry.h>

#include <memory>

#include "dat_registry/conf/parser.hpp"

/// The life cycle of each key's provider: loaded and started for its first user, stopped after its last.
/// These functions are thread-safe, and calls for different keys never wait for each other's provider.
namespace dapl::registry {

DAT_PROVIDER_INFO info_of(const conf::Key& key);

struct Provider;
struct ReleaseProvider {
  void operator()(Provider* provider) const;
};
/// A counted reference to a provider. The provider's table stays registered while any exists.
using ProviderRef = std::unique_ptr<Provider, ReleaseProvider>;

/// References the provider registered as `wanted`, or else starts the one in dat.conf. Throws Failure.
ProviderRef acquire_provider(const conf::Key& wanted);
const DAT_PROVIDER& table_of(const ProviderRef& reference);

DAT_RETURN add_provider(const DAT_PROVIDER& table, const DAT_PROVIDER_INFO& info);
/// Allocates nothing: providers free their table afterwards without looking at the result.
DAT_RETURN remove_provider(const DAT_PROVIDER_INFO& info);

}  // namespace dapl::registry
