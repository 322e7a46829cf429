#pragma once

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <span>

/// Socket calls that neither block, nor raise SIGPIPE, nor are cancellation points, so that a consumer's
/// thread may make them while it holds our locks. They return as the system calls do.
namespace dapl::socket_io {

inline long send(int fd, std::span<const std::byte> bytes) noexcept {
  return syscall(SYS_sendto, fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL, nullptr, 0);
}

inline long receive(int fd, std::span<std::byte> bytes) noexcept {
  return syscall(SYS_recvfrom, fd, bytes.data(), bytes.size(), MSG_DONTWAIT, nullptr, nullptr);
}

inline msghdr message_of(std::span<iovec> parts) noexcept {
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return message;
}

inline long send_message(int fd, const msghdr& message, int flags = 0) noexcept {
  return syscall(SYS_sendmsg, fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL | flags);
}

inline long send_parts(int fd, std::span<iovec> parts, int flags) noexcept {
  return send_message(fd, message_of(parts), flags);
}

inline long receive_parts(int fd, std::span<iovec> parts) noexcept {
  msghdr message = message_of(parts);
  return syscall(SYS_recvmsg, fd, &message, MSG_DONTWAIT);
}

/// Whether a call that returned `result` only has to be made again later.
inline bool would_block(long result) noexcept { return result < 0 && (errno == EAGAIN || errno == EINTR); }

/// Makes the other end readable. A full socket is readable already. False if that has failed.
inline bool ring_doorbell(int fd) noexcept {
  const std::array<std::byte, 1> byte{};
  const long result = send(fd, byte);
  return result > 0 || would_block(result);
}

/// Reads away what `ring_doorbell` sent. False if the other end has closed.
inline bool drain_doorbell(int fd) noexcept {
  std::array<std::byte, 256> bytes;
  const long count = receive(fd, bytes);
  return count > 0 || would_block(count);
}

/// Whether the socket has one of poll's `events`, or an error.
inline bool has_event(int fd, short events) noexcept {
  pollfd query{.fd = fd, .events = events, .revents = 0};
  timespec no_wait{};
  return syscall(SYS_ppoll, &query, 1, &no_wait, nullptr, 0) > 0;
}

/// Of a TCP socket: what the kernel has taken, and the peer's host has not acknowledged.
inline std::size_t queued_bytes(int fd) noexcept {
  int bytes = 0;
  return ioctl(fd, SIOCOUTQ, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
}

inline bool hung_up(int fd) noexcept { return has_event(fd, POLLRDHUP); }

}  // namespace dapl::socket_io
