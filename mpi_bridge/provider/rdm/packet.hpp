#pragma once

// The wire format between connectionless endpoints. It is in host byte order; see ConnectData.

#include <rdma/fi_rma.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace dapl::bridge::rdm {

/// The private data of a connect, an accept, and the reject of a dial that has crossed ours.
struct ConnectData {
  std::uint64_t dial =
      0;  ///< Of a connect, a random number. Of an accept, that of the dial which it replaces.
  std::uint32_t unused = 0;
  std::uint16_t magic =
      0xdd01;              ///< The low byte is the version. A peer with the other byte order does not match.
  std::uint16_t port = 0;  ///< That of the sender's name.
};

/// Each DAT send begins with one. Up to 16 bytes behind it share its cache line in a shared-memory ring.
struct Header {
  enum class Kind : std::uint8_t {
    credit,        // Only the credits. It may come between the fragments of a packet.
    fragment,      // More of the packet that has begun.
    eager,         // The payload is the message.
    rendezvous,    // The payload is an fi_rma_iov for each part of the message, which the receiver reads.
    write_notice,  // Follows an RDMA write, whose length is in `tag`.
    atomic,        // The payload is an AtomicRequest, the operands, and those to compare with.
    reply,  // Ends `request`, with the FI_E* value in `data`. The payload is what an atomic has fetched.
  };

  static constexpr std::uint8_t tagged = 0x1;
  static constexpr std::uint8_t has_data = 0x2;
  static constexpr std::uint8_t large_credits = 0x4;  // The receives of `credits` have large buffers.
  static constexpr std::uint8_t recall = 0x8;         // Use those up, since another peer needs them.

  static constexpr std::uint32_t max_request = (1U << 24) - 1;

  [[nodiscard]] bool has(std::uint8_t flag) const { return (flags & flag) != 0; }

  Kind kind = Kind::credit;
  std::uint8_t flags = 0;
  std::uint16_t length = 0;        ///< Of the packet's whole payload.
  std::uint32_t credits : 8 = 0;   ///< Receives that the sender has posted since it last said so.
  std::uint32_t request : 24 = 0;  ///< Unless it is 0, the sender awaits a reply.
  std::uint64_t tag = 0;
  std::uint64_t data = 0;  ///< libfabric's remote CQ data.
};
static_assert(sizeof(Header) == 24);

struct AtomicRequest {
  std::uint64_t address;
  std::uint64_t key;
  std::uint32_t count;
  std::uint8_t datatype;
  std::uint8_t operation;
  std::uint16_t fetches;
};

using Payload = std::span<const std::byte>;

/// The longest message that does not wait for its receive.
constexpr std::size_t max_eager = std::size_t{16} << 10;
constexpr std::size_t max_atomic_bytes = 4096;

/// Each end keeps this many receives posted. It starts with small buffers, and gives large ones to a peer
/// whose packets do not fit those.
constexpr unsigned receive_depth = 48;
constexpr std::size_t small_buffer = 512;
constexpr std::size_t large_buffer = (std::size_t{8} << 10) + 64;

}  // namespace dapl::bridge::rdm
