#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "common/sys/random.hpp"
#include "common/util/arithmetic.hpp"
#include "common/util/intrusive_list.hpp"
#include "dapl/device/device.hpp"
#include "dapl/soft/mr/key_sequence.hpp"
#include "dapl/soft/shm/grants.hpp"

/// Registered memory. Nothing is pinned; a key is checked each time that bytes move.
///
/// Each connection caches the few regions that it uses, so a check takes no lock but the connection's own.
/// Each region lists the caches that hold it, so a deregistration costs the same however many connections
/// there are.
namespace dapl::soft {

class KeyCache;
class RegionTable;

class Region;

struct CachedRegion : ListHook {
  KeyCache* cache = nullptr;
  Extent extent;             // With the rights that this connection has.
  Region* window = nullptr;  // The region, if that is a memory window.
  std::uint64_t last_use = 0;
  std::uint32_t key = 0;  // 0 for none, which has no rights.
  std::uint8_t way = 0;   // Its place in the cache, and so in the grant table.
  bool granted = false;

  [[nodiscard]] bool admits(const Sge& segment, unsigned right) const noexcept;
};

class Region final : public MemoryRegion {
 public:
  /// A window's key serves only peers, and can be invalidated.
  struct Window {
    const KeyCache* only_for;  // Or null, for every connection of the domain.
  };

  Region(RegionTable& table, const ProtectionDomain& domain, const MrAttr& mr_attr,
         std::optional<Window> window = std::nullopt);
  ~Region() override;

  [[nodiscard]] std::uint32_t lkey() const override { return key_; }
  [[nodiscard]] std::uint32_t rkey() const override { return key_; }

 private:
  friend CachedRegion;
  friend KeyCache;
  friend RegionTable;

  /// False while a peer may be copying.
  bool evict_from_caches() noexcept;

  RegionTable& table_;
  const ProtectionDomain& domain_;
  Extent extent_;
  std::optional<Window> window_;
  std::atomic<bool> invalidated_{false};
  std::uint32_t key_ = 0;
  IntrusiveList<CachedRegion> cached_in_;
};

inline bool CachedRegion::admits(const Sge& segment, unsigned right) const noexcept {
  // A window has only remote rights.
  if (right != local_read_right && window != nullptr && window->invalidated_) return false;
  // Below 2^63, the offset cannot wrap when a segment's length is added.
  const std::uint64_t offset = segment.virtual_address - extent.begin;
  return (extent.rights & right) != 0 && offset >> 63U == 0 &&
         offset + segment.segment_length <= extent.length;
}

/// A device's regions, by key.
class RegionTable : NonCopyable {
  friend Region;
  friend KeyCache;

  /// Gives `region` its key.
  void add(Region& region);
  void remove(std::uint32_t key) noexcept;

  /// Keeps the caches alive while a region is evicted from them. Taken before their locks.
  std::mutex eviction_mutex_;
  /// Guards the table and the regions' lists. Taken after the caches' locks.
  Lock lock_;
  KeySequence keys_{random_value<KeySequence::Secret>()};
  std::unordered_map<std::uint32_t, Region*> regions_;
};

/// One connection's cache of validated keys. It starts with room for the keys of one WQE, and grows if it
/// can.
class KeyCache : NonCopyable {
 public:
  // Beside DAT's rights:
  static constexpr unsigned local_read = local_read_right;
  /// The local write right, in the SRQ's domain.
  static constexpr unsigned srq_receive = 0x200;

  /// `srq_domain` may be null. `flush` is called under the lock before a deregistered region is evicted.
  KeyCache(RegionTable& table, const QueuePairSpec& spec, const ProtectionDomain* srq_domain,
           std::function<void()> flush);
  /// Without the lock, and before the cache is destroyed. No region refers to the cache afterwards.
  void evict_all() noexcept;

