#include "dapl/soft/tcp/tcp_transport.hpp"

#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/sys/net/keep_alive.hpp"
#include "common/sys/net/socket_address.hpp"
#include "common/sys/net/socket_io.hpp"
#include "dapl/soft/limits.hpp"

namespace dapl::soft {
namespace {

/// From this size on, a copy through the buffer costs more than it saves.
constexpr std::size_t in_place_size = std::size_t{8} << 10;

iovec part_of(std::span<std::byte> bytes) { return {bytes.data(), bytes.size()}; }

bool means_peer_closed(int error) { return error == 0 || error == ECONNRESET || error == EPIPE; }

/// From this size on, frames keep the kernel busy with the socket for long.
constexpr std::uint32_t bulk_size = std::uint32_t{128} << 10;

/// BBR would space a large message's packets out, for a network that is not there. Any user may choose Reno.
void stop_pacing_within_host(int socket) {
  const SocketAddress peer = SocketAddress::of_peer(socket);
  if (!peer.is_loopback() && peer.as_ipv6() != SocketAddress::of_socket(socket).as_ipv6()) return;
  constexpr std::string_view reno = "reno";
  setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, reno.data(), reno.size());
}

}  // namespace

TcpTransport::TcpTransport(Descriptor socket, Linger& linger, LivenessMonitor& liveness)
    : linger_(linger),
      socket_(linger.adopt(std::move(socket))),
      liveness_(std::in_place, liveness, socket_->get()) {
  stop_pacing_within_host(socket_->get());
}

TcpTransport::~TcpTransport() {
  const bool peer_is_silent = liveness_->gave_up();
  liveness_.reset();
  if (peer_is_silent) linger_.abandon(std::move(socket_));
}

bool TcpTransport::has_room() noexcept {
  if (output_.room().size() < sizeof(FrameHeader)) send_buffered();
  return output_.room().size() >= sizeof(FrameHeader);
}

bool TcpTransport::write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept {
  if (header.has_payload()) moves_bulk_ = payload.left >= bulk_size;
  return write(std::as_bytes(std::span(&header, 1)).first(header.size()), payload, keys) != Step::denied;
}

Transport::Step TcpTransport::write_payload(Payload& payload, KeyCache& keys) noexcept {
  if (is_blocked(output_was_blocked_, POLLOUT)) return Step::blocked;
  return write({}, payload, keys);
}

// A send or recv in vain takes the socket's lock, which the kernel needs to move the other end's packets. A
// poll takes none, but costs a small message a second system call.
bool TcpTransport::is_blocked(bool was_blocked, short event) const noexcept {
  return was_blocked && moves_bulk_ && !socket_io::has_event(socket_->get(), event);
}

// The header always goes through the buffer.
Transport::Step TcpTransport::write(Bytes header, Payload& payload, KeyCache& keys) noexcept {
  std::ranges::copy(header, output_.room().begin());
  if (const std::size_t size = header.size() + payload.left;
      size < in_place_size && size <= output_.room().size()) {
    if (!payload.gather(keys, output_.room().data() + header.size(), payload.left, copy_bytes))
      return Step::denied;
    output_.add(size);
    return Step::moved;
  }

  std::array<iovec, max_segments + 1> parts;
  const auto count =
      payload.locate(keys, payload.fragment_size(progress_budget), std::span(parts).subspan<1>());
  if (!count) return Step::denied;
  output_.add(header.size());
  const std::size_t held = output_.content().size();
  parts[0] = part_of(output_.content());
  medium_.before_sending();
  // The frames of a burst share their packets. The first leaves at once, since it may be the only one.
  is_corked_ = std::exchange(has_sent_in_place_, true);
  const std::size_t moved = sent(
      socket_io::send_parts(socket_->get(), std::span(parts).first(*count + 1), is_corked_ ? MSG_MORE : 0));
  output_.remove(std::min(moved, held));
  output_was_blocked_ = moved <= held;
  if (output_was_blocked_) return Step::blocked;
  payload.skip(static_cast<std::uint32_t>(moved - held));
  return Step::moved;
}

