#include "dapltest/dat/buffer.hpp"

#include <algorithm>

namespace dapltest {
namespace {

std::size_t stride_of(Segments segments) {
  constexpr std::size_t alignment = 256;
  return (segments.size + alignment - 1) / alignment * alignment;
}

}  // namespace

Buffer::Buffer(const ProtectionZone& zone, Segments segments, DAT_MEM_PRIV_FLAGS rights)
    : pages_(footprint(segments)),
      registration_(create_lmr(zone.ia(), zone.handle(), pages_.bytes(), rights)),
      size_(static_cast<std::uint32_t>(segments.bytes())) {
  // Untouched pages all map the kernel's zero page, which would inflate the bandwidth.
  const Bytes memory = pages_.bytes();
  std::fill(memory.begin(), memory.end(), 0);
  for (std::size_t i = 0; i < segments.count; ++i) {
    segments_.push_back(memory.subspan(i * stride_of(segments), segments.size));
    if (size_ != 0) triplets_.push_back(registration_.triplet(segments_.back()));
  }
}

std::uint64_t Buffer::footprint(Segments segments) {
  return Pages::rounded_size(stride_of(segments) * segments.count);
}

MemoryRecord Buffer::record() const {
  return {registration_.rkey, registration_.triplet(bytes()).virtual_address};
}

}  // namespace dapltest
