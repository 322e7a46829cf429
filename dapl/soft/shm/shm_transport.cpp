#include "dapl/soft/shm/shm_transport.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "common/sys/net/socket_io.hpp"
#include "common/util/copy_few.hpp"

namespace dapl::soft {
namespace {

constexpr const char* ring_is_damaged = "the peer has damaged the shared ring";

constexpr std::uint32_t whole_lines(std::uint32_t size) {
  return (size + cache_line - 1) & ~std::uint32_t{cache_line - 1};
}

/// How many slots ahead the writer prefetches.
constexpr std::uint32_t slots_ahead = 4;

// A writer waits only for a full ring, which its reader cannot empty without passing a multiple of these. So
// the reader needs a fence only there.
constexpr std::uint32_t slots_between_fences = Ring::slot_count / 4;
constexpr std::uint32_t bulk_between_fences = Ring::bulk_size / 8;

/// Takes ownership of a cache line now, so that a later store need not wait.
void prefetch_for_write(const void* line) {
#ifdef __x86_64__
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(line)));  // Compilers use it only if told to.
#else
  __builtin_prefetch(line, 1);
#endif
}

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

ShmTransport::ShmTransport(std::unique_ptr<SharedMemory> memory, Descriptor doorbell)
    : memory_(std::move(memory)),
      doorbell_(std::move(doorbell)),
      out_(memory_->outgoing()),
      in_(memory_->incoming()) {}

bool ShmTransport::has_room() noexcept {
  return slots_written_ != slot_limit_ || (fetch_readers_position() && slots_written_ != slot_limit_);
}

[[gnu::noinline]] bool ShmTransport::fetch_readers_position() noexcept {
  const std::uint32_t slots_read = out_.slots_read.load();
  const std::uint32_t bulk_read = out_.bulk_read.load();
  if (slots_written_ - slots_read > Ring::slot_count || bulk_written_ - bulk_read > Ring::bulk_size ||
      bulk_read % cache_line != 0) {
    set_failed(ring_is_damaged);
    return false;
  }
  slot_limit_ = slots_read + Ring::slot_count;
  bulk_known_read_ = bulk_read;
  return true;
}

// The slot's line is written in one go, since the reader keeps pulling it away.
bool ShmTransport::write_frame(const FrameHeader& header, Payload& payload, KeyCache& keys) noexcept {
  RingSlot& slot = next_out();
  const std::uint32_t size = payload.left;
  if (size <= RingSlot::capacity - header.size()) [[likely]] {
    store_header(header, slot);
    if (!payload.gather(keys, &slot.bytes[header.size()], size, copy_few)) return false;
    publish(slot, size);
    return true;
  }
  const std::int32_t copied = fill_bulk(payload, keys, true);
  if (copied < 0) return false;
  store_header(header, slot);
  publish(slot, static_cast<std::uint32_t>(copied) << RingSlot::bulk_shift);
  payload.skip(static_cast<std::uint32_t>(copied));
  if (payload.left == 0)
    prefetch_bulk(last_bulk_size_ = size);  // The next message is likely to be like this one.
  return true;
}

Transport::Step ShmTransport::write_payload(Payload& payload, KeyCache& keys) noexcept {
  if (!has_room()) return Step::blocked;
  const std::int32_t copied = fill_bulk(payload, keys, false);
  if (copied <= 0) return copied == 0 ? Step::blocked : Step::denied;
  publish(next_out(), static_cast<std::uint32_t>(copied) << RingSlot::bulk_shift);
  payload.skip(static_cast<std::uint32_t>(copied));
  return Step::moved;
}

[[gnu::noinline]] std::int32_t ShmTransport::fill_bulk(Payload payload, KeyCache& keys,
                                                       bool is_first) noexcept {
  prefetch_for_write(&next_out());  // Or its store would ask for the line only after the copy.
  const std::uint32_t offset = bulk_written_ % Ring::bulk_size;
  const std::uint32_t wanted = std::min({payload.left, BulkCopier::chunk_size, Ring::bulk_size - offset});
  if (known_bulk_room() < wanted) fetch_readers_position();
  const std::uint32_t size = payload.fragment_size(std::min(wanted, known_bulk_room()));
  // The lines of a frame with one fragment have been prefetched.
  const bool allowed =
      is_first && size == payload.left
          ? payload.gather(keys, &out_.bulk[offset], size, copy_bytes)
          : payload.gather(keys, &out_.bulk[offset], size, std::bind_front(&BulkCopier::copy, &copier_));
  if (!allowed) return -1;
  bulk_written_ += whole_lines(size);
  return static_cast<std::int32_t>(size);
}

void ShmTransport::publish(RingSlot& slot, std::uint32_t size) noexcept {
  const std::uint32_t number = ++slots_written_;
  slot.size.store(size, std::memory_order_relaxed);
  memory_->medium().before_sending();
  slot.number.store(number, std::memory_order_release);
  prefetch_for_write(&out_.slots[(number + slots_ahead) % Ring::slot_count]);
  // No fence comes before this, since that would wait until the slot's line has been taken from the reader.
  if (out_.reader_wants_input.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    ring_doorbell(out_.reader_wants_input);
  }
}