  /// Of the entries that a connection with few regions uses.
  [[nodiscard]] std::span<const std::byte> first_entries() const {
    return std::as_bytes(std::span(*blocks_[0]).first<2>());
  }

  // Under the lock:

  /// Whether `segment` lies in a region of this domain that has `right`. The memory may then be used until
  /// the lock is released, or another key is checked.
  bool admits(const Sge& segment, unsigned right) noexcept {
    return find(segment.lmr_context).admits(segment, right);
  }
  /// The same, but until more keys are checked than a WQE can have.
  bool admits_and_keeps(const Sge& segment, unsigned right) noexcept {
    return use(segment.lmr_context).admits(segment, right);
  }

  /// Translates the peer's rkey and address, if the peer has `right` there.
  std::optional<Sge> resolve(Sge named, unsigned right) noexcept;

  /// The live window that has `key`, if the peer may use that key. The window lasts until the lock is
  /// released.
  Region* window_of(std::uint32_t key) noexcept;
  /// No new transfer can use the window. One that is under way may run on until the window is destroyed.
  void invalidate(Region& window) noexcept;

  /// Caches the key before its first use, so that the region's deregistration calls `flush`.
  void prefetch(std::uint32_t key) noexcept { use(key); }

  /// Lets the peer copy directly, if this connection can and `key` gives it any right.
  void grant(std::uint32_t key) noexcept;
  /// Lets the peer reach the source or the destination of a rendezvous. False without direct copies.
  bool grant_local(std::uint32_t key) noexcept;
  void set_grantor(Grantor* grantor) noexcept { grantor_ = grantor; }
  /// Revokes every grant, and makes no more. As Grantor::revoke.
  [[nodiscard]] bool revoke_all() noexcept;

 private:
  friend Region;

  /// The right to invalidate, which every window has.
  static constexpr unsigned invalidation = 0x400;

  static constexpr std::size_t block_size = 8;
  using Block = std::array<CachedRegion, block_size>;

  /// An entry with no key and no rights, if there is no such region.
  CachedRegion& find(std::uint32_t key) noexcept {
    CachedRegion& entry = *hints_[key % hints_.size()];
    if (entry.key != key) [[unlikely]] {
      return search(key);
    }
    return entry;
  }
  /// Also makes the entry the last to be reused.
  CachedRegion& use(std::uint32_t key) noexcept {
    CachedRegion& entry = find(key);
    entry.last_use = ++uses_;
    return entry;
  }

  [[gnu::noinline, gnu::cold]] CachedRegion& search(std::uint32_t key) noexcept;
  CachedRegion& fill(std::uint32_t key) noexcept;
  void publish_grant(CachedRegion& entry) noexcept;
  [[nodiscard]] unsigned rights_in(const Region& region) const noexcept;
  /// False without memory.
  bool grow() noexcept;
  CachedRegion& way(std::size_t index) noexcept { return (*blocks_[index / block_size])[index % block_size]; }
  /// Null if the key is not cached.
  CachedRegion* cached(std::uint32_t key) noexcept;
  CachedRegion& least_recent() noexcept;
  CachedRegion& way_to_reuse() noexcept;
  bool revoke(CachedRegion& entry) noexcept;
  /// False, and the region stays cached, while the peer may be copying.
  bool evict(std::uint32_t key) noexcept;

  RegionTable& table_;
  const ProtectionDomain& domain_;
  const ProtectionDomain* srq_domain_;
  BiasedLock& lock_;
  std::function<void()> flush_;
  Grantor* grantor_ = nullptr;
  std::uint64_t uses_ = 0;
  std::size_t way_count_ = 0;
  std::array<CachedRegion*, key_cache_size>
      hints_;  // By a key's lowest bits: the entry that such a key was last in.
  std::array<std::unique_ptr<Block>, key_cache_size / block_size> blocks_;
  CachedRegion unknown_;
};

static_assert(key_cache_size >= max_segments + 2, "a request's regions must not push each other out");

}  // namespace dapl::soft
