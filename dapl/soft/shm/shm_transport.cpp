#include "dapl/soft/shm/shm_transport.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "common/sys/net/socket_io.hpp"
#include "dapl/soft/protocol/copy.hpp"

namespace dapl::soft {
namespace {

constexpr std::uint32_t chunk_size = BulkCopier::chunk_size;

constexpr std::uint32_t whole_lines(std::uint32_t size) {
  return (size + cache_line - 1) & ~std::uint32_t{cache_line - 1};
}

constexpr std::size_t payload_in_slot = RingSlot::capacity - FrameHeader::short_size;

/// Up to a slot's worth, without a call.
void copy_few(std::byte* place, std::span<const std::byte> bytes) {
  constexpr std::size_t word = 8;
  if (bytes.size() < word) {
    for (const std::byte byte : bytes) *static_cast<volatile std::byte*>(place++) = byte;
    return;
  }
  for (std::size_t done = 0; done < payload_in_slot; done += word) {
    const std::size_t offset = std::min(done, bytes.size() - word);
    std::memcpy(place + offset, &bytes[offset], word);
    if (offset + word == bytes.size()) return;
  }
}

/// How many slots ahead the writer prefetches.
constexpr std::uint32_t slots_ahead = 4;

/// Takes ownership of a cache line now, so that a later store need not wait.
void prefetch_for_write(const void* line) {
#ifdef __x86_64__
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(line)));  // Compilers use it only if told to.
#else
  __builtin_prefetch(line, 1);
#endif
}

/// Reads through a list of parts, in order.
class PartReader {
 public:
  explicit PartReader(std::span<const iovec> parts) : part_(parts.data()) {}

  [[nodiscard]] std::size_t left_in_part() const { return part_->iov_len - offset_; }

  void copy_to(std::byte* place, std::size_t count, const auto& copy) {
    while (count > 0) {
      const std::size_t size = std::min(count, left_in_part());
      copy(place, static_cast<const std::byte*>(part_->iov_base) + offset_, size);
      place += size;
      count -= size;
      offset_ += size;
      if (offset_ == part_->iov_len) {
        ++part_;
        offset_ = 0;
      }
    }
  }

 private:
  const iovec* part_;
  std::size_t offset_ = 0;
};

}  // namespace

ShmTransport::ShmTransport(std::unique_ptr<SharedMemory> memory, Descriptor doorbell)
    : Transport({.coalesces = false, .safe_bytes = SIZE_MAX}),
      memory_(std::move(memory)),
      doorbell_(std::move(doorbell)),
      out_(memory_->outgoing()),
      in_(memory_->incoming()) {}

ShmTransport::Room ShmTransport::room_for(std::uint32_t wanted) noexcept {
  wanted = std::min(wanted, Ring::bulk_size - bulk_written_ % Ring::bulk_size);
  if (slots_written_ - slots_known_read_ == Ring::slot_count ||
      Ring::bulk_size - (bulk_written_ - bulk_known_read_) < wanted) {
    const std::uint32_t slots_read = out_.slots_read.load();
    const std::uint32_t bulk_read = out_.bulk_read.load();
    if (slots_written_ - slots_read > Ring::slot_count || bulk_written_ - bulk_read > Ring::bulk_size ||
        bulk_read % cache_line != 0) {
      set_failed("the peer has damaged the shared ring");
      return {.slot = false, .bulk = 0};
    }
    slots_known_read_ = slots_read;
    bulk_known_read_ = bulk_read;
  }
  return {.slot = slots_written_ - slots_known_read_ < Ring::slot_count,
          .bulk = std::min(wanted, Ring::bulk_size - (bulk_written_ - bulk_known_read_))};
}

