#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "common/util/copy_few.hpp"
#include "mpi_bridge/provider/rdm/packet.hpp"
#include "mpi_bridge/provider/transfer.hpp"

namespace dapl::bridge::rdm {

/// The program's buffer, kept beyond the call that names it.
class Parts {
 public:
  Parts() = default;
  /// At most max_segments.
  explicit Parts(std::span<const iovec> parts) {
    for (const iovec& part : parts) {
      if (part.iov_len == 0) continue;
      list_[count_++] = part;
      length_ += part.iov_len;
    }
  }

  /// None of them is empty.
  [[nodiscard]] std::span<const iovec> list() const { return {list_.data(), count_}; }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] void* start() const { return count_ > 0 ? list_[0].iov_base : nullptr; }

 private:
  std::array<iovec, max_segments> list_;
  std::size_t count_ = 0;
  std::size_t length_ = 0;
};

[[gnu::always_inline]] inline void copy_bytes(std::byte* place, const std::byte* source, std::size_t size) {
  if (size > few_bytes) {
    std::memcpy(place, source, size);
  } else if (size > 0) {
    copy_few(place, source, size);
  }
}

/// Copies `size` bytes of the parts, from `offset` on.
[[gnu::always_inline]] inline void gather(std::span<const iovec> parts, std::size_t offset, std::byte* place,
                                          std::size_t size) {
  for (const iovec& part : parts) {
    const std::size_t skipped = std::min(offset, part.iov_len);
    const std::size_t taken = std::min(part.iov_len - skipped, size);
    copy_bytes(place, static_cast<const std::byte*>(part.iov_base) + skipped, taken);
    offset -= skipped;
    place += taken;
    size -= taken;
  }
}

/// Copies as much as fits.
[[gnu::always_inline]] inline void scatter(Payload bytes, std::span<const iovec> parts) {
  for (const iovec& part : parts) {
    const std::size_t size = std::min(part.iov_len, bytes.size());
    copy_bytes(static_cast<std::byte*>(part.iov_base), bytes.data(), size);
    if (size == bytes.size()) return;
    bytes = bytes.subspan(size);
  }
}

}  // namespace dapl::bridge::rdm
