#pragma once

#include <sys/types.h>

/// What the kernel can tell of another process's calls to process_vm_readv and process_vm_writev.
namespace dapl::cross_memory {

/// Whether /proc is that of our PID namespace, and shows which system call a thread of `process` is in.
bool can_observe(pid_t process) noexcept;

/// False only if the kernel says that the thread is gone, stopped, or asleep outside those two calls.
bool may_be_copying(pid_t process, pid_t thread) noexcept;

}  // namespace dapl::cross_memory