std::size_t ShmTransport::write(std::span<const iovec> parts) noexcept {
  const std::size_t size = total_size(parts);
  PartReader source(parts);
  std::size_t left = size;
  while (left > 0) {
    // A header goes into the slot by itself, so that its payload starts on a cache line.
    std::size_t own = left;
    if (left > RingSlot::capacity)
      own = source.left_in_part() <= RingSlot::capacity ? source.left_in_part() : 0;
    const Room room = room_for(static_cast<std::uint32_t>(std::min<std::size_t>(left - own, chunk_size)));
    if (!room.slot || own + room.bulk == 0) break;

    // The slot's line is written in one go, since the reader keeps pulling it away.
    std::array<std::byte, RingSlot::capacity> staged{};
    source.copy_to(staged.data(), own, copy_bytes);
    source.copy_to(&out_.bulk[bulk_written_ % Ring::bulk_size], room.bulk,
                   std::bind_front(&BulkCopier::copy, &copier_));
    out_.slots[slots_written_ % Ring::slot_count].bytes = staged;
    publish_slot(own, room.bulk);
    left -= own + room.bulk;
  }
  return size - left;
}

bool ShmTransport::has_room_for_frame(std::uint32_t payload_size) noexcept {
  if (payload_size > chunk_size) return false;
  const std::uint32_t bulk = payload_size > payload_in_slot ? payload_size : 0;
  const Room room = room_for(bulk);
  return room.slot && room.bulk == bulk;
}

void ShmTransport::put_frame(ShortHeader header, std::span<const std::byte> payload) noexcept {
  constexpr std::size_t header_size = FrameHeader::short_size;
  std::byte* own = out_.slots[slots_written_ % Ring::slot_count].bytes.data();
  const bool fits = payload.size() <= payload_in_slot;
  const auto bulk = static_cast<std::uint32_t>(fits ? 0 : payload.size());
  if (fits) {
    copy_few(own + header_size, payload);
  } else {
    copy_bytes(&out_.bulk[bulk_written_ % Ring::bulk_size], payload.data(), bulk);
  }
  new (own) ShortHeader(header);
  publish_slot(header_size + payload.size() - bulk, bulk);
  prefetch_next_lines(bulk);
}

void ShmTransport::prefetch_next_slot() noexcept {
  prefetch_for_write(&out_.slots[slots_written_ % Ring::slot_count]);
}

// The next message is likely to be like this one.
void ShmTransport::prefetch_next_lines(std::uint32_t bulk) noexcept {
  const std::uint32_t free = Ring::bulk_size - (bulk_written_ - bulk_known_read_);
  for (std::uint32_t offset = 0; offset < std::min(bulk, free); offset += cache_line)
    prefetch_for_write(&out_.bulk[(bulk_written_ + offset) % Ring::bulk_size]);
}

void ShmTransport::publish_slot(std::size_t own, std::uint32_t bulk) noexcept {
  RingSlot& slot = out_.slots[slots_written_ % Ring::slot_count];
  slot.sizes.store(static_cast<std::uint32_t>(own) | bulk << RingSlot::bulk_shift, std::memory_order_relaxed);
  memory_->medium().before_sending();
  // Not an atomic exchange: that would first wait for the other stores, and the reader would take the line.
  slot.number.store(++slots_written_, std::memory_order_release);
  prefetch_for_write(&out_.slots[(slots_written_ + slots_ahead) % Ring::slot_count]);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  ring_doorbell_if(out_.reader_wants_input);
  bulk_written_ += whole_lines(bulk);
}

std::optional<std::span<const std::byte>> ShmTransport::peek_frame(ShortHeader& header) noexcept {
  constexpr std::uint32_t header_size = FrameHeader::short_size;
  if (!unread_.empty() || !unread_next_.empty() || !has_input()) return std::nullopt;
  memory_->medium().after_receiving();
  const RingSlot& slot = in_.slots[slots_read_ % Ring::slot_count];
  const std::uint32_t sizes = slot.sizes.load(std::memory_order_relaxed);
  std::memcpy(static_cast<void*>(&header), slot.bytes.data(), header_size);
  const std::uint32_t length = header.length;
  open_bulk_ = sizes >> RingSlot::bulk_shift;
  if (length <= payload_in_slot && sizes == header_size + length)
    return std::span(slot.bytes).subspan(header_size, length);
  const std::uint32_t offset = bulk_read_ % Ring::bulk_size;
  if (open_bulk_ != length || sizes != (header_size | length << RingSlot::bulk_shift) ||
      length > Ring::bulk_size - offset)
    return std::nullopt;
  return std::span(in_.bulk).subspan(offset, length);
}

