#include "dapl/soft/protocol/payload.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "common/sys/tsan_ordering.hpp"
#include "dapl/soft/protocol/copy.hpp"

namespace dapl::soft {
namespace {

/// Stores one Word if `size` has that bit, after everything that was stored before.
template <typename Word>
void store_word(std::byte*& place, const std::byte*& source, std::size_t size) {
  if ((size & sizeof(Word)) == 0) return;
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Word word;
  };
  Word word = 0;
  std::memcpy(&word, source, sizeof word);
  std::atomic_thread_fence(std::memory_order_release);
  reinterpret_cast<volatile Unaligned*>(place)->word = word;
  place += sizeof word;
  source += sizeof word;
}

/// Up to tail_size bytes. Unlike memcpy, stores no byte twice; the widest store comes last, where a flag
/// is.
void store_once(std::byte* place, const std::byte* source, std::size_t size) {
  if (ordering::store_polled(place, {source, size})) return;
  store_word<std::uint8_t>(place, source, size);
  store_word<std::uint16_t>(place, source, size);
  store_word<std::uint32_t>(place, source, size);
  store_word<std::uint64_t>(place, source, size);
}

}  // namespace

void store_payload(std::byte* place, std::span<const std::byte> payload) noexcept {
  const std::size_t body_size = payload.size() - std::min(payload.size(), tail_size);
  copy_bytes(place, payload.data(), body_size);
  store_once(place + body_size, payload.data() + body_size, payload.size() - body_size);
}

void FrameWriter::begin(const FrameHeader& header, const Payload* payload) noexcept {
  header_ = header;
  payload_ = payload;
  size_ = header.size() + (payload != nullptr ? payload->length : 0);
  written_ = 0;
}

Step FrameWriter::resume(Transport& transport, KeyCache& keys, Budget& budget) noexcept {
  std::array<iovec, max_segments + 1> parts;
  std::size_t count = 0;
  const std::size_t header_size = header_.size();
  if (written_ < header_size)
    parts[count++] = {reinterpret_cast<std::byte*>(&header_) + written_, header_size - written_};
  if (payload_ != nullptr) {
    const std::size_t offset = written_ - std::min(written_, header_size);
    const std::size_t size = std::min(payload_->length - offset, progress_budget);
    const auto located = payload_->locate(keys, offset, size, std::span(parts).subspan(count));
    if (!located) return Step::denied;
    count += *located;
  }
  const std::size_t moved = transport.write(std::span(parts).first(count));
  written_ += moved;
  budget.spend(moved);
  return idle() ? Step::done : Step::pending;
}

void PayloadReader::begin(const Payload& destination, std::uint32_t length) noexcept {
  destination_ = &destination;
  size_ = length;
  body_size_ = size_ - std::min(size_, tail_size);
  read_ = 0;
}

Step PayloadReader::resume(Transport& transport, KeyCache& keys, Budget& budget) noexcept {
  while (read_ < size_) {
    std::span<std::byte> place;
    if (read_ >= body_size_) {
      place = std::span(tail_).subspan(read_ - body_size_, size_ - read_);
    } else if (budget.spent()) {
      return Step::pending;
    } else {
      iovec part{};
      if (!destination_->locate(keys, read_, body_size_ - read_, {&part, 1})) return Step::denied;
      place = {static_cast<std::byte*>(part.iov_base), part.iov_len};
    }
    const std::size_t count = transport.read(place);
    if (count == 0) return Step::pending;
    read_ += count;
    budget.spend(count);
  }
  if (!store_tail(keys)) return Step::denied;
  destination_ = nullptr;
  return Step::done;
}

void PayloadReader::begin_skipping(std::uint32_t length) noexcept {
  static constexpr Payload nowhere;
  begin(nowhere, length);
}

Step PayloadReader::skip(Transport& transport, Budget& budget) noexcept {
  std::array<std::byte, 4096> scratch;
  while (read_ < size_) {
    const std::size_t count =
        transport.read(std::span(scratch).first(std::min(scratch.size(), size_ - read_)));
    read_ += count;
    budget.spend(count);
    if (read_ < size_ && (count == 0 || budget.spent())) return Step::pending;
  }
  destination_ = nullptr;
  return Step::done;
}

bool PayloadReader::store_tail(KeyCache& keys) noexcept {
  std::array<iovec, tail_size> parts;
  const auto count = destination_->locate(keys, body_size_, size_ - body_size_, parts);
  if (!count) return false;
  const std::byte* source = tail_.data();
  for (const iovec& part : std::span(parts).first(*count)) {
    store_once(static_cast<std::byte*>(part.iov_base), source, part.iov_len);
    source += part.iov_len;
  }
  return true;
}

}  // namespace dapl::soft
