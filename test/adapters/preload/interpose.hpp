#pragma once

#include <infiniband/verbs.h>

#include <cerrno>
#include <string>

/// Marks a function that the process calls in place of rdma-core's own.
#define DAPL_INTERPOSED extern "C" __attribute__((visibility("default")))

/// rdma-core's own function of that name.
#define DAPL_REAL(name)                                                                             \
  ([] {                                                                                             \
    static const auto real = reinterpret_cast<decltype(&::name)>(dapl::adapters::find_real(#name)); \
    return real;                                                                                    \
  }())

namespace dapl::adapters {

void* find_real(const char* name);

/// For a mistake in the test's set-up, which must not pass for an adapter's behaviour.
[[noreturn]] void die(const std::string& reason);

/// Fails as a create verb does: sets errno, and returns null.
inline std::nullptr_t refuse(int error) {
  errno = error;
  return nullptr;
}

/// Soft-RoCE's functions for the inline verbs, which reach a driver through tables in the context.
struct Driver {
  ibv_context_ops ops;
  decltype(verbs_context::query_port) query_port;
  decltype(verbs_context::query_device_ex) query_device_ex;
};

const Driver& driver();
/// Saves the driver's functions before the tables of `context` are patched. Only the first call acts.
void remember_driver(ibv_context* context);

}  // namespace dapl::adapters
