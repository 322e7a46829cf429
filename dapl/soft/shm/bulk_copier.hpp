#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace dapl::soft {

/// Copies into a ring's bulk part, through the cache or past it.
///
/// If the reader's core shares no cache with ours, taking each line back from it costs far more than sending
/// the bytes by way of memory. Threads move, so both ways are timed now and then.
class BulkCopier {
 public:
  /// The reader copies one chunk out while the writer copies the next in.
  static constexpr std::uint32_t chunk_size = std::uint32_t{16} << 10;

  /// `next` is the free memory that the chunk after this one will take.
  void copy(std::byte* place, const std::byte* source, std::size_t size,
            std::span<const std::byte> next) noexcept;

 private:
  std::uint32_t chunks_ = 0;
  std::chrono::nanoseconds cached_time_{0};
  std::chrono::nanoseconds streamed_time_{0};
};

}  // namespace dapl::soft
