#pragma once

#include <pthread.h>

#include <array>
#include <cstddef>
#include <new>

namespace dapl {

/// The one T of this process. The object is never destroyed, so threads may use it during exit(). A forked
/// child gets a new one in its place, and so never sees its parent's locks or objects.
///
/// The object is made when the library is loaded. T's constructor must not fail or allocate.
template <typename T>
class PerProcess {
 public:
  static T& get() noexcept { return *instance; }

 private:
  static T* make() noexcept { return new (storage.data()) T(); }

  static T* make_first() noexcept {
    pthread_atfork(nullptr, nullptr, [] { instance = make(); });
    return make();
  }

  alignas(T) static inline std::array<std::byte, sizeof(T)> storage;
  static inline T* instance = make_first();
};

}  // namespace dapl
