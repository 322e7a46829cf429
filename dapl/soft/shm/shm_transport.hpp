#pragma once

#include <memory>

#include "dapl/soft/protocol/transport.hpp"
#include "dapl/soft/shm/bulk_copier.hpp"
#include "dapl/soft/shm/shared_memory.hpp"

namespace dapl::soft {

/// The transport through shared memory. A Unix socket is its doorbell, and tells when the peer has gone.
class ShmTransport final : public Transport {
 public:
  ShmTransport(std::unique_ptr<SharedMemory> memory, Descriptor doorbell);

  [[nodiscard]] bool coalesces() const noexcept override { return false; }
  [[nodiscard]] std::size_t safe_bytes() const noexcept override { return SIZE_MAX; }

  bool has_room() noexcept override;
  bool write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept override;
  Step write_payload(Payload& payload, KeyCache& keys) noexcept override;
  /// A reader that has gone to sleep just as a frame was written is woken only by this.
  bool flush() noexcept override;

  std::optional<Bytes> peek_frame(FrameHeader& header) noexcept override;
  void consume(Bytes bytes) noexcept override;
  void prepare_to_answer() noexcept override;
  void prefetch_frames(std::uint32_t count) noexcept override;
  Step read_payload(Payload& payload, KeyCache& keys) noexcept override;

  [[nodiscard]] int descriptor() const override { return doorbell_.get(); }
  std::uint32_t arm(bool wants_room) noexcept override;
  std::uint32_t disarm() noexcept override;
  void acknowledge_wake() noexcept override;

  /// Input has come once `word` has `value`.
  struct Awaited {
    const std::atomic<std::uint32_t>& word;
    std::uint32_t value;
  };
  [[nodiscard]] Awaited awaited_input() const { return {next_in().number, slots_read_ + 1}; }

 private:
  [[nodiscard]] RingSlot& next_out() const { return out_.slots[slots_written_ % Ring::slot_count]; }
  [[nodiscard]] const RingSlot& next_in() const { return in_.slots[slots_read_ % Ring::slot_count]; }

  bool fetch_readers_position() noexcept;
  [[nodiscard]] std::uint32_t known_bulk_room() const {
    return Ring::bulk_size - (bulk_written_ - bulk_known_read_);
  }
  /// Copies what there is room for, and returns how much that was; or -1 if a key does not allow it. A result
  /// in memory would be read back only once the copy's stores have their cache lines.
  std::int32_t fill_bulk(Payload payload, KeyCache& keys, bool is_first) noexcept;
  void publish(RingSlot& slot, std::uint32_t size) noexcept;
  void prefetch_bulk(std::uint32_t size) noexcept;

  bool has_input() noexcept;
  std::optional<Bytes> open_bulk(std::uint32_t size) noexcept;
  void report_room() noexcept;
  void ring_doorbell(std::atomic<std::uint32_t>& wanted) noexcept;

  std::unique_ptr<SharedMemory> memory_;
  Descriptor doorbell_;
  Ring& out_;
  Ring& in_;
  bool peer_gone_ = false;

  // Writing. Positions only grow, and wrap. The reader's are fetched only when they seem to leave no room.
  std::uint32_t slots_written_ = 0;
  std::uint32_t slots_flushed_ = 0;
  std::uint32_t slot_limit_ = Ring::slot_count;
  std::uint32_t bulk_written_ = 0;
  std::uint32_t bulk_known_read_ = 0;
  std::uint32_t last_bulk_size_ = 0;  // Of the last frame that had one fragment there, until the next input.
  BulkCopier copier_;

  // Reading.
  std::uint32_t slots_read_ = 0;
  std::uint32_t bulk_read_ = 0;
  std::uint32_t open_bulk_ = 0;  // Of the slot that is being read.
};

}  // namespace dapl::soft
