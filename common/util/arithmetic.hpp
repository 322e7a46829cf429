#pragma once

#include <cstddef>
#include <cstdint>

/// Arithmetic on addresses and on counts that wrap.
namespace dapl {

/// DAT gives addresses as integers.
inline std::byte* bytes_at(std::uint64_t address) {
  return reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address));
}

/// Whether a range lies within a region, whatever would overflow.
constexpr bool contains(std::uint64_t region_begin, std::uint64_t region_length, std::uint64_t begin,
                        std::uint64_t length) {
  return begin >= region_begin && length <= region_length && begin - region_begin <= region_length - length;
}

/// Whether `counter`, which wraps, has come as far as `mark`.
constexpr bool reached(std::uint32_t counter, std::uint32_t mark) {
  return static_cast<std::int32_t>(counter - mark) >= 0;
}

}  // namespace dapl
