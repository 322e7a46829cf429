#pragma once

#include <cstddef>
#include <span>

namespace dapl {

constexpr std::size_t cache_line = 64;

template <typename T>
std::span<const std::byte> memory_of(const T& object) {
  return std::as_bytes(std::span(&object, 1));
}

/// Asks for all its cache lines at once, which would otherwise be missed one after the other.
inline void prefetch(std::span<const std::byte> memory) {
  for (std::size_t offset = 0; offset < memory.size(); offset += cache_line)
    __builtin_prefetch(&memory[offset]);
  if (!memory.empty()) __builtin_prefetch(&memory.back());
}

/// Takes ownership of a cache line now, so that a later store need not wait.
inline void prefetch_for_write(const void* line) {
#ifdef __x86_64__
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(line)));  // Compilers use it only if told to.
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace dapl
