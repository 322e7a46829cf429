#include "dapl/soft/shm/bulk_copier.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "common/sys/clock.hpp"
#include "dapl/soft/limits.hpp"
#include "dapl/soft/protocol/copy.hpp"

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

void BulkCopier::copy(std::byte* place, const std::byte* source, std::size_t size,
                      std::span<const std::byte> next) noexcept {
  const auto copy_by = [&](bool streaming) {
    if (streaming) return stream_bytes(place, source, size);
    copy_bytes(place, source, size);
    for (std::size_t offset = 0; offset < next.size(); offset += cache_line)
      prefetch_for_write(&next[offset]);
  };

  // A trial takes two chunks each way, and times the second, which has the lines as that way leaves them.
  constexpr std::uint32_t chunks_between_trials = 128;
  const std::uint32_t phase = size == chunk_size ? ++chunks_ % chunks_between_trials : chunks_between_trials;
  // Streaming stores must win clearly, since they slow the reader too.
  if (phase > 3) return copy_by(size >= chunk_size / 4 && 2 * cached_time_ > 3 * streamed_time_);
  const bool streams = phase >= 2;
  if (phase % 2 == 0) return copy_by(streams);

  const auto start = Clock::now();
  copy_by(streams);
  const std::chrono::nanoseconds taken = Clock::now() - start;
  // One interrupt must not flip the choice.
  auto& estimate = streams ? streamed_time_ : cached_time_;
  estimate = estimate.count() == 0 ? taken : std::min(taken, estimate + estimate / 4);
}

}  // namespace dapl::soft
