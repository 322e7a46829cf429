#pragma once

#include <sys/types.h>

#include <cstdint>

/// What the kernel can tell of another process's calls to process_vm_readv and process_vm_writev.
namespace dapl::cross_memory {

/// Its inode, or 0 if /proc does not show it.
std::uint32_t own_pid_namespace() noexcept;

/// Whether /proc is that of our PID namespace, and shows which system call a thread of `process` is in.
bool can_observe(pid_t process) noexcept;

/// False only if the kernel says that the thread is gone, stopped, or asleep outside those two calls.
bool may_be_copying(pid_t process, pid_t thread) noexcept;

}  // namespace dapl::cross_memory
