#pragma once

#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/payload.hpp"
#include "dapl/soft/shm/bulk_copier.hpp"
#include "dapl/soft/shm/channel.hpp"
#include "dapl/soft/shm/slot_cursor.hpp"

namespace dapl::soft {

/// Writes fragments into a channel's outgoing ring. It moves from the head's slots to the body's when the
/// connection gets busy, and `trim` moves it back.
class RingWriter : NonCopyable {
 public:
  explicit RingWriter(const ShmChannel& channel);

  /// Whether the reader has claimed an impossible position. There is no more room then.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

  /// Whether a slot is free. The calls that write need one.
  bool has_room() noexcept { return slots_.count != slot_limit_ || make_room(); }
  /// A header with all of a payload that fits beside it. False if a key does not allow it.
  bool write_inline(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept;
  /// A header with as much of the payload as the bulk ring has room for. False as above.
  bool write_bulk(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept;
  /// A further fragment. Returns its size, or -1 if a key does not allow it.
  std::int32_t write_bulk(Payload& payload, KeyCache& keys) noexcept;
  void write_source(const RendezvousSource& source) noexcept;

  /// The reader has something else than a slot to look at.
  void note_change() noexcept { is_flushed_ = false; }
  /// A reader that has ceased to poll the ring just as it was written to is told only by this.
  void flush() noexcept;

  /// Asks the reader to tell when it has read on.
  void request_room() noexcept { head_.writer_wants_room.store(1); }
  /// Whether any fragment can be written, by the reader's present position.
  bool has_room_now() noexcept { return fetch_readers_position() && has_room() && known_bulk_room() > 0; }

  /// A frame is likely to be written soon.
  void prefetch() noexcept;
  void prefetch_for_visit() const noexcept {
    prefetch_for_write(&slots_.next());
    __builtin_prefetch(&head_.reader_polls);
    if (slots_.count == slot_limit_) __builtin_prefetch(slots_.slots_read);
  }

  [[nodiscard]] bool holds_memory() const { return has_touched_body_slots_ || bulk_touched_ > 0; }
  /// Gives back the parts of the body that have had no use since the last call. Returns whether another call
  /// may give back more.
  bool trim() noexcept;

 private:
  [[nodiscard]] bool is_in_head() const { return slots_.slots == head_.slots.data(); }
  [[nodiscard]] std::uint32_t known_bulk_room() const {
    return RingBody::bulk_size - (bulk_written_ - bulk_known_read_);
  }
  bool fetch_readers_position() noexcept;
  bool make_room() noexcept;
  void change_slots() noexcept;
  [[nodiscard]] bool would_restart_bulk(std::uint32_t size) const;
  bool try_restart_bulk() noexcept;
  /// Copies what there is room for, and returns the slot's `content`; or -1. A result in memory would be read
  /// back only once the copy's stores have their cache lines.
  std::int32_t fill_bulk(Payload payload, KeyCache& keys, bool is_first) noexcept;
  std::uint32_t publish_bulk(std::int32_t content, Payload& payload) noexcept;
  void prefetch_bulk(std::uint32_t size) noexcept;
  void publish(RingSlot& slot, std::uint32_t content) noexcept;
  void notify_reader() noexcept;

  const ShmChannel& channel_;
  RingHead& head_;
  RingBody& body_;

  // Positions only grow, and wrap. The reader's are fetched only when they seem to leave no room.
  SlotCursor slots_;
  std::uint32_t slot_limit_;
  bool is_flushed_ = true;
  bool is_damaged_ = false;
  bool has_touched_body_slots_ = false;
  SlotCursor other_slots_;
  Clock::time_point head_last_full_;

  std::uint32_t bulk_written_ = 0;
  std::uint32_t bulk_known_read_ = 0;
  std::uint32_t bulk_touched_ = 0;    // How far into the bulk ring there are pages.
  std::uint32_t last_bulk_size_ = 0;  // Of the last frame that had one fragment there, until the next input.
  BulkCopier copier_;

  std::uint32_t slots_at_trim_ = 0;
  std::uint32_t bulk_at_trim_ = 0;
};

}  // namespace dapl::soft
