#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dapltest/dat/adapter.hpp"
#include "dapltest/dat/memory.hpp"
#include "dapltest/protocol/messages.hpp"
#include "dapltest/protocol/plan.hpp"

namespace dapltest {

/// Registered, zeroed memory for one transfer. Each segment starts at a multiple of 256 bytes.
class Buffer {
 public:
  Buffer(const ProtectionZone& zone, Segments segments, DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_ALL_FLAG);
  /// One contiguous range, for a message or the target of an RDMA operation.
  Buffer(const ProtectionZone& zone, std::uint64_t size)
      : Buffer(zone, {static_cast<std::uint32_t>(size), 1}) {}

  /// The most memory that a buffer for `segments` takes up.
  static std::uint64_t footprint(Segments segments);

  /// The bytes in all segments.
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::span<const Bytes> segments() const { return segments_; }
  /// The first segment, which is the whole of a contiguous buffer.
  [[nodiscard]] Bytes bytes() const { return segments_.front(); }
  /// Empty if there are no bytes: to some adapters a segment length of zero means 2 GiB.
  std::span<DAT_LMR_TRIPLET> triplets() { return triplets_; }
  [[nodiscard]] MemoryRecord record() const;

 private:
  Pages pages_;
  Registration registration_;
  std::uint32_t size_;
  std::vector<Bytes> segments_;
  std::vector<DAT_LMR_TRIPLET> triplets_;
};

}  // namespace dapltest
