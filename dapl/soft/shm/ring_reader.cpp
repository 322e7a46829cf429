#include "dapl/soft/shm/ring_reader.hpp"

#include <utility>

namespace dapl::soft {
namespace {

// A writer waits only for a full body, which its reader cannot empty without passing a multiple of these. So
// the reader needs a fence only there.
constexpr std::uint32_t slots_between_fences = RingBody::slot_count / 4;
constexpr std::uint32_t bulk_between_fences = RingBody::bulk_size / 8;

}  // namespace

RingReader::RingReader(const ShmChannel& channel)
    : channel_(channel),
      head_(channel.incoming().head),
      body_(channel.incoming().body),
      slots_(SlotCursor::of(head_)),
      other_slots_(SlotCursor::of(head_, body_)) {}

std::optional<std::span<const std::byte>> RingReader::open_bulk(std::uint32_t content) noexcept {
  if ((content & RingSlot::bulk_restarts) != 0)
    bulk_read_ += RingBody::bulk_size - bulk_read_ % RingBody::bulk_size;
  const std::uint32_t offset = bulk_read_ % RingBody::bulk_size;
  const std::uint32_t size = RingSlot::bulk_size_in(content);
  if (size == 0 || size > RingBody::bulk_size - offset) return std::nullopt;
  open_bulk_ = size;
  return std::span(body_.bulk).subspan(offset, size);
}

void RingReader::consume() noexcept {
  const std::uint32_t count = ++slots_.count;
  const bool must_report = open_bulk_ != 0 || count % slots_between_fences == 0;
  slots_.slots_read->store(count, std::memory_order_release);
  if (must_report) report_room();
}

void RingReader::change_slots() noexcept {
  consume();
  std::swap(slots_, other_slots_);
}

[[gnu::noinline]] void RingReader::report_room() noexcept {
  const std::uint32_t before = bulk_read_;
  bulk_read_ += whole_lines(std::exchange(open_bulk_, 0));
  head_.bulk_read.store(bulk_read_, std::memory_order_release);
  if (slots_.count % slots_between_fences == 0 ||
      before / bulk_between_fences != bulk_read_ / bulk_between_fences)
    wake_writer();
}

[[gnu::noinline]] void RingReader::wake_writer() noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  try_wake_writer();
}

void RingReader::try_wake_writer() noexcept {
  if (head_.writer_wants_room.load(std::memory_order_relaxed) != 0 &&
      head_.writer_wants_room.exchange(0) != 0)
    channel_.notify_peer();
}

[[gnu::noinline]] void RingReader::prefetch(std::uint32_t slots) const noexcept {
  for (std::uint32_t ahead = 0; ahead < slots; ++ahead) __builtin_prefetch(&slots_.next(ahead));
}

bool RingReader::set_polled(bool polled) noexcept {
  if (std::exchange(is_polled_, polled) == polled) return false;
  polled ? head_.reader_polls.store(1, std::memory_order_relaxed) : head_.reader_polls.store(0);
  return true;
}

}  // namespace dapl::soft
