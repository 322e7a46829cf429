#include "dapl/soft/mr/regions.hpp"

#include <algorithm>

#include "common/sys/backoff.hpp"
#include "common/util/error.hpp"

namespace dapl::soft {

void RegionTable::add(Region& region) {
  const std::lock_guard guard(lock_);
  if (regions_.size() == max_regions) {
    throw Error(failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY_REGION),
                text("the software device has at most {} memory regions", max_regions));
  }
  do {
    region.key_ = keys_.next();
  } while (region.key_ == 0 || !regions_.emplace(region.key_, &region).second);
}

void RegionTable::remove(std::uint32_t key) noexcept {
  const std::lock_guard guard(lock_);
  regions_.erase(key);
}

Region::Region(RegionTable& table, const ProtectionDomain& domain, const MrAttr& mr_attr,
               std::optional<Window> window)
    : table_(table),
      domain_(domain),
      extent_{mr_attr.address(), mr_attr.memory.size(), mr_attr.origin(), mr_attr.rights},
      window_(window) {
  // As on verbs.
  if ((extent_.rights & remote_write_rights) != 0) extent_.rights |= DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
  table_.add(*this);
}

Region::~Region() {
  table_.remove(key_);
  // With no lock held: the peer's copy may wait for a page, and only this region has to wait with it.
  for (Backoff backoff; !evict_from_caches();) backoff.pause();
}

bool Region::evict_from_caches() noexcept {
  const std::lock_guard evicting(table_.eviction_mutex_);
  for (;;) {
    std::unique_lock guard(table_.lock_);
    if (cached_in_.empty()) return true;
    KeyCache& cache = *cached_in_.front().cache;
    guard.unlock();

    // A transfer that has checked this key holds the lock until it is done with the memory.
    const std::lock_guard connection(cache.lock_);
    // A send that has completed at the peer may still be in the transport. An adapter would have placed it.
    cache.flush_();
    if (!cache.evict(key_)) return false;
  }
}

KeyCache::KeyCache(RegionTable& table, const QueuePairSpec& spec, const ProtectionDomain* srq_domain,
                   std::function<void()> flush)
    : table_(table),
      domain_(spec.domain),
      srq_domain_(srq_domain),
      lock_(spec.lock),
      flush_(std::move(flush)) {
  hints_.fill(&unknown_);
  // A WQE's regions must not push each other out, nor the one that the peer is copying with.
  const std::size_t segments = srq_domain != nullptr
                                   ? max_segments
                                   : std::max(spec.request_segments, spec.receives.wqes.size().segments);
  while (way_count_ < segments + 2) {
    if (!grow()) throw std::bad_alloc();
  }
}

bool KeyCache::grow() noexcept {
  std::unique_ptr<Block>& block = blocks_[way_count_ / block_size];
  block.reset(new (std::nothrow) Block);
  if (!block) return false;
  for (CachedRegion& entry : *block) {
    entry.cache = this;
    entry.way = static_cast<std::uint8_t>(way_count_++);
  }
  return true;
}

void KeyCache::evict_all() noexcept {
  const std::lock_guard no_eviction(table_.eviction_mutex_);
  const std::lock_guard guard(table_.lock_);
  for (std::size_t index = 0; index < way_count_; ++index) way(index).unlink();
}

CachedRegion* KeyCache::cached(std::uint32_t key) noexcept {
  for (const auto& block : std::span(blocks_).first(way_count_ / block_size)) {
    if (auto* found = std::ranges::find(*block, key, &CachedRegion::key); found != block->end()) return found;
  }
  return nullptr;
}

CachedRegion& KeyCache::search(std::uint32_t key) noexcept {
  CachedRegion* found = cached(key);
  CachedRegion& entry = found != nullptr ? *found : fill(key);
  hints_[key % hints_.size()] = &entry;
  entry.last_use = ++uses_;
  return entry;
}

CachedRegion& KeyCache::fill(std::uint32_t key) noexcept {
  const std::lock_guard guard(table_.lock_);
  const auto found = table_.regions_.find(key);
  if (found == table_.regions_.end()) return unknown_;
  Region* region = found->second;
  const unsigned rights = rights_in(*region);
  if (rights == 0) return unknown_;

  CachedRegion& entry = way_to_reuse();
  entry.unlink();
  region->cached_in_.push_back(entry);
  entry.extent = region->extent_;
  entry.extent.rights = rights;
  entry.window = region->window_ ? region : nullptr;
  entry.key = key;
  return entry;
}