bool ShmTransport::prefetch_batch(std::uint32_t count) const noexcept {
  const std::uint32_t last = slots_read_ + count - 1;
  if (in_.slots[last % Ring::slot_count].number.load(std::memory_order_relaxed) != last + 1) return false;
  for (std::uint32_t slot = slots_read_; slot != last; ++slot)
    __builtin_prefetch(&in_.slots[slot % Ring::slot_count]);
  return true;
}

bool ShmTransport::open_slot() noexcept {
  if (!has_input()) {
    if (peer_gone_) set_closed();
    return false;
  }
  memory_->medium().after_receiving();
  const RingSlot& slot = in_.slots[slots_read_ % Ring::slot_count];
  const std::uint32_t sizes = slot.sizes.load(std::memory_order_relaxed);
  const std::uint32_t own = sizes & ((1U << RingSlot::bulk_shift) - 1);
  const std::uint32_t offset = bulk_read_ % Ring::bulk_size;
  open_bulk_ = sizes >> RingSlot::bulk_shift;
  if (sizes == 0 || own > RingSlot::capacity || open_bulk_ > Ring::bulk_size - offset) {
    set_failed("the peer has damaged the shared ring");
    return false;
  }
  unread_ = std::span(slot.bytes).first(own);
  unread_next_ = std::span(in_.bulk).subspan(offset, open_bulk_);
  return true;
}

void ShmTransport::close_slot() noexcept {
  if (open_bulk_ != 0) {
    bulk_read_ += whole_lines(open_bulk_);
    in_.bulk_read.store(bulk_read_, std::memory_order_release);
  }
  in_.slots_read.store(++slots_read_, std::memory_order_release);
  made_room_ = true;  // flush rings the writer's doorbell, which saves a fence for each message.
  if (open_bulk_ != 0) ring_doorbell_if(in_.writer_wants_room);
}

std::size_t ShmTransport::read(std::span<std::byte> bytes) noexcept {
  if (unread_.empty() && unread_next_.empty() && !open_slot()) return 0;
  if (unread_.empty()) unread_ = std::exchange(unread_next_, {});
  const std::size_t count = std::min(bytes.size(), unread_.size());
  copy_bytes(bytes.data(), unread_.data(), count);
  unread_ = unread_.subspan(count);
  if (unread_.empty() && unread_next_.empty()) close_slot();
  return count;
}

bool ShmTransport::flush() noexcept {
  if (std::exchange(made_room_, false)) {
    in_.slots_read.store(slots_read_);
    ring_doorbell_if(in_.writer_wants_room);
  }
  return true;
}

// One side publishes and then loads the flag; the other stores the flag and then checks the ring.
// All four are sequentially consistent, so at least one of them sees the other's store.
void ShmTransport::ring_doorbell_if(std::atomic<std::uint32_t>& wanted) noexcept {
  if (wanted.load() != 0 && wanted.exchange(0) != 0) socket_io::ring_doorbell(doorbell_.get());
}

std::uint32_t ShmTransport::arm(bool wants_room) noexcept {
  // A flag that is still set is left alone, since a store would take its line away from the peer.
  if (in_.reader_polls.load(std::memory_order_relaxed) != 0)
    in_.reader_polls.store(0, std::memory_order_relaxed);
  if (in_.reader_wants_input.load() == 0) in_.reader_wants_input.store(1);
  if (wants_room) out_.writer_wants_room.store(1);

  bool missed = has_input();
  if (wants_room && !missed) {
    const Room room = room_for(cache_line);
    missed = (room.slot && room.bulk > 0) || state() != State::open;
  }
  return missed ? EPOLLIN | EPOLLOUT : EPOLLIN;  // The doorbell is always writable, so that fires at once.
}

std::uint32_t ShmTransport::disarm() noexcept {
  if (in_.reader_polls.load(std::memory_order_relaxed) == 0) {
    in_.reader_polls.store(1, std::memory_order_relaxed);
    in_.reader_wants_input.store(0, std::memory_order_relaxed);
  }
  return EPOLLIN;  // A poller never looks at the doorbell, so it would not see the peer go.
}

void ShmTransport::acknowledge_wake() noexcept {
  if (!socket_io::drain_doorbell(doorbell_.get())) peer_gone_ = true;
}

}  // namespace dapl::soft
