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

BufferPool::BufferPool(const bridge::Domain& domain)
    : domain_(domain), budget_(std::min(pinning_budget(domain) / 2, std::size_t{8} << 20)) {}

[[gnu::noinline]] void BufferPool::grow(std::size_t size) {
  SizeClass& buffers = class_of(size);
  buffers.spare.reserve(std::bit_ceil(slabs_.size() + 1) * receive_depth);
  const Slab& slab =
      slabs_.emplace_back(domain_, size <= small_buffer ? small_buffer : large_buffer, FI_SEND | FI_READ);
  for (std::size_t index = receive_depth; index > 0; --index) buffers.spare.push_back(slab[index - 1]);
  buffers.bytes += std::size_t{receive_depth} * slab[0].size;
}

}  // namespace dapl::bridge::rdm
