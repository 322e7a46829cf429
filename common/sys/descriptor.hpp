#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "common/util/non_copyable.hpp"

namespace dapl {

/// Owns a file descriptor. A forked child closes its copy at once: otherwise it would keep the parent's
/// ports busy and hide the parent's death from its peers.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  /// Owns what `create` returns; no fork comes between. If that is -1, the result is empty and errno is kept.
  static Descriptor try_open(const std::function<int()>& create);
  /// As try_open, but throws "cannot `action`".
  static Descriptor open(std::string_view action, const std::function<int()>& create);

  /// A non-blocking stream socket of this address family.
  static Descriptor stream_socket(int family);
  /// The same, as try_open.
  static Descriptor try_stream_socket(int family);
  /// Two connected, non-blocking Unix sockets.
  static std::pair<Descriptor, Descriptor> socket_pair();
  /// The next connection of this listening socket, non-blocking; empty, with errno set, if there is none.
  [[nodiscard]] Descriptor accept() const;

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  explicit Descriptor(int fd) : fd_(fd) {}
  static Descriptor adopt(int fd) noexcept;

  int fd_ = -1;
};

using SharedDescriptor = std::shared_ptr<const Descriptor>;

/// A descriptor that another library owns, and that a forked child closes like ours. The descriptor is made
/// non-blocking. One FdCreationGuard should span the descriptor's opening and this object's construction.
class BorrowedDescriptor : NonCopyable {
 public:
  explicit BorrowedDescriptor(int fd);
  ~BorrowedDescriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace dapl
