#include "mpi_bridge/provider/rdm/buffers.hpp"

#include <sys/resource.h>

#include <bit>

#include "common/util/prefetch.hpp"

namespace dapl::bridge::rdm {

std::size_t pinning_budget(const bridge::Domain& domain) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return domain.fabric().entry().is_software ? SIZE_MAX : limit.rlim_cur / 4;
}

// Not by an aligned new: MPIs replace malloc, and some lack aligned_alloc.
Slab::Slab(const bridge::Domain& domain, std::size_t buffer_size, std::uint64_t access)
    : buffer_size_(static_cast<std::uint32_t>(buffer_size)),
      memory_(std::make_unique_for_overwrite<std::byte[]>(receive_depth * buffer_size + cache_line)),
      first_(memory_.get() + -address_of(memory_.get()) % cache_line),
      registration_(domain, first_, receive_depth * buffer_size, access) {}

[[gnu::noinline]] void BufferPool::grow(std::size_t size) {
  std::vector<Buffer>& spare = spare_for(size);
  spare.reserve(std::bit_ceil(slabs_.size() + 1) * receive_depth);
  const Slab& slab =
      slabs_.emplace_back(domain_, size <= small_buffer ? small_buffer : large_buffer, FI_SEND | FI_READ);
  for (std::size_t index = receive_depth; index > 0; --index) spare.push_back(slab[index - 1]);
}

}  // namespace dapl::bridge::rdm
