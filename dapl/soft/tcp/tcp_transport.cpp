#include "dapl/soft/tcp/tcp_transport.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/sys/net/keep_alive.hpp"
#include "common/sys/net/socket_io.hpp"
#include "dapl/soft/limits.hpp"

namespace dapl::soft {
namespace {

/// From this size on, a copy through the buffer costs more than it saves.
constexpr std::size_t in_place_size = std::size_t{8} << 10;

/// Fits any peer's receive window, so its kernel takes it even if its process does not run.
constexpr std::size_t safe_bytes = std::size_t{64} << 10;

iovec part_of(std::span<std::byte> bytes) { return {bytes.data(), bytes.size()}; }

bool means_peer_closed(int error) { return error == 0 || error == ECONNRESET || error == EPIPE; }

}  // namespace

TcpTransport::TcpTransport(Descriptor socket, Linger& linger, LivenessMonitor& liveness)
    : Transport({.coalesces = true, .safe_bytes = safe_bytes}),
      linger_(linger),
      socket_(linger.adopt(std::move(socket))),
      liveness_(std::in_place, liveness, socket_->get()) {}

TcpTransport::~TcpTransport() {
  const bool peer_is_silent = liveness_->gave_up();
  liveness_.reset();
  if (peer_is_silent) linger_.abandon(std::move(socket_));
}

std::size_t TcpTransport::write(std::span<const iovec> parts) noexcept {
  const std::size_t size = total_size(parts);
  if (size < in_place_size && size <= output_.room().size()) {
    for (const iovec& part : parts) {
      std::memcpy(output_.room().data(), part.iov_base, part.iov_len);
      output_.add(part.iov_len);
    }
    return size;
  }

  medium_.before_sending();
  std::array<iovec, max_segments + 2> all;
  const std::size_t held = output_.content().size();
  all[0] = part_of(output_.content());
  std::ranges::copy(parts, all.begin() + 1);
  const std::size_t count =
      sent(socket_io::send_parts(socket_->get(), std::span(all).first(parts.size() + 1)));
  output_.remove(std::min(count, held));
  return count - std::min(count, held);
}

bool TcpTransport::flush() noexcept {
  drained_ = false;
  if (output_.content().empty()) return true;
  medium_.before_sending();
  output_.remove(sent(socket_io::send(socket_->get(), output_.content())));
  return output_.content().empty();
}

std::size_t TcpTransport::sent(long result) noexcept {
  if (result >= 0) {
    liveness_->on_sent();
    socket_->on_sent(static_cast<std::size_t>(result));
    return static_cast<std::size_t>(result);
  }
  if (errno == EFAULT) {
    set_failed(memory_is_gone);
  } else if (!socket_io::would_block(result) && errno != ENOMEM && errno != ENOBUFS && send_error_ == 0) {
    send_error_ = errno;  // Not fatal yet: the peer's last input is still to be read.
  }
  return 0;
}

std::size_t TcpTransport::read(std::span<std::byte> bytes) noexcept {
  if (input_.content().empty()) {
    if (drained_) return 0;
    if (bytes.size() >= in_place_size) return receive(bytes);
    receive({});
  }
  const std::size_t count = std::min(bytes.size(), input_.content().size());
  std::memcpy(bytes.data(), input_.content().data(), count);
  input_.remove(count);
  return count;
}

// Fills `in_place` and then the empty buffer. Returns the bytes that went to the former.
std::size_t TcpTransport::receive(std::span<std::byte> in_place) noexcept {
  // Behind a large payload, only enough for its tail and the next header: another large one is likely.
  constexpr std::size_t look_ahead = 64;
  const auto buffered = in_place.empty() ? input_.room() : input_.room().first(look_ahead);
  std::array parts{part_of(in_place), part_of(buffered)};
  const long result = in_place.empty() ? socket_io::receive(socket_->get(), buffered)
                                       : socket_io::receive_parts(socket_->get(), parts);
  if (result > 0) {
    medium_.after_receiving();
    const auto count = static_cast<std::size_t>(result);
    drained_ = count < total_size(parts);
    input_.add(count - std::min(count, in_place.size()));
    return std::min(count, in_place.size());
  }

  drained_ = true;
  if (socket_io::would_block(result)) return 0;
  const int error = result < 0 ? errno : send_error_;
  if (means_peer_closed(error) && !liveness_->gave_up()) {
    set_closed();
  } else {
    set_failed(error == EFAULT ? memory_is_gone : host_is_silent);
  }
  return 0;
}

std::uint32_t TcpTransport::arm(bool wants_room) noexcept {
  return wants_room ? EPOLLIN | EPOLLOUT : EPOLLIN;
}

}  // namespace dapl::soft
