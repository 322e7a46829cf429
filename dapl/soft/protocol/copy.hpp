#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace dapl::soft {

/// In pieces too short for memcpy to use `rep movsb`, which on AMD processors is several times slower when
/// the two addresses lie at nearly the same place in their pages: as a ring and a buffer from malloc do. The
/// loop calls memmove, because the compiler would turn a memcpy of bounded size into that very instruction.
inline void copy_bytes(std::byte* place, const std::byte* source, std::size_t size) {
  constexpr std::size_t piece = 2048;
  for (std::size_t done = 0; done < size; done += piece)
    std::memmove(place + done, source + done, std::min(piece, size - done));
}

}  // namespace dapl::soft
