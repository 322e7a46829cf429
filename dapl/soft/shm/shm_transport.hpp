#pragma once

#include <memory>
#include <optional>

#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/transport.hpp"
#include "dapl/soft/shm/bulk_copier.hpp"
#include "dapl/soft/shm/shared_memory.hpp"

namespace dapl::soft {

/// The transport through shared memory. A Unix socket is its doorbell, and tells when the peer has gone.
class ShmTransport final : public Transport {
 public:
  ShmTransport(std::unique_ptr<SharedMemory> memory, Descriptor doorbell);

  std::size_t write(std::span<const iovec> parts) noexcept override;
  std::size_t read(std::span<std::byte> bytes) noexcept override;
  bool flush() noexcept override;

  [[nodiscard]] int descriptor() const override { return doorbell_.get(); }
  std::uint32_t arm(bool wants_room) noexcept override;
  std::uint32_t disarm() noexcept override;
  void acknowledge_wake() noexcept override;

  ShmTransport* as_shm() noexcept override { return this; }
  /// Whether a progress call would find no input, and no freed slots to report.
  [[nodiscard]] bool is_quiet() const noexcept {
    return !has_input() && !made_room_ && !peer_gone_ && state() == State::open;
  }

  [[nodiscard]] bool has_input() const noexcept {
    return in_.slots[slots_read_ % Ring::slot_count].number.load() == slots_read_ + 1;
  }

  // A whole frame at a time, for one with the short header that takes one slot:

  bool has_room_for_frame(std::uint32_t payload_size) noexcept;
  void put_frame(ShortHeader header, std::span<const std::byte> payload) noexcept;
  /// The payload, if the next slot has arrived, has not been read from and holds just the frame that it says.
  std::optional<std::span<const std::byte>> peek_frame(ShortHeader& header) noexcept;
  /// Prefetches the next outgoing slot, which the peer polls, for a frame that is about to be put.
  void prefetch_next_slot() noexcept;
  void skip_frame() noexcept { close_slot(); }
  /// Whether the next `count` slots have all arrived; and if so, starts to fetch them.
  [[nodiscard]] bool prefetch_batch(std::uint32_t count) const noexcept;

 private:
  /// How many bulk bytes the next slot can carry, up to `wanted`; or nothing, if there is no next slot.
  struct Room {
    bool slot;
    std::uint32_t bulk;
  };
  Room room_for(std::uint32_t wanted) noexcept;
  void publish_slot(std::size_t own, std::uint32_t bulk) noexcept;
  void prefetch_next_lines(std::uint32_t bulk) noexcept;
  bool open_slot() noexcept;
  void close_slot() noexcept;
  void ring_doorbell_if(std::atomic<std::uint32_t>& wanted) noexcept;

  std::unique_ptr<SharedMemory> memory_;
  Descriptor doorbell_;
  Ring& out_;
  Ring& in_;
  bool peer_gone_ = false;

  // Writing. Positions only grow, and wrap. The reader's are fetched only when they seem to leave no room.
  std::uint32_t slots_written_ = 0;
  std::uint32_t bulk_written_ = 0;
  std::uint32_t slots_known_read_ = 0;
  std::uint32_t bulk_known_read_ = 0;
  BulkCopier copier_;

  // Reading.
  std::uint32_t slots_read_ = 0;
  std::uint32_t bulk_read_ = 0;
  std::span<const std::byte> unread_;       // Of the open slot.
  std::span<const std::byte> unread_next_;  // Its bulk part, while its own bytes are being read.
  std::uint32_t open_bulk_ = 0;
  bool made_room_ = false;
};

}  // namespace dapl::soft
