#pragma once

#include <array>
#include <optional>
#include <span>

#include "dapl/soft/mr/regions.hpp"
#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/transport.hpp"

/// Moving a frame's payload between a transport and registered memory, in as many steps as that takes.
namespace dapl::soft {

/// MPIs poll the end of a message and then clear it. So this many bytes are stored last, and only once.
constexpr std::size_t tail_size = 8;

/// Copies a whole payload, and its tail last.
void store_payload(std::byte* place, std::span<const std::byte> payload) noexcept;

/// Memory that a payload comes from or goes to.
struct Payload {
  std::span<const Sge> segments;
  std::uint32_t length = 0;
  unsigned right = KeyCache::local_read;
  bool is_copy = false;     // In the device's own memory, which has no key.
  std::uint32_t start = 0;  // Within the segments.

  /// Describes up to `size` bytes from `offset` on, and returns how many parts that took.
  /// Empty if a key does not allow it.
  std::optional<std::size_t> locate(KeyCache& keys, std::size_t offset, std::size_t size,
                                    std::span<iovec> parts) const noexcept {
    offset += start;
    std::size_t count = 0;
    for (const Sge& segment : segments) {
      if (size == 0 || count == parts.size()) break;
      if (offset >= segment.segment_length) {
        offset -= segment.segment_length;
        continue;
      }
      if (!is_copy && !keys.admits(segment, right)) return std::nullopt;
      const std::size_t part = std::min<std::size_t>(size, segment.segment_length - offset);
      parts[count++] = {bytes_at(segment.virtual_address) + offset, part};
      size -= part;
      offset = 0;
    }
    return count;
  }
};

enum class Step { done, pending, denied };

/// The bytes that a progress call may still move.
class Budget {
 public:
  [[nodiscard]] std::size_t left() const { return left_; }
  [[nodiscard]] bool spent() const { return left_ == 0; }
  void spend(std::size_t bytes) { left_ -= std::min(bytes, left_); }

 private:
  std::size_t left_ = progress_budget;
};

class FrameWriter {
 public:
  [[nodiscard]] bool idle() const { return written_ == size_; }
  [[nodiscard]] bool has_begun() const { return written_ > 0; }
  [[nodiscard]] const FrameHeader& header() const { return header_; }

  /// `payload` may be null, and otherwise must last until the frame is written or dropped.
  void begin(const FrameHeader& header, const Payload* payload) noexcept;
  void drop() noexcept { written_ = size_; }
  Step resume(Transport& transport, KeyCache& keys, Budget& budget) noexcept;

 private:
  FrameHeader header_;
  const Payload* payload_ = nullptr;
  std::size_t size_ = 0;
  std::size_t written_ = 0;
};

class PayloadReader {
 public:
  [[nodiscard]] bool idle() const { return destination_ == nullptr; }

  /// `destination` has room for `length` bytes, and must last until they have landed.
  void begin(const Payload& destination, std::uint32_t length) noexcept;
  Step resume(Transport& transport, KeyCache& keys, Budget& budget) noexcept;

  /// Likewise for a payload that goes nowhere.
  void begin_skipping(std::uint32_t length) noexcept;
  Step skip(Transport& transport, Budget& budget) noexcept;

 private:
  bool store_tail(KeyCache& keys) noexcept;

  const Payload* destination_ = nullptr;
  std::size_t body_size_ = 0;
  std::size_t size_ = 0;
  std::size_t read_ = 0;
  std::array<std::byte, tail_size> tail_{};
};

}  // namespace dapl::soft
