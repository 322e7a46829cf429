#pragma once

#include <optional>
#include <span>

#include "dapl/soft/shm/channel.hpp"
#include "dapl/soft/shm/slot_cursor.hpp"

namespace dapl::soft {

/// Reads the slots of a channel's incoming ring, and the fragments that they announce.
class RingReader : NonCopyable {
 public:
  explicit RingReader(const ShmChannel& channel);

  /// Input has come once `word` has `value`.
  struct Awaited {
    const std::atomic<std::uint32_t>& word;
    std::uint32_t value;
  };
  [[nodiscard]] Awaited awaited() const { return {slots_.next().number, slots_.next_number()}; }

  /// Null if the next one has not come.
  [[nodiscard]] const RingSlot* peek() const noexcept {
    const RingSlot& slot = slots_.next();
    if (slot.number.load() != slots_.next_number()) return nullptr;
    channel_.medium().after_receiving();
    return &slot;
  }
  /// For that slot's `content`. Empty if that is no fragment in the bulk ring.
  std::optional<std::span<const std::byte>> open_bulk(std::uint32_t content) noexcept;
  /// Frees the slot, and its part of the bulk ring.
  void consume() noexcept;
  /// Consumes a slot that says so.
  void change_slots() noexcept;

  /// Tells a writer that has asked for room. A full barrier.
  void wake_writer() noexcept;
  /// The same with no barrier, for what the writer may well miss.
  void try_wake_writer() noexcept;
  void prefetch_for_visit() const noexcept {
    __builtin_prefetch(&slots_.next());
    __builtin_prefetch(&slots_.next(1));
    prefetch_for_write(slots_.slots_read);
  }
  void prefetch(std::uint32_t slots) const noexcept;

  /// Says whether a thread looks at the ring by itself. Returns whether that is a change.
  bool set_polled(bool polled) noexcept;

 private:
  void report_room() noexcept;

  const ShmChannel& channel_;
  RingHead& head_;
  RingBody& body_;
  SlotCursor slots_;
  std::uint32_t open_bulk_ = 0;  // Of the slot that is being read.
  std::uint32_t bulk_read_ = 0;
  SlotCursor other_slots_;
  bool is_polled_ = false;
};

}  // namespace dapl::soft