// One side publishes and then loads the flag; the other stores the flag and then checks the ring. Each has a
// full barrier in between, so at least one of them sees the other's store.
bool ShmTransport::flush() noexcept {
  if (slots_flushed_ == slots_written_) return true;
  slots_flushed_ = slots_written_;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (out_.reader_wants_input.load(std::memory_order_relaxed) != 0) ring_doorbell(out_.reader_wants_input);
  return true;
}

// The peer polls the slot, and its processor has read ahead in the bulk ring. The lines come back while the
// program makes its answer.
void ShmTransport::prepare_to_answer() noexcept {
  prefetch_for_write(&next_out());
  if (last_bulk_size_ != 0) prefetch_bulk(std::exchange(last_bulk_size_, 0));
}

[[gnu::noinline]] void ShmTransport::prefetch_frames(std::uint32_t count) noexcept {
  for (std::uint32_t ahead = 0; ahead < count; ++ahead)
    __builtin_prefetch(&in_.slots[(slots_read_ + ahead) % Ring::slot_count]);
}

[[gnu::noinline]] void ShmTransport::prefetch_bulk(std::uint32_t size) noexcept {
  for (std::uint32_t offset = 0; offset < std::min(size, known_bulk_room()); offset += cache_line)
    prefetch_for_write(&out_.bulk[(bulk_written_ + offset) % Ring::bulk_size]);
}

bool ShmTransport::has_input() noexcept {
  if (const Awaited input = awaited_input(); input.word.load() == input.value) {
    memory_->medium().after_receiving();
    return true;
  }
  if (peer_gone_) set_closed();
  return false;
}

std::optional<Transport::Bytes> ShmTransport::peek_frame(FrameHeader& header) noexcept {
  constexpr std::size_t short_size = FrameHeader::short_size;
  const RingSlot& slot = next_in();
  if (!has_input()) return std::nullopt;
  auto* copy = reinterpret_cast<std::byte*>(&header);
  std::memcpy(copy, slot.bytes.data(), short_size);
  const std::size_t header_size = header.size();
  if (header_size > short_size)
    std::memcpy(copy + short_size, &slot.bytes[short_size], sizeof header - short_size);
  const std::uint32_t size = slot.size.load(std::memory_order_relaxed);
  if (size > RingSlot::capacity - header_size) return open_bulk(size);
  return Bytes(slot.bytes.data() + header_size, size);
}

[[gnu::noinline]] std::optional<Transport::Bytes> ShmTransport::open_bulk(std::uint32_t size) noexcept {
  const std::uint32_t offset = bulk_read_ % Ring::bulk_size;
  open_bulk_ = size >> RingSlot::bulk_shift;
  if (open_bulk_ != 0 && open_bulk_ <= Ring::bulk_size - offset)
    return Bytes(in_.bulk).subspan(offset, open_bulk_);
  set_failed(ring_is_damaged);
  return std::nullopt;
}

void ShmTransport::consume(Bytes /*bytes*/) noexcept {
  const std::uint32_t count = ++slots_read_;
  const bool must_report = open_bulk_ != 0 || count % slots_between_fences == 0;
  in_.slots_read.store(count, std::memory_order_release);
  if (must_report) report_room();
}

[[gnu::noinline]] void ShmTransport::report_room() noexcept {
  const std::uint32_t before = bulk_read_;
  bulk_read_ += whole_lines(std::exchange(open_bulk_, 0));
  in_.bulk_read.store(bulk_read_, std::memory_order_release);
  if (slots_read_ % slots_between_fences != 0 &&
      before / bulk_between_fences == bulk_read_ / bulk_between_fences)
    return;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (in_.writer_wants_room.load(std::memory_order_relaxed) != 0) ring_doorbell(in_.writer_wants_room);
}

Transport::Step ShmTransport::read_payload(Payload& payload, KeyCache& keys) noexcept {
  const std::optional<Bytes> bytes =
      has_input() ? open_bulk(next_in().size.load(std::memory_order_relaxed)) : std::nullopt;
  if (!bytes) return Step::blocked;
  if (bytes->size() > payload.left) {
    set_failed(ring_is_damaged);
    return Step::blocked;
  }
  const bool allowed = payload.scatter(keys, *bytes);
  consume(*bytes);
  return allowed ? Step::moved : Step::denied;
}

[[gnu::noinline]] void ShmTransport::ring_doorbell(std::atomic<std::uint32_t>& wanted) noexcept {
  if (wanted.exchange(0) != 0) socket_io::ring_doorbell(doorbell_.get());
}

std::uint32_t ShmTransport::arm(bool wants_room) noexcept {
  // A flag that is still set is left alone, since a store would take its line away from the peer.
  if (in_.reader_polls.load(std::memory_order_relaxed) != 0)
    in_.reader_polls.store(0, std::memory_order_relaxed);
  if (in_.reader_wants_input.load() == 0) in_.reader_wants_input.store(1);
  if (wants_room) out_.writer_wants_room.store(1);

  const bool missed =
      has_input() || (wants_room && (!fetch_readers_position() || (has_room() && known_bulk_room() > 0)));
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
