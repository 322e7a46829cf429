#include "dapl/verbs/bounce_buffer.hpp"

#include <sys/mman.h>

namespace dapl::verbs {

void BounceBuffer::Unmap::operator()(std::byte* start) const noexcept { munmap(start, size); }

BounceBuffer::BounceBuffer(ibv_pd* domain, std::uint32_t slot_count, std::uint32_t slot_size)
    : slot_count_(slot_count), slot_size_(slot_size), pages_(nullptr, {std::size_t{slot_count} * slot_size}) {
  const std::size_t size = pages_.get_deleter().size;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw os_error("map an endpoint's bounce buffer", errno, DAT_RESOURCE_MEMORY);
  pages_.reset(static_cast<std::byte*>(start));
  // With the write right, or an older kernel would pin the page of zeros that the first store replaces.
  region_.reset(
      ibv_reg_mr_iova2(domain, start, size, reinterpret_cast<std::uintptr_t>(start), IBV_ACCESS_LOCAL_WRITE));
  if (!region_)
    throw pinning_error(text("register a bounce buffer of {} bytes", size), errno, DAT_RESOURCE_TEP);
}

}  // namespace dapl::verbs
