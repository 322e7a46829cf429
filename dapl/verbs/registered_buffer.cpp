#include "dapl/verbs/registered_buffer.hpp"

#include <sys/mman.h>

namespace dapl::verbs {

void RegisteredBuffer::Unmap::operator()(std::byte* start) const noexcept { munmap(start, size); }

RegisteredBuffer::RegisteredBuffer(ibv_pd* domain, std::size_t size, std::string_view purpose)
    : pages_(nullptr, {size}) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw os_error(text("map {}", purpose), errno, DAT_RESOURCE_MEMORY);
  pages_.reset(static_cast<std::byte*>(start));
  // With the write right, or an older kernel would pin the page of zeros that the first store replaces.
  region_.reset(
      ibv_reg_mr_iova2(domain, start, size, reinterpret_cast<std::uintptr_t>(start), IBV_ACCESS_LOCAL_WRITE));
  if (!region_) throw pinning_error(text("register {} of {} bytes", purpose, size), errno, DAT_RESOURCE_TEP);
}

}  // namespace dapl::verbs
