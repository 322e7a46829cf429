#pragma once

#include <cstddef>
#include <cstring>

namespace dapl {

/// From `piece` to twice as many bytes.
template <std::size_t piece>
void copy_both_ends(std::byte* place, const std::byte* source, std::size_t size) {
  std::memcpy(place, source, piece);
  std::memcpy(place + size - piece, source + size - piece, piece);
}

constexpr std::size_t few_bytes = 64;

/// From 1 to few_bytes bytes, without a call.
inline constexpr auto copy_few = [](std::byte* place, const std::byte* source, std::size_t size) {
  if (size < 8) {
    if (size >= 4) return copy_both_ends<4>(place, source, size);
    return size >= 2 ? copy_both_ends<2>(place, source, size) : copy_both_ends<1>(place, source, size);
  }
  if (size <= 16) [[likely]] {
    return copy_both_ends<8>(place, source, size);
  }
  size <= 32 ? copy_both_ends<16>(place, source, size) : copy_both_ends<32>(place, source, size);
};

}  // namespace dapl
