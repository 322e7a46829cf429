#include "common/sys/cross_memory.hpp"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string>

#include "common/sys/thread.hpp"
#include "common/util/error.hpp"
#include "common/util/no_cancellation.hpp"
#include "common/util/non_copyable.hpp"

namespace dapl::cross_memory {
namespace {

struct NoFreeDescriptor : std::exception {};

/// Empty if the file cannot be read. Not through a Descriptor, since the thread may have a table of its own.
std::string contents_of(const std::string& path) {
  struct File : NonCopyable {
    explicit File(const char* name) : fd(syscall(SYS_openat, AT_FDCWD, name, O_RDONLY | O_CLOEXEC)) {}
    ~File() { syscall(SYS_close, fd); }
    long fd;
  } const file(path.c_str());
  if (file.fd < 0 && errno == EMFILE) throw NoFreeDescriptor();
  std::string contents;
  std::array<char, 2048> piece{};
  for (long size = 0; (size = syscall(SYS_read, file.fd, piece.data(), piece.size())) > 0;)
    contents.append(piece.data(), static_cast<std::size_t>(size));
  return contents;
}

/// NSpid has our id in each namespace from that of /proc down to our own.
bool proc_has_our_ids() {
  return contents_of("/proc/self/status").find(text("\nNSpid:\t{}\n", getpid())) != std::string::npos;
}

bool is_seen_outside_copy(pid_t process, pid_t thread) {
  if (!proc_has_our_ids()) return false;
  const std::string folder = text("/proc/{}/task/{}", process, thread);

  // "ID (NAME) STATE ...", where the name may hold anything. A thread stops only outside a call's work.
  const std::string status = contents_of(folder + "/stat");
  const std::size_t name_end = status.rfind(") ");
  if (name_end != std::string::npos && status.find_first_of("TtZX", name_end) == name_end + 2) return true;

  // "running", or the number of the call that it sleeps in, or -1 for none.
  const std::string call = contents_of(folder + "/syscall");
  long number = 0;
  if (std::from_chars(call.data(), call.data() + call.size(), number).ec != std::errc()) return false;
  if (number != SYS_process_vm_readv && number != SYS_process_vm_writev) return true;

  // A thread that its cgroup has frozen on the way out of the call still shows that number.
  const std::string sleeps_in = contents_of(folder + "/wchan");
  return sleeps_in.starts_with("get_signal") || sleeps_in.starts_with("do_freezer_trap");
}

/// A thread with a descriptor table of its own can look when the process is at its limit.
bool is_seen_outside_copy_by_new_thread(pid_t process, pid_t thread) {
  bool outside = false;
  std::thread observer = start_thread("dapl-observer", [&] {
    try {
      outside = syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
                is_seen_outside_copy(process, thread);
    } catch (const std::exception&) {  // The thread's state stays unknown.
    }
  });
  const NoCancellation no_cancellation;
  observer.join();
  return outside;
}

}  // namespace

std::uint32_t own_pid_namespace() noexcept {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? static_cast<std::uint32_t>(status.st_ino) : 0;
}

bool can_observe(pid_t process) noexcept {
  try {
    return proc_has_our_ids() && !contents_of(text("/proc/{}/syscall", process)).empty();
  } catch (const std::exception&) {
    return false;
  }
}

bool may_be_copying(pid_t process, pid_t thread) noexcept {
  if (thread <= 0 || (syscall(SYS_tgkill, process, thread, 0) != 0 && errno == ESRCH)) return false;
  try {
    try {
      return !is_seen_outside_copy(process, thread);
    } catch (const NoFreeDescriptor&) {
      return !is_seen_outside_copy_by_new_thread(process, thread);
    }
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace dapl::cross_memory
