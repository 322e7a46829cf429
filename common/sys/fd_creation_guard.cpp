#include "common/sys/fd_creation_guard.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <utility>

namespace dapl {
namespace {

/// Stand-ins for the standard descriptors that are closed. Reading and writing them fails just the same.
class Placeholders {
 public:
  void hold() noexcept {
    const std::lock_guard guard(mutex_);
    ++holders_;
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
      if (fcntl(fd, F_GETFD) >= 0) continue;
      const long lowest = syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
      if (lowest > STDERR_FILENO) syscall(SYS_close, lowest);  // Another thread was quicker.
      if (lowest >= 0 && lowest <= STDERR_FILENO) held_[static_cast<std::size_t>(lowest)] = true;
    }
  }

  void release() noexcept {
    const std::lock_guard guard(mutex_);
    if (--holders_ > 0) return;
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
      // Unless the program has put its own file there meanwhile.
      if (std::exchange(held_[static_cast<std::size_t>(fd)], false) && (fcntl(fd, F_GETFL) & O_PATH) != 0)
        syscall(SYS_close, fd);
    }
  }

 private:
  std::mutex mutex_;
  int holders_ = 0;
  std::array<bool, STDERR_FILENO + 1> held_{};
};

constinit Placeholders placeholders;

}  // namespace

FdCreationGuard::FdCreationGuard() noexcept { placeholders.hold(); }

FdCreationGuard::~FdCreationGuard() {
  const int saved_errno = errno;
  placeholders.release();
  errno = saved_errno;
}

}  // namespace dapl
