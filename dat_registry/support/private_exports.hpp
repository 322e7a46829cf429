#pragma once

#include <dlfcn.h>

namespace dapl {

constexpr const char* private_version = "DAPL_PRIVATE";

/// A function that libdat2 exports under the version DAPL_PRIVATE. Null under a registry that lacks it, where
/// our providers and tools must load too.
///
/// Call it at load time: a lookup on first use would take a lock that a forked child might inherit.
template <typename Function>
Function* private_export(const char* name) noexcept {
  return reinterpret_cast<Function*>(dlvsym(RTLD_DEFAULT, name, private_version));
}

}  // namespace dapl
