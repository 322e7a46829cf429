#pragma once

#include <cstddef>
#include <cstdint>

#include "common/util/non_copyable.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {

/// Registered slots for small payloads that do not fit inline, so that their buffers too are free once they
/// are posted. There is one for each WQE, so a slot's request has completed before the slot is reused.
class BounceBuffer : NonCopyable {
 public:
  BounceBuffer(ibv_pd* domain, std::uint32_t slot_count, std::uint32_t slot_size);

  [[nodiscard]] std::byte* slot() const { return pages_.get() + std::size_t{next_slot_} * slot_size_; }
  [[nodiscard]] std::uint32_t lkey() const { return region_->lkey; }
  /// The slot has been posted.
  void advance() { next_slot_ = (next_slot_ + 1) % slot_count_; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const noexcept;
  };

  std::uint32_t slot_count_;
  std::uint32_t slot_size_;
  std::uint32_t next_slot_ = 0;
  std::unique_ptr<std::byte, Unmap>
      pages_;  // Whole pages: after ibv_fork_init, a child lacks registered ones.
  OwnedMr region_;
};

}  // namespace dapl::verbs
