#pragma once

#include <boost/endian/arithmetic.hpp>
#include <cstddef>
#include <cstdint>

/// The wire protocol of a connection, the same over a ring and over TCP.
/// A frame is a header and, for a send, a write or a response, `length` bytes of payload.
namespace dapl::soft {

using boost::endian::little_uint16_at;
using boost::endian::little_uint32_at;
using boost::endian::little_uint64_at;

enum class FrameKind : std::uint8_t {
  counters = 1,  // Nothing but the header's counters and flags.
  send,
  response,  // To the oldest read or atomic.
  failure,   // The request whose number is in `length` failed with `status`. Nothing follows.
  // These have the long header:
  write,
  read,
  access,  // Asks that `key` be granted for direct copies, if the key is valid. Never fails.
  send_invalidate,
  write_immediate,
  // These have operands too:
  fetch_add,
  compare_swap,
};

/// All but counters, response and failure are requests. Each direction numbers its own from 1.
struct FrameHeader {
  static constexpr std::size_t short_size = 16;
  static constexpr std::size_t long_size = 32;
  static constexpr std::uint8_t ack_request = 0x1;     // Report `executed` without waiting for other traffic.
  static constexpr std::uint8_t credit_request = 0x2;  // `length` requests wait for a receive.
  static constexpr std::uint8_t solicited = 0x4;
  static constexpr std::uint8_t in_place =
      0x8;  // A write's payload has been copied directly, and does not follow.
  /// The request after `executed` found the SRQ empty. That request and all later ones are dropped, and no
  /// credit is left.
  static constexpr std::uint8_t rnr_nak = 0x20;
  static constexpr std::uint8_t retry = 0x40;  // The requests that follow are numbered from the refused one.

  FrameKind kind = FrameKind::counters;
  std::uint8_t flags = 0;
  little_uint16_at status = 0;
  little_uint32_at length = 0;
  little_uint32_at receives = 0;  // How many this end has ever posted: the peer's credit.
  little_uint32_at executed = 0;  // How many of the peer's requests this end has carried out.

  little_uint64_at address = 0;
  little_uint32_at key = 0;
  little_uint32_at immediate = 0;

  little_uint64_at operand = 0;
  little_uint64_at expected = 0;

  [[nodiscard]] bool has(unsigned flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool is_send() const { return kind == FrameKind::send || kind == FrameKind::send_invalidate; }
  [[nodiscard]] bool has_payload() const {
    return is_send() || kind == FrameKind::write || kind == FrameKind::response ||
           (kind == FrameKind::write_immediate && !has(in_place));
  }
  [[nodiscard]] std::uint32_t payload_size() const { return has_payload() ? length.value() : 0; }
  [[nodiscard]] bool completes_without_ack() const { return kind == FrameKind::send && !has(ack_request); }
  [[nodiscard]] std::size_t size() const {
    if (kind < FrameKind::write || kind > FrameKind::compare_swap) return short_size;
    return kind < FrameKind::fetch_add ? long_size : sizeof(FrameHeader);
  }
};
static_assert(sizeof(FrameHeader) == 48);

}  // namespace dapl::soft
