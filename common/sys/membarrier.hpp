#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/// A memory barrier that one thread runs on behalf of all, so that the others need none.
namespace dapl::membarrier {

/// False if the kernel or a sandbox has no such barrier. Takes milliseconds in a process that has threads,
/// the first time.
inline bool register_process() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/// Returns when each thread of this process has passed a full barrier.
inline bool on_all_threads() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace dapl::membarrier
