#pragma once

#include <sys/uio.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "dapl/soft/limits.hpp"

/// The segment that two HCAs on one host share. Each of their connections has a channel in it, with a ring
/// for each direction. Whatever the peer writes there is untrusted.
///
/// A ring's head is small, and lies among the other channels' heads. Its body has pages of its own, which
/// are touched only while the connection is busy.
namespace dapl::soft {

/// One fragment of a frame. A small frame fits in it, on the cache line of the number that announces it.
struct alignas(cache_line) RingSlot {
  static constexpr std::size_t capacity = 56;

  // `content` is the size of the payload behind the header, or else one of these:
  static constexpr unsigned bulk_shift = 8;  // The size of a fragment in the bulk ring, shifted so.
  static constexpr std::uint32_t bulk_restarts = 1U << 29U;   // Beside that: it is at the bulk ring's start.
  static constexpr std::uint32_t source_follows = 1U << 30U;  // The bytes are a RendezvousSource.
  static constexpr std::uint32_t change_slots = 1U << 31U;    // From the head's to the body's, or back.

  static constexpr std::uint32_t bulk_size_in(std::uint32_t content) {
    return (content & ~bulk_restarts) >> bulk_shift;
  }

  /// Head and body count their slots apart. No number is 0, which is what a discarded page has.
  static constexpr std::uint32_t number_after(std::uint32_t count) { return count | 1U << 31U; }

  std::atomic<std::uint32_t> number;  // Stored last.
  std::atomic<std::uint32_t> content;
  alignas(8) std::array<std::byte, capacity> bytes;
};

/// A fragment that stays in its writer's memory, for the reader to copy directly.
struct RendezvousSource {
  std::uint64_t address;
  std::uint32_t key;
  std::uint32_t size;
  std::array<std::byte, 8> tail;  // A copy, if the fragment ends its frame.
};

/// How far the copy of a RendezvousSource has come.
struct RendezvousState {
  enum Stage : std::uint32_t {
    idle,
    offered,  // The reader lets the writer copy the part from `offset` on, to `address`.
    claimed,
    pushed,
    finished,  // The first `offset` bytes are in place. The rest is to come through the ring,
    refused,   // and here all later fragments too.
  };

  std::atomic<std::uint32_t> stage;
  std::atomic<std::uint32_t> offset;
  std::atomic<std::uint32_t> key;
  std::atomic<std::uint64_t> address;
};

/// A region that the reader of a ring lets its writer reach with process_vm_writev and process_vm_readv.
struct alignas(cache_line) Grant {
  std::atomic<std::uint32_t> key;  // Stored last; 0 for none.
  std::atomic<std::uint32_t> rights;
  std::atomic<std::uint64_t> begin;
  std::atomic<std::uint64_t> length;
  std::atomic<std::uint64_t> origin;  // What to add to the address of a request.
  /// The copier gives the kernel this very array, so that the owner can cancel a copy that has not begun.
  std::array<iovec, 2> target;
};

struct GrantUse {
  std::atomic<std::uint32_t> in_use;  // The grant that a copy is using, from 1; or 0.
  std::atomic<std::int32_t> copier;   // The thread that makes the copy.
};

struct RingHead {
  static constexpr std::uint32_t slot_count = 8;

  /// The reader looks at this ring by itself. Otherwise the writer sets its bit in the ready map.
  alignas(cache_line) std::atomic<std::uint32_t> reader_polls;
  std::atomic<std::uint32_t> grant_count;  // No grant from this one on has ever been made.
  std::atomic<std::uint32_t> writer_wants_room;
  alignas(cache_line) GrantUse grant_use;
  alignas(cache_line) std::atomic<std::uint32_t> head_slots_read;
  std::atomic<std::uint32_t> body_slots_read;
  std::atomic<std::uint32_t> bulk_read;
  RendezvousState rendezvous;
  std::array<RingSlot, slot_count> slots;
};

struct RingBody {
  static constexpr std::uint32_t slot_count = 256;
  static constexpr std::uint32_t bulk_size = std::uint32_t{256} << 10;

  std::array<RingSlot, slot_count> slots;
  std::array<std::byte, bulk_size> bulk;
};

/// The bits of a channel's state. Those above them count its uses.
struct ChannelState {
  static constexpr std::uint32_t joined = 1;
  static constexpr std::uint32_t reusable = 2;
  static constexpr std::uint32_t closed_by(std::uint32_t side) { return 4U << side; }
  static constexpr std::uint32_t all_bits = 0xf;
};

/// What is mapped at a time. Side 0, which has made the segment, gives out the channels of the even groups,
/// and side 1 the others. A channel's arrays of two are by the side that writes the ring.
struct ChannelGroup {
  static constexpr std::uint32_t size = 8;

  /// In the first group, by side: a byte is on its way to that side's socket.
  std::array<std::atomic<std::uint32_t>, 2> doorbell_rung;
  alignas(cache_line) std::array<std::atomic<std::uint32_t>, size> states;
  std::array<std::array<RingHead, 2>, size> heads;
  /// A row has one grant of each ring, so that connections with few regions share a page.
  using GrantRow = std::array<std::array<Grant, 2>, size>;
  alignas(4096) std::array<GrantRow, key_cache_size> grants;
  std::array<std::array<RingBody, 2>, size> bodies;
};

/// The grants of one ring.
class GrantTable {
 public:
  GrantTable(ChannelGroup& group, std::uint32_t channel, std::uint32_t side)
      : group_(group), channel_(channel), side_(side) {}

  Grant& operator[](std::size_t index) const { return group_.grants[index][channel_][side_]; }
  [[nodiscard]] std::atomic<std::uint32_t>& count() const {
    return group_.heads[channel_][side_].grant_count;
  }
  [[nodiscard]] GrantUse& use() const { return group_.heads[channel_][side_].grant_use; }

 private:
  ChannelGroup& group_;
  std::uint32_t channel_;
  std::uint32_t side_;
};

/// From one group to the next: whole pages, of any size up to 64 KiB.
constexpr std::uint64_t group_stride = (sizeof(ChannelGroup) + 0xffffU) & ~std::uint64_t{0xffff};

/// How large the file must be for a channel. A group's other channels may lie beyond its end.
constexpr std::uint64_t end_of_channel(std::uint32_t channel) {
  return channel / ChannelGroup::size * group_stride + offsetof(ChannelGroup, bodies) +
         std::uint64_t{channel % ChannelGroup::size + 1} * 2 * sizeof(RingBody);
}

static_assert(sizeof(RingSlot) == cache_line && sizeof(Grant) == cache_line);
static_assert(sizeof(RingBody) % 4096 == 0 && offsetof(ChannelGroup, grants) == std::size_t{3} * 4096);

}  // namespace dapl::soft
