#include "dapl/soft/shm/shm_transport.hpp"

#include <cstring>

namespace dapl::soft {
namespace {

constexpr const char* ring_is_damaged = "the peer has damaged the shared ring";

}  // namespace

ShmTransport::ShmTransport(std::unique_ptr<ShmChannel> channel, bool copies_directly)
    : channel_(std::move(channel)),
      writer_(*channel_),
      reader_(*channel_),
      copier_(copies_directly ? std::optional<DirectCopier>(*channel_) : std::nullopt),
      rendezvous_writer_(*channel_, writer_, copier()),
      rendezvous_reader_(*channel_, reader_, copier()) {
  if (copies_directly && channel_->segment().can_observe_peer()) grantor_.emplace(*channel_);
}

bool ShmTransport::has_room() noexcept {
  if (writer_.has_room()) [[likely]] {
    return true;
  }
  if (writer_.is_damaged()) set_failed(ring_is_damaged);
  return false;
}

bool ShmTransport::write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept {
  if (payload.left <= RingSlot::capacity - header.size()) [[likely]] {
    return writer_.write_inline(header, payload, keys);
  }
  if (payload.left < RendezvousWriter::min_size ||
      !rendezvous_writer_.suits_frame(payload, keys, header.executed))
    return writer_.write_bulk(header, payload, keys);
  Payload none;
  writer_.write_inline(header, none, keys);
  if (has_room()) rendezvous_writer_.begin(payload);
  return true;
}

Transport::Step ShmTransport::write_payload(Payload& payload, KeyCache& keys) noexcept {
  if (rendezvous_writer_.is_pending()) return rendezvous_writer_.resume(payload, keys);
  if (!has_room()) return Step::blocked;
  if (rendezvous_writer_.suits(payload, keys)) {
    rendezvous_writer_.begin(payload);
    return Step::blocked;
  }
  const std::int32_t written = writer_.write_bulk(payload, keys);
  if (writer_.is_damaged()) set_failed(ring_is_damaged);
  if (written <= 0) return written == 0 ? Step::blocked : Step::denied;
  rendezvous_writer_.on_written(static_cast<std::uint32_t>(written));
  return Step::moved;
}

bool ShmTransport::flush() noexcept {
  writer_.flush();
  rendezvous_reader_.flush();
  return true;
}

const RingSlot* ShmTransport::next_slot() noexcept {
  const RingSlot* slot = reader_.peek();
  if (slot == nullptr) {
    if (peer_has_closed_) set_closed();
  } else if (slot->content.load(std::memory_order_relaxed) == RingSlot::change_slots) [[unlikely]] {
    return next_slot_after_change();
  }
  return slot;
}

// A writer that has changed to the body and been trimmed back has written frames in between.
[[gnu::noinline]] const RingSlot* ShmTransport::next_slot_after_change() noexcept {
  const RingSlot* slot = nullptr;
  int changes_left = 3;
  do {
    reader_.change_slots();
    slot = reader_.peek();
  } while (slot != nullptr && slot->content == RingSlot::change_slots && --changes_left > 0);
  if (slot == nullptr && peer_has_closed_) set_closed();
  return slot;
}

std::optional<Transport::Bytes> ShmTransport::peek_frame(FrameHeader& header) noexcept {
  constexpr std::size_t short_size = FrameHeader::short_size;
  const RingSlot* slot = next_slot();
  if (slot == nullptr) return std::nullopt;
  auto* copy = reinterpret_cast<std::byte*>(&header);
  std::memcpy(copy, slot->bytes.data(), short_size);
  const std::size_t header_size = header.size();
  if (header_size > short_size)
    std::memcpy(copy + short_size, &slot->bytes[short_size], sizeof header - short_size);
  const std::uint32_t content = slot->content.load(std::memory_order_relaxed);
  if (content > RingSlot::capacity - header_size) return open_bulk(content);
  return Bytes(slot->bytes.data() + header_size, content);
}

[[gnu::noinline]] std::optional<Transport::Bytes> ShmTransport::open_bulk(std::uint32_t content) noexcept {
  const std::optional<Bytes> bytes = reader_.open_bulk(content);
  if (!bytes) set_failed(ring_is_damaged);
  return bytes;
}

Transport::Step ShmTransport::read_payload(Payload& payload, KeyCache& keys) noexcept {
  const RingSlot* slot = next_slot();
  if (slot == nullptr) return Step::blocked;
  const std::uint32_t content = slot->content.load(std::memory_order_relaxed);
  if (content == RingSlot::source_follows || rendezvous_reader_.has_offered())
    return read_source(*slot, payload, keys);

  const std::optional<Bytes> bytes = reader_.open_bulk(content);
  if (!bytes || bytes->size() > payload.left) {
    set_failed(ring_is_damaged);
    return Step::blocked;
  }
  const bool allowed = rendezvous_reader_.scatter(payload, keys, *bytes);
  reader_.consume();
  return allowed ? Step::moved : Step::denied;
}

Transport::Step ShmTransport::read_source(const RingSlot& slot, Payload& payload, KeyCache& keys) noexcept {
  using Outcome = RendezvousReader::Step;
  const Outcome outcome = rendezvous_reader_.read(slot, payload, keys);
  if (outcome == Outcome::moved) return Step::moved;
  if (outcome == Outcome::denied) return Step::denied;
  if (outcome != Outcome::blocked) {
    set_failed(outcome == Outcome::faulted ? memory_is_gone : ring_is_damaged);
  } else if (peer_has_closed_) {
    set_closed();
  }
  return Step::blocked;
}

void ShmTransport::prefetch() const noexcept {
  reader_.prefetch_for_visit();
  writer_.prefetch_for_visit();
  __builtin_prefetch(&channel_->state());
}

bool ShmTransport::arm(bool wants_room) noexcept {
  const bool missed_input =
      reader_.set_polled(false) && reader_.peek() != nullptr && !rendezvous_reader_.awaits_writer();
  if (!wants_room) return missed_input;
  writer_.request_room();
  return missed_input || writer_.is_damaged() ||
         (rendezvous_writer_.is_pending() ? rendezvous_writer_.is_due() : writer_.has_room_now());
}

}  // namespace dapl::soft
