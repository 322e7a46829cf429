#pragma once

#include <dat2/udat.h>
//
#include <dat2/dat_registry.h>

#include <atomic>
#include <cstdint>
#include <mutex>

#include "common/sys/futex.hpp"
#include "common/sys/per_process.hpp"

namespace dapl {

class Object;

/// What a handle points at. Slots are never unmapped, so a stale handle is an error and not a crash.
struct HandleSlot {
  static constexpr std::uint32_t unused = 0;
  /// The rest of a tag counts forks, so that no handle of a parent's is live in its child.
  static constexpr std::uint32_t kind_bits = 0xff;
  static inline constinit std::uint32_t forks = 0;

  static std::uint32_t tag_of(DAT_HANDLE_TYPE type) { return forks + static_cast<std::uint32_t>(type) + 1; }
  /// Whether the slot has an object of this kind, in whichever process.
  [[nodiscard]] bool has_kind(DAT_HANDLE_TYPE type) const { return ((tag ^ tag_of(type)) & kind_bits) == 0; }

  const DAT_PROVIDER* provider;  // First: the registry dispatches through it.
  std::atomic<std::uint32_t> tag;
  futex::Word guards;  // How many HandleGuards hold the object.
  Object* object;
  pid_t creator;
  std::uint32_t next_free;
};

/// This process's slots. A forked child starts an empty pool, in which its parent's handles are unknown.
class HandlePool {
 public:
  static constexpr std::size_t capacity = std::size_t{1} << 21;

  HandlePool() noexcept { HandleSlot::forks += HandleSlot::kind_bits + 1; }
  static HandlePool& get() noexcept { return PerProcess<HandlePool>::get(); }

  /// `object` is null for a handle that is never published.
  HandleSlot& take(const DAT_PROVIDER& provider, Object* object);
  void give_back(HandleSlot& slot) noexcept;

  /// Null unless `handle` points at a slot of this pool. Lock-free.
  [[nodiscard]] HandleSlot* slot_of(DAT_HANDLE handle) const noexcept {
    const std::size_t bytes_in_use = bytes_in_use_.load(std::memory_order_acquire);
    const auto offset = reinterpret_cast<std::uintptr_t>(handle) - begin_.load(std::memory_order_relaxed);
    return offset < bytes_in_use && offset % sizeof(HandleSlot) == 0 ? static_cast<HandleSlot*>(handle)
                                                                     : nullptr;
  }

 private:
  std::atomic<std::uintptr_t> begin_{0};
  std::atomic<std::size_t> bytes_in_use_{0};

  std::mutex mutex_;
  HandleSlot* slots_ = nullptr;
  std::uint32_t oldest_free_ = 0;
  std::uint32_t newest_free_ = 0;
  std::size_t free_count_ = 0;
};

}  // namespace dapl
