#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "dapltest/protocol/fields.hpp"

namespace dapltest {

/// Half of the machine's memory: the most that all tests of this process may use together.
std::uint64_t memory_budget();

/// Reserves a share of the budget, so that a test too large for the machine is refused before it starts.
class MemoryReservation {
 public:
  explicit MemoryReservation(std::uint64_t bytes);
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation(MemoryReservation&&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  MemoryReservation& operator=(MemoryReservation&&) = delete;
  ~MemoryReservation();

 private:
  std::uint64_t bytes_;
};

/// Zeroed pages, which take up memory only once they are touched.
class Pages {
 public:
  /// `size` is rounded up to whole pages, and at least one.
  explicit Pages(std::size_t size);

  static std::size_t rounded_size(std::size_t size);
  [[nodiscard]] Bytes bytes() const { return {start_.get(), start_.get_deleter().size}; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::uint8_t* start) const noexcept;
  };

  std::unique_ptr<std::uint8_t, Unmap> start_;
};

}  // namespace dapltest
