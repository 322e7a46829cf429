#pragma once

#include <memory>
#include <unordered_map>

#include "dapl/device/device.hpp"

namespace dapl {

/// A zone's address handles for datagrams. The consumer gets a serial number in place of a pointer, so a
/// stale handle is an error and not a crash. Any thread, under any lock.
class AhTable : NonCopyable {
 public:
  class Entry : NonCopyable {
   public:
    Entry(AhTable& table, std::uintptr_t serial, std::shared_ptr<const AddressHandle> ah)
        : table_(table), serial_(serial) {
      const std::lock_guard guard(table_.lock_);
      table_.by_serial_.emplace(serial_, std::move(ah));
    }
    ~Entry() {
      std::unique_lock guard(table_.lock_);
      const auto removed = table_.by_serial_.extract(serial_);
      guard.unlock();  // Destroying an address handle is a system call.
    }

   private:
    AhTable& table_;
    std::uintptr_t serial_;
  };

  /// Null unless `handle` is live, and of this zone.
  std::shared_ptr<const AddressHandle> find(const DAT_IB_ADDR_HANDLE& handle) noexcept {
    const std::lock_guard guard(lock_);
    const auto found = by_serial_.find(reinterpret_cast<std::uintptr_t>(handle.ah));
    return found != by_serial_.end() ? found->second : nullptr;
  }

 private:
  Lock lock_;
  std::unordered_map<std::uintptr_t, std::shared_ptr<const AddressHandle>> by_serial_;
};

}  // namespace dapl
