#pragma once

#include "common/util/non_copyable.hpp"

namespace dapl {

/// Holds off fork() in other threads for as long as it lives. It may be nested, and delays no other holder.
///
/// It covers what a child must not find half done: a descriptor that is open but not yet listed as ours, or
/// one of rdma-core's global locks, which nothing would release there.
class NoFork : NonCopyable {
 public:
  NoFork() noexcept;
  ~NoFork();
};

}  // namespace dapl
