#pragma once

#include <span>

#include "dapl/soft/shm/layout.hpp"

namespace dapl::soft {

/// How far one side has come in a ring's head or body.
struct SlotCursor {
  static SlotCursor of(RingHead& head) {
    return {head.slots.data(), &head.head_slots_read, RingHead::slot_count - 1};
  }
  static SlotCursor of(RingHead& head, RingBody& body) {
    return {body.slots.data(), &head.body_slots_read, RingBody::slot_count - 1};
  }

  [[nodiscard]] RingSlot& next(std::uint32_t ahead = 0) const { return slots[(count + ahead) & mask]; }
  [[nodiscard]] std::uint32_t next_number() const { return RingSlot::number_after(count); }

  RingSlot* slots;
  std::atomic<std::uint32_t>* slots_read;
  std::uint32_t mask;
  std::uint32_t count = 0;
};

}  // namespace dapl::soft
