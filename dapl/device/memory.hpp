#pragma once

#include <dat2/udat.h>

#include <cstdint>
#include <memory>
#include <span>

#include "common/sys/biased_lock.hpp"
#include "common/util/non_copyable.hpp"
#include "dapl/device/wqe.hpp"

/// A device's protection domains, and the MRs, MWs and SRQs in them.
namespace dapl {

/// The memory of an MR or MW, and its access rights.
struct MrAttr {
  std::span<std::byte> memory;
  DAT_MEM_PRIV_FLAGS rights;
  bool zero_based;  // A peer names offsets into the memory, and not addresses.

  [[nodiscard]] std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(memory.data()); }
  /// What to add to an address that a peer names.
  [[nodiscard]] std::uint64_t origin() const { return zero_based ? address() : 0; }
};

/// DAT_MEM_PRIV_EXTENSION_BASE is the right for atomics.
constexpr unsigned remote_write_rights = DAT_MEM_PRIV_REMOTE_WRITE_FLAG | DAT_MEM_PRIV_EXTENSION_BASE;
constexpr unsigned remote_rights = DAT_MEM_PRIV_REMOTE_READ_FLAG | remote_write_rights;

class MemoryRegion : NonCopyable {
 public:
  /// Returns only when no transfer can still touch the memory.
  virtual ~MemoryRegion() = default;
  [[nodiscard]] virtual std::uint32_t lkey() const = 0;
  [[nodiscard]] virtual std::uint32_t rkey() const = 0;
};

/// An rkey for a part of an MR, given by a bind request. Called and destroyed with no lock held.
class MemoryWindow : NonCopyable {
 public:
  /// Returns only when no transfer can still touch the memory through the window.
  virtual ~MemoryWindow() = default;
  /// After a bind: returns when no transfer can still use an rkey that the device has invalidated by now.
  virtual void await_invalidations() noexcept {}
};

/// Receives that any of several queue pairs may take. Called under the lock that the SRQ was created with.
class SharedReceiveQueue : NonCopyable {
 public:
  class Observer {
   public:
    virtual void on_limit_reached() noexcept = 0;
    virtual void on_failure() noexcept = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~SharedReceiveQueue() = default;
  /// False if the device refuses the receive. The owner never posts more than the depth.
  virtual bool post(Wqe& wqe) noexcept = 0;
  virtual void grow(std::uint32_t depth) = 0;
  /// Has on_limit_reached called once, when a receive is taken and fewer than `limit` are left.
  virtual void set_limit(std::uint32_t limit) = 0;
};

class ProtectionDomain : NonCopyable {
 public:
  virtual ~ProtectionDomain() = default;
  virtual std::unique_ptr<MemoryRegion> register_memory(const MrAttr& mr_attr) = 0;
  /// A window of DAT_RMR_SCOPE_EP serves one queue pair, is unbound before each bind, and is destroyed before
  /// the queue pair.
  virtual std::unique_ptr<MemoryWindow> create_window(DAT_RMR_SCOPE scope) = 0;
  virtual std::unique_ptr<SharedReceiveQueue> create_srq(std::uint32_t depth, std::uint32_t segments,
                                                         BiasedLock& lock,
                                                         SharedReceiveQueue::Observer& observer) = 0;
};

}  // namespace dapl
