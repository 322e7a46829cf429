#pragma once

#include <memory>
#include <unordered_map>

#include "dapl/device/device.hpp"

namespace dapl {

class Pz;

/// An IA's address handles for datagrams. The consumer gets a serial number in place of a pointer, so a
/// stale handle is an error and not a crash. Any thread, under any lock.
class AhTable : NonCopyable {
 public:
  class Entry : NonCopyable {
   public:
    Entry(AhTable& book, std::uintptr_t serial, const Pz& zone, std::unique_ptr<AddressHandle> ah)
        : book_(book), serial_(serial) {
      Listed listed{&zone, std::move(ah)};
      const std::lock_guard guard(book_.lock_);
      book_.routes_.emplace(serial_, std::move(listed));
    }
    ~Entry() {
      std::unique_lock guard(book_.lock_);
      const auto removed = book_.routes_.extract(serial_);
      guard.unlock();  // Destroying a route is a system call.
    }

   private:
    AhTable& book_;
    std::uintptr_t serial_;
  };

  /// Null unless `handle` is live, and of `zone`.
  std::shared_ptr<const AddressHandle> find(const DAT_IB_ADDR_HANDLE& handle, const Pz& zone) noexcept {
    const std::lock_guard guard(lock_);
    const auto found = routes_.find(reinterpret_cast<std::uintptr_t>(handle.ah));
    return found != routes_.end() && found->second.zone == &zone ? found->second.ah : nullptr;
  }

 private:
  struct Listed {
    const Pz* zone;
    std::shared_ptr<const AddressHandle> ah;
  };

  Lock lock_;
  std::unordered_map<std::uintptr_t, Listed> routes_;
};

}  // namespace dapl