unsigned KeyCache::rights_in(const Region& region) const noexcept {
  const unsigned given = region.extent_.rights;
  const bool own = &region.domain_ == &domain_;
  if (region.window_) {
    const KeyCache* only_for = region.window_->only_for;
    return own && (only_for == nullptr || only_for == this) ? (given & remote_rights) | invalidation : 0;
  }
  const bool shared = &region.domain_ == srq_domain_ && (given & DAT_MEM_PRIV_LOCAL_WRITE_FLAG) != 0;
  return (own ? given | local_read : 0) | (shared ? srq_receive : 0);
}

std::optional<Sge> KeyCache::resolve(Sge named, unsigned right) noexcept {
  const CachedRegion& entry = use(named.lmr_context);
  named.virtual_address += entry.extent.origin;
  return entry.admits(named, right) ? std::optional(named) : std::nullopt;
}

Region* KeyCache::window_of(std::uint32_t key) noexcept {
  Region* window = find(key).window;
  return window != nullptr && !window->invalidated_ ? window : nullptr;
}

void KeyCache::invalidate(Region& window) noexcept {
  window.invalidated_ = true;
  evict(window.key_);
}

CachedRegion& KeyCache::least_recent() noexcept {
  CachedRegion* least = &way(0);
  for (const auto& block : std::span(blocks_).first(way_count_ / block_size)) {
    CachedRegion& of_block = *std::ranges::min_element(*block, {}, &CachedRegion::last_use);
    if (of_block.last_use < least->last_use) least = &of_block;
  }
  return *least;
}

CachedRegion& KeyCache::way_to_reuse() noexcept {
  const auto release = [this](CachedRegion& entry) {
    if (entry.granted && !grantor_->try_revoke(entry.way)) return false;
    entry.granted = false;
    return true;
  };
  CachedRegion& first = least_recent();
  if (first.key != 0 && way_count_ < key_cache_size && grow()) return way(way_count_ - block_size);
  if (release(first)) return first;
  first.last_use = ++uses_;
  CachedRegion& second = least_recent();
  // The peer copies with one grant at a time.
  for (;;) {
    if (release(second)) return second;
    if (release(first)) return first;
  }
}

void KeyCache::grant(std::uint32_t key) noexcept {
  if (grantor_ == nullptr) return;
  CachedRegion& entry = find(key);
  if (entry.granted ||
      (entry.extent.rights & (DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)) == 0)
    return;
  // An invalidation can revoke only the grant of the connection that it comes on.
  const Region* window = entry.window;
  if (window == nullptr || (window->window_->only_for != nullptr && !window->invalidated_))
    publish_grant(entry);
}

bool KeyCache::grant_local(std::uint32_t key) noexcept {
  CachedRegion& entry = use(key);
  if (grantor_ == nullptr || (entry.extent.rights & local_read) == 0) return false;
  if (!entry.granted) publish_grant(entry);
  return true;
}

[[gnu::noinline]] void KeyCache::publish_grant(CachedRegion& entry) noexcept {
  grantor_->grant(entry.way, entry.key, entry.extent);
  entry.granted = true;
}

bool KeyCache::revoke_all() noexcept {
  bool revoked = true;
  for (std::size_t index = 0; index < way_count_; ++index) revoked = revoke(way(index)) && revoked;
  if (revoked) grantor_ = nullptr;
  return revoked;
}

bool KeyCache::revoke(CachedRegion& entry) noexcept {
  if (entry.granted && grantor_->revoke(entry.way)) entry.granted = false;
  return !entry.granted;
}

bool KeyCache::evict(std::uint32_t key) noexcept {
  CachedRegion* entry = cached(key);
  if (entry == nullptr) return true;  // The key was evicted meanwhile.
  if (!revoke(*entry)) return false;
  entry->key = 0;
  entry->extent = {};
  entry->window = nullptr;
  entry->last_use = 0;
  const std::lock_guard guard(table_.lock_);
  entry->unlink();
  return true;
}

}  // namespace dapl::soft
