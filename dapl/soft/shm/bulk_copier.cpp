#include "dapl/soft/shm/bulk_copier.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "common/sys/event_count.hpp"
#include "dapl/soft/protocol/copy.hpp"
#include "dapl/soft/shm/shared_memory.hpp"

namespace dapl::soft {
namespace {

/// Past the cache, where the processor can.
void stream_bytes(std::byte* place, const std::byte* source, std::size_t size) {
  std::size_t done = 0;
#ifdef __SSE2__
  if (reinterpret_cast<std::uintptr_t>(place) % cache_line == 0) {
    for (; done < size - size % cache_line; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(place + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
    }
    _mm_sfence();  // Such stores are not ordered with the one that publishes them.
  }
#endif
  copy_bytes(place + done, source + done, size - done);
}

}  // namespace

void BulkCopier::copy(std::byte* place, const std::byte* source, std::size_t size) noexcept {
  constexpr std::uint32_t chunks_between_trials = 64;
  const std::uint32_t phase = size == chunk_size ? ++chunks_ % chunks_between_trials : chunks_between_trials;
  if (phase > 1) {
    // Streaming stores must win clearly, since they slow the reader too.
    const bool streams = size >= chunk_size / 4 && 2 * cached_time_ > 3 * streamed_time_;
    return (streams ? stream_bytes : copy_bytes)(place, source, size);
  }

  const bool streams = phase == 1;
  const auto start = Clock::now();
  (streams ? stream_bytes : copy_bytes)(place, source, size);
  const std::chrono::nanoseconds taken = Clock::now() - start;
  // One interrupt must not flip the choice.
  auto& estimate = streams ? streamed_time_ : cached_time_;
  estimate = estimate.count() == 0 ? taken : std::min(taken, estimate + estimate / 4);
}

}  // namespace dapl::soft
