#include "dapl/device/work_queue.hpp"

#include <algorithm>
#include <new>

#include "common/util/error.hpp"
#include "common/util/last_failure.hpp"

namespace dapl {

bool WqeSlabs::grow(std::uint32_t most, Wqe*& link) noexcept {
  constexpr std::uint32_t smallest_slab = 4;
  const std::uint32_t count = std::min(std::max(wqe_count_, smallest_slab), most);
  try {
    slabs_.push_back(std::make_unique_for_overwrite<std::byte[]>(count * wqe_size_));
  } catch (const std::bad_alloc&) {
    log(Log::errors, "a work queue cannot grow: {}", out_of_memory);
    return false;
  }
  for (std::uint32_t index = count; index-- > 0;) {
    auto* wqe = new (&slabs_.back()[index * wqe_size_]) Wqe;
    wqe->next = link;
    wqe->context = context_;
    link = wqe;
  }
  wqe_count_ += count;
  return true;
}

WorkQueue::WorkQueue(void* context, Size size) : size_(size), slabs_(context, size.segments) {
  while (slabs_.wqe_count() <= size.reserve) {
    if (!slabs_.grow(size.reserve + 1 - slabs_.wqe_count(), tail_)) throw std::bad_alloc();
  }
  Wqe* last = tail_;
  while (last->next != nullptr) last = last->next;
  last->next = unfinished_ = tail_;
}

std::uint32_t WorkQueue::count_against_depth() noexcept {
  const std::uint32_t count = outstanding();
  if (exempt_ && posted_ - *exempt_ >= count) exempt_.reset();  // It has retired.
  return exempt_ ? count - 1 : count;
}

// Behind the tail, where no other thread follows the links.
bool WorkQueue::make_room() noexcept {
  while (count_against_depth() >= capacity()) {
    if (capacity() == size_.depth || !slabs_.grow(size_.depth - capacity(), tail_->next)) return false;
  }
  return true;
}

}  // namespace dapl
