#pragma once

#include <mutex>

/// Keeps the registry's state valid across fork() and exit().
namespace dapl::registry {

/// Guards all shared state that is not atomic. fork() takes it too, so that a child finds the state whole.
/// Never hold it over a call into a provider or the dynamic loader, or over input or output.
[[nodiscard]] std::unique_lock<std::mutex> lock_state();

/// A global that is never destroyed: other threads and exit handlers may make DAT calls during exit().
template <typename T>
union NoDestructor {
  NoDestructor() noexcept : value() {}
  ~NoDestructor() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.
  NoDestructor(const NoDestructor&) = delete;
  NoDestructor& operator=(const NoDestructor&) = delete;

  T value;
};

}  // namespace dapl::registry
