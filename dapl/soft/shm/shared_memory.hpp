#pragma once

#include <sys/uio.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/sys/descriptor.hpp"
#include "common/sys/tsan_ordering.hpp"
#include "dapl/soft/limits.hpp"

/// The memory that the two ends of a connection on one host share. Whatever the peer writes there is
/// untrusted.
namespace dapl::soft {

constexpr std::size_t cache_line = 64;

/// One fragment of a frame. A small frame fits in it, on the cache line of the number that announces it.
struct alignas(cache_line) RingSlot {
  static constexpr std::size_t capacity = 56;
  static constexpr unsigned bulk_shift = 8;

  std::atomic<std::uint32_t> number;  // Stored last. Slots are numbered from 1.
  /// Of the payload behind the header; or, shifted by bulk_shift, of the payload in the bulk ring.
  std::atomic<std::uint32_t> size;
  alignas(8) std::array<std::byte, capacity> bytes;  // Used only in a frame's first fragment.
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

struct GrantTable {
  alignas(cache_line) std::atomic<std::uint32_t> in_use;  // The grant that a copy is using, from 1; or 0.
  std::atomic<std::int32_t> copier;                       // The thread that makes the copy.
  std::array<Grant, key_cache_size> grants;
};

/// One direction. Each cache line has one writer, except for the two flags that the other side takes.
struct Ring {
  static constexpr std::uint32_t slot_count = 256;
  static constexpr std::uint32_t bulk_size = std::uint32_t{256} << 10;

  alignas(cache_line) std::atomic<std::uint32_t> reader_wants_input;
  std::atomic<std::uint32_t> reader_polls;
  alignas(cache_line) std::atomic<std::uint32_t> writer_wants_room;
  alignas(cache_line) std::atomic<std::uint32_t> slots_read;
  std::atomic<std::uint32_t> bulk_read;
  GrantTable grants;
  std::array<RingSlot, slot_count> slots;
  alignas(4096) std::array<std::byte, bulk_size> bulk;
};

static_assert(sizeof(RingSlot) == cache_line && sizeof(Grant) == cache_line);
static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

/// Both rings, mapped from a sealed memfd: nothing is left behind when both processes have gone.
class SharedMemory : NonCopyable {
 public:
  enum class Side { active, passive };

  static Descriptor create_file();
  /// Throws unless `file` is like one from create_file. The file may be closed afterwards.
  SharedMemory(const Descriptor& file, Side side);
  ~SharedMemory();

  [[nodiscard]] Ring& outgoing() const { return rings_[side_ == Side::active ? 0 : 1]; }
  [[nodiscard]] Ring& incoming() const { return rings_[side_ == Side::active ? 1 : 0]; }
  [[nodiscard]] ordering::Medium medium() const { return medium_; }

 private:
  Ring* rings_;
  Side side_;
  [[no_unique_address]] ordering::Medium medium_;
};

}  // namespace dapl::soft
