#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>

#include "dapl/device/device.hpp"

namespace dapl::soft {

/// A ring of WQEs, indexed by a free-running counter. Each is an Entry and room for its SGEs.
template <typename Entry>
class WqeRing {
 public:
  WqeRing(std::uint32_t depth, std::size_t segments_each)
      : mask_(std::bit_ceil(depth) - 1),
        segments_each_(segments_each),
        entries_(std::make_unique_for_overwrite<Entry[]>(mask_ + 1)),
        segments_(std::make_unique_for_overwrite<Sge[]>((mask_ + std::size_t{1}) * segments_each)) {}

  Entry& operator[](std::uint32_t number) const { return entries_[number & mask_]; }

  [[nodiscard]] std::span<Sge> room_of(std::uint32_t number) const {
    return {segments_.get() + (number & mask_) * segments_each_, segments_each_};
  }

  /// Copies the caller's segments, which are gone after the call that posts them.
  [[nodiscard]] std::span<const Sge> keep(std::uint32_t number, std::span<const Sge> segments) const {
    const std::span<Sge> kept = room_of(number).first(segments.size());
    if (segments.size() == 1) [[likely]] {
      kept.front() = segments.front();
    } else {
      std::ranges::copy(segments, kept.begin());
    }
    return kept;
  }

 private:
  std::uint32_t mask_;
  std::size_t segments_each_;
  std::unique_ptr<Entry[]> entries_;
  std::unique_ptr<Sge[]> segments_;
};

}  // namespace dapl::soft
