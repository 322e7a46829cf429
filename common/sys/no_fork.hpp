#pragma once

#include "common/util/non_copyable.hpp"

namespace dapl {

/// Holds off fork() in other threads for as long as it lives. Guards may nest, and never delay each other.
///
/// A guard covers what a child must not find half done: a descriptor that is open but not yet listed as ours,
/// or one of rdma-core's global locks, which nothing would release there.
class NoFork : NonCopyable {
 public:
  NoFork() noexcept;
  ~NoFork();
};

}  // namespace dapl
