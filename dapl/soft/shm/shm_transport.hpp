#pragma once

#include <memory>

#include "dapl/soft/shm/rendezvous.hpp"

namespace dapl::soft {

/// The transport through a channel of shared memory, and by direct copies where the link allows them.
class ShmTransport final : public Transport {
 public:
  ShmTransport(std::unique_ptr<ShmChannel> channel, bool copies_directly);

  // Null without direct copies. The first is also null if this end cannot tell when the peer's have ended.
  Grantor* grantor() { return grantor_ ? &*grantor_ : nullptr; }
  DirectCopier* copier() { return copier_ ? &*copier_ : nullptr; }

  [[nodiscard]] bool coalesces() const noexcept override { return false; }
  [[nodiscard]] std::size_t safe_bytes() const noexcept override { return SIZE_MAX; }

  bool has_room() noexcept override;
  bool write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept override;
  Step write_payload(Payload& payload, KeyCache& keys) noexcept override;
  [[nodiscard]] bool is_in_rendezvous() const noexcept override { return rendezvous_writer_.is_pending(); }
  bool flush() noexcept override;

  std::optional<Bytes> peek_frame(FrameHeader& header) noexcept override;
  void consume(Bytes /*bytes*/) noexcept override { reader_.consume(); }
  void prepare_to_answer() noexcept override { writer_.prefetch(); }
  void prefetch_frames(std::uint32_t count) noexcept override { reader_.prefetch(count); }
  Step read_payload(Payload& payload, KeyCache& keys) noexcept override;

  bool arm(bool wants_room) noexcept override;
  void disarm() noexcept override { reader_.set_polled(true); }
  void acknowledge_wake() noexcept override { peer_has_closed_ = channel_->peer_has_closed(); }

  void prefetch() const noexcept;
  [[nodiscard]] RingReader::Awaited awaited_input() const { return reader_.awaited(); }
  [[nodiscard]] bool holds_memory() const { return writer_.holds_memory(); }
  bool trim() noexcept { return writer_.trim(); }

 private:
  const RingSlot* next_slot() noexcept;
  const RingSlot* next_slot_after_change() noexcept;
  std::optional<Bytes> open_bulk(std::uint32_t content) noexcept;
  Step read_source(const RingSlot& slot, Payload& payload, KeyCache& keys) noexcept;

  std::unique_ptr<ShmChannel> channel_;
  bool peer_has_closed_ = false;
  RingWriter writer_;
  RingReader reader_;
  std::optional<Grantor> grantor_;
  std::optional<DirectCopier> copier_;
  RendezvousWriter rendezvous_writer_;
  RendezvousReader rendezvous_reader_;
};

}  // namespace dapl::soft
