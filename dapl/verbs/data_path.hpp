#pragma once

#include <mutex>

#include "dapl/verbs/queue_pair.hpp"
#include "dapl/verbs/srq.hpp"

namespace dapl::verbs {

/// As AnyDevice.
struct DataPath {
  using QueuePair = VerbsQueuePair;
  using CompletionQueue = VerbsCompletionQueue;
  using SharedReceiveQueue = VerbsSrq;

  /// A bias would gain little, since the driver takes a lock of its own.
  struct Guard : std::lock_guard<Lock> {
    explicit Guard(BiasedLock& lock) : lock_guard(lock.plain()) {}
  };
};

}  // namespace dapl::verbs
