#pragma once

#include "common/sys/no_fork.hpp"

namespace dapl {

/// Spans a call that opens lasting descriptors, be it ours or a library's. The guard holds off fork(), and
/// keeps the descriptors from the numbers 0 to 2: a program that has closed those still writes to them, or
/// replaces them by freopen.
class FdCreationGuard : NonCopyable {
 public:
  FdCreationGuard() noexcept;
  ~FdCreationGuard();

 private:
  NoFork no_fork_;
};

}  // namespace dapl
