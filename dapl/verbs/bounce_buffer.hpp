#pragma once

#include <cstddef>
#include <cstdint>

#include "common/util/non_copyable.hpp"
#include "dapl/verbs/registered_buffer.hpp"

namespace dapl::verbs {

/// Registered slots for small payloads that do not fit inline, so that their buffers too are free once they
/// are posted. There is one for each WQE, so a slot's request has completed before the slot is reused.
class BounceBuffer : NonCopyable {
 public:
  BounceBuffer(ibv_pd* domain, std::uint32_t slot_count, std::uint32_t slot_size)
      : slot_count_(slot_count),
        slot_size_(slot_size),
        buffer_(domain, std::size_t{slot_count} * slot_size, "a bounce buffer") {}

  [[nodiscard]] std::byte* slot() const { return buffer_.data() + std::size_t{next_slot_} * slot_size_; }
  [[nodiscard]] std::uint32_t lkey() const { return buffer_.lkey(); }
  /// The slot has been posted.
  void advance() { next_slot_ = (next_slot_ + 1) % slot_count_; }

 private:
  std::uint32_t slot_count_;
  std::uint32_t slot_size_;
  std::uint32_t next_slot_ = 0;
  RegisteredBuffer buffer_;
};

}  // namespace dapl::verbs
