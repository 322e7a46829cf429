#pragma once

#include <sys/uio.h>

#include <array>
#include <optional>
#include <span>

#include "dapl/soft/mr/regions.hpp"
#include "dapl/soft/protocol/copy.hpp"

namespace dapl::soft {

/// What is left to move of the memory that a frame's payload comes from or goes to. A segment's key is
/// checked each time that bytes move, and a call returns false if it does not allow that.
struct Payload {
  /// For the device's own memory.
  static constexpr unsigned no_key = 0;
  using Parts = std::array<iovec, max_segments>;

  const Sge* segment = nullptr;  // Null if the bytes are to be dropped.
  std::uint32_t offset = 0;      // Within that segment.
  std::uint32_t left = 0;
  unsigned right = no_key;

  static Payload of(Wqe& wqe, unsigned right) { return {wqe.first_segment(), 0, wqe.length, right}; }
  static Payload dropped(std::uint32_t length) { return {.left = length}; }
  [[nodiscard]] bool is_dropped() const { return segment == nullptr; }

  [[nodiscard]] bool is_within(Wqe& wqe) const {
    return std::ranges::any_of(wqe.segments(), [this](const Sge& sge) { return &sge == segment; });
  }

  /// How many of `available` bytes to move at once, so that the tail is not split.
  [[nodiscard]] std::uint32_t fragment_size(std::size_t available) const {
    if (available >= left) return left;
    return std::min(static_cast<std::uint32_t>(available), left - std::min(left, tail_size));
  }

  bool gather(KeyCache& keys, std::byte* place, std::uint32_t size, const auto& copy) noexcept {
    return walk(size, [&](const Sge& sge, const std::byte* source, std::size_t part) {
      if (right != no_key && !keys.admits(sge, right)) [[unlikely]] {
        return false;
      }
      copy(place, source, part);
      place += part;
      return true;
    });
  }

  bool scatter(KeyCache& keys, std::span<const std::byte> bytes) noexcept {
    const auto size = static_cast<std::uint32_t>(bytes.size());
    if (is_dropped()) {
      left -= size;
      return true;
    }
    const std::byte* source = bytes.data();
    return walk(size, [&](const Sge& sge, std::byte* place, std::size_t part) {
      if (!keys.admits(sge, right)) [[unlikely]] {
        return false;
      }
      store_bytes(place, source, part);
      source += part;
      return true;
    });
  }

  /// Describes the next `size` bytes for the kernel, and returns how many parts that took.
  [[nodiscard]] std::optional<std::size_t> locate(KeyCache& keys, std::uint32_t size,
                                                  std::span<iovec, max_segments> parts) const noexcept {
    std::size_t count = 0;
    const bool allowed = Payload(*this).walk(size, [&](const Sge& sge, std::byte* start, std::size_t part) {
      parts[count++] = {start, part};
      return right == no_key || keys.admits_and_keeps(sge, right);
    });
    return allowed ? std::optional(count) : std::nullopt;
  }

  void skip(std::uint32_t size) noexcept {
    walk(size, [](const Sge& /*sge*/, std::byte* /*start*/, std::size_t /*part*/) { return true; });
  }

  /// Moves on by `size` bytes, and calls `visit` for each contiguous part until that returns false.
  bool walk(std::uint32_t size, const auto& visit) noexcept {
    left -= size;
    if (size == 0) return true;
    for (;; ++segment, offset = 0) {
      const Sge sge = *segment;
      const std::uint32_t part = std::min(size, sge.segment_length - offset);
      if (!visit(sge, bytes_at(sge.virtual_address) + offset, part)) return false;
      offset += part;
      size -= part;
      if (size == 0) [[likely]] {
        break;
      }
    }
    if (left > 0 && offset == segment->segment_length) {
      ++segment;
      offset = 0;
    }
    return true;
  }
};

/// The bytes that a progress call may still move.
class Budget {
 public:
  [[nodiscard]] bool spent() const { return left_ <= 0; }
  void spend(std::size_t bytes) { left_ -= static_cast<std::int64_t>(bytes); }

 private:
  std::int64_t left_ = progress_budget;
};

}  // namespace dapl::soft
