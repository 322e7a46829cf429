#include "dapl/core/object/handle.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "common/util/error.hpp"

namespace dapl {

HandleSlot& HandlePool::take(const DAT_PROVIDER& provider, Object* object) {
  // A freed slot waits behind this many others, so that a stale handle does not soon name a new object.
  constexpr std::size_t quarantine = 1024;

  const std::lock_guard guard(mutex_);
  if (slots_ == nullptr) {
    void* memory = mmap(nullptr, capacity * sizeof(HandleSlot), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw os_error("reserve memory for handles", errno, DAT_RESOURCE_MEMORY);
    madvise(memory, capacity * sizeof(HandleSlot), MADV_NOHUGEPAGE);
    slots_ = static_cast<HandleSlot*>(memory);
    begin_ = reinterpret_cast<std::uintptr_t>(memory);
  }

  HandleSlot* slot = nullptr;
  if (free_count_ > quarantine) {
    slot = slots_ + oldest_free_;
    oldest_free_ = slot->next_free;
    --free_count_;
  } else if (const std::size_t used = bytes_in_use_ / sizeof(HandleSlot); used < capacity) {
    slot = new (slots_ + used) HandleSlot{};
    bytes_in_use_ += sizeof(HandleSlot);
  } else {
    throw Error(failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY),
                text("a process can have at most {} objects", capacity));
  }
  slot->provider = &provider;
  slot->object = object;
  slot->creator = getpid();
  return *slot;
}

void HandlePool::give_back(HandleSlot& slot) noexcept {
  const std::lock_guard guard(mutex_);
  const auto index = static_cast<std::uint32_t>(&slot - slots_);
  (free_count_++ == 0 ? oldest_free_ : slots_[newest_free_].next_free) = index;
  newest_free_ = index;
}

}  // namespace dapl