void TcpTransport::send_buffered() noexcept {
  medium_.before_sending();
  output_.remove(sent(socket_io::send(socket_->get(), output_.content())));
}

bool TcpTransport::flush() noexcept {
  drained_ = false;
  has_sent_in_place_ = false;
  if (!output_.content().empty()) send_buffered();
  if (const int on = 1; std::exchange(is_corked_, false))
    setsockopt(socket_->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Which sends what is held back.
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

bool TcpTransport::read_header(FrameHeader& header) const noexcept {
  const Bytes content = input_.content();
  // The kind comes first, and says how much follows.
  if (content.empty()) return false;
  header.kind = static_cast<FrameKind>(content.front());
  if (content.size() < header.size()) return false;
  std::memcpy(static_cast<void*>(&header), content.data(), header.size());
  return true;
}

std::optional<Transport::Bytes> TcpTransport::peek_frame(FrameHeader& header) noexcept {
  if (!read_header(header)) {
    receive_buffered();
    if (!read_header(header)) return std::nullopt;
  }
  input_.remove(header.size());
  if (header.has_payload()) moves_bulk_ = header.length >= bulk_size;
  return input_.content().first(
      Payload::dropped(header.payload_size()).fragment_size(input_.content().size()));
}

Transport::Step TcpTransport::read_payload(Payload& payload, KeyCache& keys) noexcept {
  if (input_.content().empty() && payload.left >= in_place_size + tail_size && !payload.is_dropped()) {
    std::array<iovec, max_segments + 1> parts;
    const std::uint32_t body_size = payload.left - tail_size;
    const auto count = payload.locate(keys, body_size, std::span(parts).first<max_segments>());
    if (!count) return Step::denied;
    // Only enough for the tail and the next header: another large payload is likely.
    constexpr std::size_t look_ahead = 64;
    parts[*count] = part_of(input_.room().first(look_ahead));
    const std::size_t placed = receive(std::span(parts).first(*count + 1), body_size);
    payload.skip(static_cast<std::uint32_t>(placed));
    return placed > 0 ? Step::moved : Step::blocked;
  }

  if (payload.fragment_size(input_.content().size()) == 0) receive_buffered();
  const Bytes bytes = input_.content().first(payload.fragment_size(input_.content().size()));
  if (bytes.empty()) return Step::blocked;
  const bool allowed = payload.scatter(keys, bytes);
  consume(bytes);
  return allowed ? Step::moved : Step::denied;
}

void TcpTransport::receive_buffered() noexcept {
  if (!input_.content().empty()) input_.move_to_front();
  iovec room = part_of(input_.room());
  receive({&room, 1}, 0);
}

// The last part is the buffer's, and the others have `in_place` bytes. Returns how many went to those.
std::size_t TcpTransport::receive(std::span<iovec> parts, std::size_t in_place) noexcept {
  drained_ = drained_ || is_blocked(input_was_drained_, POLLIN);
  if (drained_) return 0;
  const std::span buffered(static_cast<std::byte*>(parts.back().iov_base), parts.back().iov_len);
  const long result = in_place == 0 ? socket_io::receive(socket_->get(), buffered)
                                    : socket_io::receive_parts(socket_->get(), parts);
  if (result > 0) {
    medium_.after_receiving();
    const auto count = static_cast<std::size_t>(result);
    input_was_drained_ = drained_ = count < in_place + buffered.size();
    input_.add(count - std::min(count, in_place));
    return std::min(count, in_place);
  }

  input_was_drained_ = drained_ = true;
  if (socket_io::would_block(result)) return 0;
  const int error = result < 0 ? errno : send_error_;
  if (means_peer_closed(error) && !liveness_->gave_up()) {
    set_closed();
  } else {
    set_failed(error == EFAULT ? memory_is_gone : host_is_silent);
  }
  return 0;
}

}  // namespace dapl::soft
