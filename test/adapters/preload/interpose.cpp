#include "test/adapters/preload/interpose.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace dapl::adapters {
namespace {
Driver soft_roce;
}

// Not RTLD_NEXT: rdma-core is loaded with a provider, outside the global scope.
void* find_real(const char* name) {
  const char* file = std::string_view(name).starts_with("rdma_") ? "librdmacm.so.1" : "libibverbs.so.1";
  void* const library = dlopen(file, RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) die(std::string(file) + " has no " + name);
  return function;
}

void die(const std::string& reason) {
  std::fprintf(stderr, "adapter profile: %s\n", reason.c_str());
  std::abort();
}

const Driver& driver() { return soft_roce; }

void remember_driver(ibv_context* context) {
  static std::once_flag once;
  std::call_once(once, [context] {
    const verbs_context* extended = verbs_get_ctx(context);
    soft_roce = {context->ops, extended->query_port, extended->query_device_ex};
  });
}

}  // namespace dapl::adapters
