#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "common/sys/tsan_ordering.hpp"

namespace dapl::soft {

/// MPIs poll the end of a message and then clear it. So this many bytes are stored last, and only once.
constexpr std::uint32_t tail_size = 8;

/// In pieces too short for memcpy to use `rep movsb`, which on AMD processors is several times slower when
/// the two addresses lie at nearly the same place in their pages: as a ring and a buffer from malloc do. The
/// loop calls memmove, because the compiler would turn a memcpy of bounded size into that very instruction.
[[gnu::noinline]] inline void copy_bytes(std::byte* place, const std::byte* source, std::size_t size) {
  constexpr std::size_t piece = 2048;
  for (; size > piece; size -= piece, place += piece, source += piece) std::memmove(place, source, piece);
  std::memmove(place, source, size);
}

/// Stores one Word, after everything that was stored before.
template <typename Word>
void store_word(std::byte* place, const std::byte* source) {
  if (ordering::store_polled(place, {source, sizeof(Word)})) return;
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Word word;
  };
  Word word = 0;
  std::memcpy(&word, source, sizeof word);
  std::atomic_thread_fence(std::memory_order_release);
  reinterpret_cast<volatile Unaligned*>(place)->word = word;
}

/// Fewer than tail_size bytes. Unlike memcpy, stores no byte twice; the widest store comes last, where a flag
/// is.
[[gnu::noinline]] inline void store_few(std::byte* place, const std::byte* source, std::size_t size) {
  if ((size & 1U) != 0) store_word<std::uint8_t>(place, source);
  if ((size & 2U) != 0) store_word<std::uint16_t>(place + (size & 1U), source + (size & 1U));
  if ((size & 4U) != 0) store_word<std::uint32_t>(place + (size & 3U), source + (size & 3U));
}

/// Copies into the program's memory, and the tail last.
inline void store_bytes(std::byte* place, const std::byte* source, std::size_t size) {
  if (size < tail_size) return store_few(place, source, size);
  const std::size_t body_size = size - tail_size;
  if (body_size > 0) copy_bytes(place, source, body_size);
  store_word<std::uint64_t>(place + body_size, source + body_size);
}

}  // namespace dapl::soft
