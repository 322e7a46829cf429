#include "common/sys/descriptor.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <span>

#include "common/sys/fd_creation_guard.hpp"
#include "common/util/error.hpp"

namespace dapl {
namespace {

/// Which descriptors are ours. The table changes only under NoFork, so a child finds it complete.
///
/// The table has pages of its own: after ibv_fork_init, a child lacks every page that has registered memory
/// in it.
class OpenDescriptors {
 public:
  /// False, with errno set, if there is no memory.
  [[nodiscard]] bool add(int fd) noexcept {
    const auto index = static_cast<std::size_t>(fd);
    const std::lock_guard guard(mutex_);
    if (index >= ours_.size() && !grow(std::bit_ceil(std::max(index + 1, least_size)))) return false;
    ours_[index] = true;
    return true;
  }

  void remove(int fd) noexcept {
    const std::lock_guard guard(mutex_);
    ours_[static_cast<std::size_t>(fd)] = false;
  }

  void close_all() noexcept {
    for (std::size_t fd = 0; fd < ours_.size(); ++fd) {
      if (std::exchange(ours_[fd], false)) syscall(SYS_close, fd);
    }
  }

 private:
  static constexpr std::size_t least_size = 4096;

  bool grow(std::size_t size) noexcept {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    const std::span<bool> old = std::exchange(ours_, {static_cast<bool*>(memory), size});
    std::ranges::copy(old, ours_.begin());
    if (!old.empty()) munmap(old.data(), old.size());
    return true;
  }

  std::mutex mutex_;
  std::span<bool> ours_;  // Never freed: threads may still close descriptors during exit().
};

constinit OpenDescriptors open_descriptors;

[[gnu::constructor]] void install_fork_handler() {
  pthread_atfork(nullptr, nullptr, [] { open_descriptors.close_all(); });
}

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ < 0) return;
  const int saved_errno = errno;
  const NoFork no_fork;
  open_descriptors.remove(fd_);
  close(fd_);
  errno = saved_errno;
}

Descriptor Descriptor::adopt(int fd) noexcept {
  if (fd < 0 || open_descriptors.add(fd)) return Descriptor(fd);
  close(fd);
  errno = ENOMEM;
  return {};
}

Descriptor Descriptor::try_open(const std::function<int()>& create) {
  const FdCreationGuard creating_fds;
  return adopt(create());
}

Descriptor Descriptor::open(std::string_view action, const std::function<int()>& create) {
  Descriptor result = try_open(create);
  if (!result) throw os_error(action);
  return result;
}

Descriptor Descriptor::try_stream_socket(int family) {
  return try_open([family] { return socket(family, SOCK_STREAM | socket_flags, 0); });
}

Descriptor Descriptor::stream_socket(int family) {
  Descriptor result = try_stream_socket(family);
  if (!result) throw os_error("create a socket");
  return result;
}

std::pair<Descriptor, Descriptor> Descriptor::socket_pair() {
  const FdCreationGuard creating_fds;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | socket_flags, 0, ends.data()) == 0) {
    std::pair pair{adopt(ends[0]), adopt(ends[1])};
    if (pair.first && pair.second) return pair;
  }
  throw os_error("create a socket pair");
}

Descriptor Descriptor::accept() const {
  return try_open([this] { return accept4(fd_, nullptr, nullptr, socket_flags); });
}

BorrowedDescriptor::BorrowedDescriptor(int fd) : fd_(fd) {
  if (fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) != 0)
    throw os_error("make a descriptor non-blocking");
  const NoFork no_fork;
  if (!open_descriptors.add(fd)) throw os_error("keep track of a descriptor");
}

BorrowedDescriptor::~BorrowedDescriptor() {
  const NoFork no_fork;
  open_descriptors.remove(fd_);
}

}  // namespace dapl
