#include "dapl/soft/shm/ring_writer.hpp"

#include <algorithm>
#include <cstring>

#include "common/util/copy_few.hpp"

namespace dapl::soft {
namespace {

/// How many of the body's slots ahead the writer prefetches.
constexpr std::uint32_t slots_ahead = 4;

/// A connection that goes round the head's slots faster than this is busy.
constexpr std::chrono::microseconds busy_round{100};
/// One that takes fewer slots than this between two trims is not.
constexpr std::uint32_t quiet_slots = 64;

/// By field, so that the header goes from registers to the slot.
void store_header(const FrameHeader& header, RingSlot& slot) {
  auto& stored = *reinterpret_cast<FrameHeader*>(slot.bytes.data());
  stored.kind = header.kind;
  stored.flags = header.flags;
  stored.status = header.status;
  stored.length = header.length;
  stored.receives = header.receives;
  stored.executed = header.executed;
  if (header.size() == FrameHeader::short_size) return;
  stored.address = header.address;
  stored.key = header.key;
  stored.immediate = header.immediate;
  if (header.size() == FrameHeader::long_size) return;
  stored.operand = header.operand;
  stored.expected = header.expected;
}

}  // namespace

RingWriter::RingWriter(const ShmChannel& channel)
    : channel_(channel),
      head_(channel.outgoing().head),
      body_(channel.outgoing().body),
      slots_(SlotCursor::of(head_)),
      slot_limit_(slots_.mask),
      other_slots_(SlotCursor::of(head_, body_)) {}

// One slot is kept free for change_slots.
bool RingWriter::fetch_readers_position() noexcept {
  const std::uint32_t slots_read = slots_.slots_read->load();
  const std::uint32_t bulk_read = head_.bulk_read.load();
  if (slots_.count - slots_read > slots_.mask || !reached(bulk_written_, bulk_read) ||
      bulk_read % cache_line != 0)
    is_damaged_ = true;
  if (is_damaged_) {
    slot_limit_ = slots_.count;
    return false;
  }
  slot_limit_ = slots_read + slots_.mask;
  // After a restart, the reader's position is behind until it has read on.
  if (bulk_written_ - bulk_read < bulk_written_ - bulk_known_read_) bulk_known_read_ = bulk_read;
  return true;
}

[[gnu::noinline]] bool RingWriter::make_room() noexcept {
  if (!fetch_readers_position()) return false;
  if (is_in_head()) {
    const Clock::time_point now = Clock::now();
    if (now - std::exchange(head_last_full_, now) < busy_round || slots_.count == slot_limit_) change_slots();
  }
  return slots_.count != slot_limit_;
}

void RingWriter::change_slots() noexcept {
  publish(slots_.next(), RingSlot::change_slots);
  std::swap(slots_, other_slots_);
  has_touched_body_slots_ = true;
  fetch_readers_position();
}

// The slot's line is written in one go, since the reader keeps pulling it away.
bool RingWriter::write_inline(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept {
  RingSlot& slot = slots_.next();
  const std::uint32_t size = payload.left;
  store_header(header, slot);
  if (!payload.gather(keys, &slot.bytes[header.size()], size, copy_few)) return false;
  publish(slot, size);
  return true;
}

// A quiet connection's messages thus keep to a few pages, however many connections take turns.
bool RingWriter::would_restart_bulk(std::uint32_t size) const {
  constexpr std::uint64_t messages_between_restarts = 3;
  const std::uint64_t offset = bulk_written_ % RingBody::bulk_size;
  return is_in_head() && offset + size > bulk_touched_ && offset >= messages_between_restarts * size &&
         offset + size > 4096;
}

bool RingWriter::try_restart_bulk() noexcept {
  if (!fetch_readers_position() || bulk_known_read_ != bulk_written_) return false;
  bulk_known_read_ = bulk_written_ += RingBody::bulk_size - bulk_written_ % RingBody::bulk_size;
  return true;
}

bool RingWriter::write_bulk(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept {
  const std::int32_t content = fill_bulk(payload, keys, true);
  if (content < 0) return false;
  store_header(header, slots_.next());
  const std::uint32_t size = publish_bulk(content, payload);
  if (payload.left == 0)
    prefetch_bulk(last_bulk_size_ = size);  // The next message is likely to be like this one.
  return true;
}

std::int32_t RingWriter::write_bulk(Payload& payload, KeyCache& keys) noexcept {
  const std::int32_t content = fill_bulk(payload, keys, false);
  return content > 0 ? static_cast<std::int32_t>(publish_bulk(content, payload)) : content;
}

std::uint32_t RingWriter::publish_bulk(std::int32_t content, Payload& payload) noexcept {
  const std::uint32_t size = RingSlot::bulk_size_in(static_cast<std::uint32_t>(content));
  publish(slots_.next(), static_cast<std::uint32_t>(content));
  payload.skip(size);
  return size;
}

[[gnu::noinline]] std::int32_t RingWriter::fill_bulk(Payload payload, KeyCache& keys,
                                                     bool is_first) noexcept {
  prefetch_for_write(&slots_.next());  // Or its store would ask for the line only after the copy.
  const std::uint32_t written_before = bulk_written_;
  const bool restarts = is_first && would_restart_bulk(payload.left) && try_restart_bulk();
  const std::uint32_t offset = bulk_written_ % RingBody::bulk_size;
  const std::uint32_t wanted = std::min({payload.left, BulkCopier::chunk_size, RingBody::bulk_size - offset});
  if (known_bulk_room() < wanted) fetch_readers_position();
  const std::uint32_t size = payload.fragment_size(std::min(wanted, known_bulk_room()));
  if (is_damaged_ || size == 0) return 0;

  // The lines of a frame with one fragment have been prefetched.
  const bool is_whole = is_first && size == payload.left;
  const auto copy_chunk = [&](std::byte* place, const std::byte* source, std::size_t part) {
    const std::uint32_t next = (offset + whole_lines(size)) % RingBody::bulk_size;
    const std::uint32_t next_size = std::min({size, known_bulk_room() - size, RingBody::bulk_size - next});
    copier_.copy(place, source, part, std::span(body_.bulk).subspan(next, part == size ? next_size : 0));
  };
  const bool allowed = is_whole ? payload.gather(keys, &body_.bulk[offset], size, copy_bytes)
                                : payload.gather(keys, &body_.bulk[offset], size, copy_chunk);
  if (!allowed) {
    if (restarts) bulk_known_read_ = bulk_written_ = written_before;
    return -1;
  }
  bulk_written_ += whole_lines(size);
  bulk_touched_ = std::max(bulk_touched_, offset + size);
  return static_cast<std::int32_t>(size << RingSlot::bulk_shift | (restarts ? RingSlot::bulk_restarts : 0));
}

void RingWriter::write_source(const RendezvousSource& source) noexcept {
  RingSlot& slot = slots_.next();
  std::memcpy(slot.bytes.data(), &source, sizeof source);
  publish(slot, RingSlot::source_follows);
}

void RingWriter::publish(RingSlot& slot, std::uint32_t content) noexcept {
  const std::uint32_t number = slots_.next_number();
  ++slots_.count;
  slot.content.store(content, std::memory_order_relaxed);
  channel_.medium().before_sending();
  slot.number.store(number, std::memory_order_release);
  is_flushed_ = false;
  // No fence comes before this, since that would wait until the slot's line has been taken from the reader.
  if (head_.reader_polls.load(std::memory_order_relaxed) == 0) [[unlikely]] {
    return notify_reader();
  }
  prefetch_for_write(&slots_.next(slots_ahead));
}

[[gnu::noinline]] void RingWriter::notify_reader() noexcept {
  is_flushed_ = true;
  channel_.notify_peer();
}

// One side publishes and then loads the flag; the other stores the flag and then checks the ring. Each has a
// full barrier in between, so at least one of them sees the other's store.
void RingWriter::flush() noexcept {
  if (std::exchange(is_flushed_, true)) return;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (head_.reader_polls.load(std::memory_order_relaxed) == 0) notify_reader();
}

// The peer polls the slot, and its processor has read ahead in the bulk ring. The lines come back while the
// program makes its answer.
void RingWriter::prefetch() noexcept {
  prefetch_for_write(&slots_.next());
  if (last_bulk_size_ != 0) prefetch_bulk(std::exchange(last_bulk_size_, 0));
}

[[gnu::noinline]] void RingWriter::prefetch_bulk(std::uint32_t size) noexcept {
  const bool restarts = would_restart_bulk(size);
  if (restarts) __builtin_prefetch(&head_.bulk_read);
  const std::uint32_t start = restarts ? 0 : bulk_written_;
  for (std::uint32_t offset = 0; offset < std::min(size, known_bulk_room()); offset += cache_line)
    prefetch_for_write(&body_.bulk[(start + offset) % RingBody::bulk_size]);
}

// Pages are discarded only when the reader is done with them, and its cursor is elsewhere.
bool RingWriter::trim() noexcept {
  const std::uint32_t written = slots_.count + other_slots_.count;
  const std::uint32_t new_slots = written - std::exchange(slots_at_trim_, written);
  const bool bulk_was_idle = std::exchange(bulk_at_trim_, bulk_written_) == bulk_written_;
  if (!fetch_readers_position()) return false;
  // A reader that has not got through the last period's fragments is stopped, and not worth a timer.
  if (*slots_.slots_read != slots_.count || *other_slots_.slots_read != other_slots_.count)
    return new_slots > 0;

  if (bulk_was_idle && std::exchange(bulk_touched_, 0) > 0) channel_.discard(body_.bulk);
  if (!is_in_head()) {
    if (new_slots >= quiet_slots) return true;
    change_slots();
    flush();
  } else if (std::exchange(has_touched_body_slots_, false)) {
    channel_.discard(std::as_bytes(std::span(body_.slots)));
  }
  return holds_memory();
}

}  // namespace dapl::soft
