#pragma once

#include <dlfcn.h>

namespace dapl {

constexpr const char* private_version = "DAPL_PRIVATE";

/// A function that only our libdat2 exports. Null under another registry, where our providers and tools must
/// load too.
///
/// Call it at load time: a lookup on first use would take a lock that a forked child might inherit.
template <typename Function>
Function* private_export(const char* name, const char* version = private_version) noexcept {
  return reinterpret_cast<Function*>(dlvsym(RTLD_DEFAULT, name, version));
}

}  // namespace dapl
