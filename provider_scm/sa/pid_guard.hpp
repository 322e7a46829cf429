#pragma once

#include <unistd.h>

#include <memory>

namespace dapl::sa {

/// A deleter that acts only in the process that created it. A forked child has neither its parent's threads
/// nor, under the same numbers, its descriptors; and a lock that it inherits may be held.
class PidGuard {
 public:
  [[nodiscard]] bool is_creator() const noexcept { return getpid() == creator_; }
  void operator()(auto* object) const noexcept {
    if (is_creator()) delete object;
  }

 private:
  pid_t creator_ = getpid();
};

template <typename T>
using PidGuarded = std::unique_ptr<T, PidGuard>;

}  // namespace dapl::sa
