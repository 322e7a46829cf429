#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <optional>

namespace dapl::registry {

/// Pointers in numbered slots, which any thread may read without a lock. Writers hold the state lock.
/// The lowest free slot is reused, so a search is as short as the most pointers ever held at once.
template <typename Pointer, std::size_t Capacity>
class SlotTable {
 public:
  static constexpr std::size_t capacity = Capacity;

  /// Null for a free slot, and for one that does not exist.
  [[nodiscard]] Pointer at(std::size_t slot) const {
    return slot < Capacity ? slots_[slot].load(std::memory_order_acquire) : nullptr;
  }

  /// A null `pointer` finds a freed slot.
  [[nodiscard]] std::optional<std::size_t> find(Pointer pointer) const {
    const std::size_t used = used_.load(std::memory_order_acquire);
    for (std::size_t slot = 0; slot < used; ++slot) {
      if (slots_[slot].load(std::memory_order_acquire) == pointer) [[likely]]
        return slot;
    }
    return std::nullopt;
  }

  /// The slot taken, or nothing if all are full.
  std::optional<std::size_t> add(Pointer pointer) {
    const std::size_t slot = find(nullptr).value_or(used_);
    if (slot == Capacity) return std::nullopt;
    slots_[slot] = pointer;
    if (slot == used_) ++used_;
    return slot;
  }

  void remove(std::size_t slot) { slots_[slot] = nullptr; }

 private:
  std::atomic<std::size_t> used_{0};
  std::array<std::atomic<Pointer>, Capacity> slots_{};
};

}  // namespace dapl::registry
