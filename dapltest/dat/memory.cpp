#include "dapltest/dat/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace dapltest {
namespace {

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::atomic<std::uint64_t>& reserved_bytes() {
  static std::atomic<std::uint64_t> bytes{0};
  return bytes;
}

std::uint8_t* map_pages(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw Failure("DAT_INSUFFICIENT_RESOURCES",
                  text("cannot allocate {} bytes: {}", size, dapl::system_reason(errno)));
  }
  return static_cast<std::uint8_t*>(start);
}

}  // namespace

std::uint64_t memory_budget() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_size() / 2;
}

MemoryReservation::MemoryReservation(std::uint64_t bytes) : bytes_(bytes) {
  const std::uint64_t budget = memory_budget();
  std::uint64_t reserved = reserved_bytes().load();
  do {
    if (reserved + bytes > budget) {
      throw Failure("DAT_INSUFFICIENT_RESOURCES",
                    text("the test needs {} MiB of memory, and only {} MiB can be spared", bytes >> 20U,
                         (budget - reserved) >> 20U));
    }
  } while (!reserved_bytes().compare_exchange_strong(reserved, reserved + bytes));
}

MemoryReservation::~MemoryReservation() { reserved_bytes() -= bytes_; }

Pages::Pages(std::size_t size) : start_(map_pages(rounded_size(size)), Unmap{rounded_size(size)}) {}

std::size_t Pages::rounded_size(std::size_t size) {
  return std::max<std::size_t>((size + page_size() - 1) / page_size(), 1) * page_size();
}

void Pages::Unmap::operator()(std::uint8_t* start) const noexcept { munmap(start, size); }

}  // namespace dapltest
