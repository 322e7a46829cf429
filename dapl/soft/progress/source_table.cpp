#include "dapl/soft/progress/source_table.hpp"

#include "common/util/error.hpp"

namespace dapl::soft {

std::uint32_t SourceTable::allocate() {
  const std::lock_guard guard(lock_);
  if (first_free_ != none) return std::exchange(first_free_, find(first_free_)->next_free);
  const std::uint32_t id = size_;
  if (id == max_queue_pairs) {
    throw Error(failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEP),
                text("the software device has at most {} endpoints", max_queue_pairs));
  }
  if (id % chunk_size == 0) chunks_.at(id / chunk_size) = std::make_unique<Chunk>();
  size_ = id + 1;
  return id;
}

void SourceTable::release(std::uint32_t id) noexcept {
  const std::lock_guard guard(lock_);
  find(id)->next_free = std::exchange(first_free_, id);
}

}  // namespace dapl::soft
