#pragma once

#include <memory>

#include "dapl/soft/limits.hpp"
#include "dapl/soft/progress/source.hpp"

namespace dapl::soft {

/// An HCA's sources, by their ids in the ready map. Any thread.
class SourceTable : NonCopyable {
 public:
  /// Never freed or moved, so a lookup takes no lock of the table's.
  struct Entry : ListHook {
    Lock lock;  // Keeps the source alive during a visit. Taken before the queue pair's.
    Source* source = nullptr;
    std::span<const std::byte> memory;  // Of the queue pair, to prefetch.
    std::uint32_t next_free = 0;
  };

  /// An id whose entry has no source. Throws if there is none.
  std::uint32_t allocate();
  void release(std::uint32_t id) noexcept;

  /// Null if the id has never been allocated.
  [[nodiscard]] Entry* find(std::uint32_t id) const noexcept {
    return id < size_.load(std::memory_order_acquire) ? &(*chunks_[id / chunk_size])[id % chunk_size]
                                                      : nullptr;
  }

 private:
  static constexpr std::uint32_t chunk_size = 256;
  static constexpr std::uint32_t none = UINT32_MAX;
  using Chunk = std::array<Entry, chunk_size>;

  std::atomic<std::uint32_t> size_{0};
  std::array<std::unique_ptr<Chunk>, max_queue_pairs / chunk_size> chunks_;
  Lock lock_;
  std::uint32_t first_free_ = none;
};

}  // namespace dapl::soft
