#include "mpi_bridge/provider/rdm/registration_cache.hpp"

#include <list>
#include <map>
#include <tuple>

#include "common/sys/per_process.hpp"
#include "common/util/text.hpp"
#include "mpi_bridge/provider/rdm/buffers.hpp"
#include "mpi_bridge/provider/rdm/unmap_monitor.hpp"

namespace dapl::bridge::rdm {

/// Where registration pins, all domains of a process share one, since a page can have only one userfaultfd.
class RegistrationCache::Table {
 public:
  static std::shared_ptr<Table> share(std::size_t budget) {
    struct Shared {
      std::mutex mutex;
      std::weak_ptr<Table> table;
    };
    Shared& shared = PerProcess<Shared>::get();
    const std::lock_guard guard(shared.mutex);
    std::shared_ptr<Table> table = shared.table.lock();
    if (!table) shared.table = table = std::make_shared<Table>(budget, std::make_unique<UnmapMonitor>());
    return table;
  }

  Table(std::size_t budget, std::unique_ptr<UnmapMonitor> monitor)
      : monitor_(std::move(monitor)), budget_(budget) {}

  using Key = std::tuple<const bridge::Domain*, std::uint64_t, std::uintptr_t>;  // With access and address.

  /// Looks at the entry that begins last, at or before the key's address.
  Handle find(const Key& key, std::size_t length) {
    const std::lock_guard guard(mutex_);
    if (!drop_departed()) return nullptr;
    auto place = index_.upper_bound(key);
    if (place == index_.begin()) return nullptr;
    const auto entry = (--place)->second;
    const auto& [domain, access, begin] = entry->key;
    if (domain != std::get<0>(key) || access != std::get<1>(key) ||
        std::get<2>(key) + length > begin + entry->length)
      return nullptr;
    entries_.splice(entries_.end(), entries_, entry);
    return entry->registration.lock();
  }

  /// The memory is the caller's until its transfer ends, and so cannot have gone since it was registered.
  void add(const Key& key, const iovec& memory, const Handle& registration) {
    const std::lock_guard guard(mutex_);
    if (memory.iov_len > budget_) return;
    if (const auto shorter = index_.find(key); shorter != index_.end()) evict(shorter->second);
    while (index_.size() >= max_entries || memory.iov_len > budget_ - bytes_) evict(entries_.begin());
    const Range pages = UnmapMonitor::pages_of(memory.iov_base, memory.iov_len);
    if (monitor_ && !monitor_->watch(pages)) return;
    // Unwatched, a key would open whatever is mapped there later. So a peer's ends with the last transfer.
    const bool is_kept = monitor_ || (std::get<1>(key) & FI_REMOTE_READ) == 0;
    Entries added{{key, memory.iov_len, pages, registration, is_kept ? registration : nullptr}};
    index_.emplace(key, added.begin());
    entries_.splice(entries_.end(), added);
    bytes_ += memory.iov_len;
  }

  bool clear() {
    const std::lock_guard guard(mutex_);
    const bool had_any = !entries_.empty();
    while (!entries_.empty()) evict(entries_.begin());
    return had_any;
  }

  void forget(const bridge::Domain& domain) {
    const std::lock_guard guard(mutex_);
    while (true) {
      const auto first = index_.lower_bound({&domain, 0, 0});
      if (first == index_.end() || std::get<0>(first->first) != &domain) return;
      evict(first->second);
    }
  }

 private:
  static constexpr std::size_t max_entries = 1024;

  using Range = UnmapMonitor::Range;
  struct Cached {
    Key key;
    std::size_t length;
    Range pages;
    Handle::weak_type registration;
    Handle kept;
  };
  using Entries = std::list<Cached>;

  /// Drops the entries whose pages have left. False if it may have missed some.
  bool drop_departed() {
    if (!monitor_) return true;
    const bool is_settled = monitor_->is_settled();
    while (const auto pages = monitor_->take()) drop_overlapping(*pages);
    return is_settled;
  }

  /// Each watched range splits a mapping, and a process may have only so many. So the watch ends with the
  /// entry, but for the pages that other entries need.
  void evict(Entries::iterator entry) {
    const Range pages = entry->pages;
    bytes_ -= entry->length;
    index_.erase(entry->key);
    entries_.erase(entry);
    if (!monitor_) return;
    std::vector<Range> needed;
    for (const Cached& other : entries_) {
      if (other.pages.overlaps(pages)) needed.push_back(other.pages);
    }
    needed.push_back({pages.end, pages.end});
    std::ranges::sort(needed, {}, &Range::begin);
    std::uintptr_t begin = pages.begin;
    for (const Range& other : needed) {
      if (begin < other.begin) monitor_->unwatch({begin, other.begin});
      begin = std::max(begin, other.end);
    }
  }

  void drop_overlapping(Range pages) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const auto present = entry++;
      if (present->pages.overlaps(pages)) evict(present);
    }
  }

  // The monitor's thread goes last: whatever is freed before it may be watched.
  std::unique_ptr<UnmapMonitor> monitor_;
  std::size_t budget_;
  std::mutex mutex_;
  Entries entries_;  // The least recently used first.
  std::map<Key, Entries::iterator> index_;
  std::size_t bytes_ = 0;
};

RegistrationCache::RegistrationCache(const bridge::Domain& domain) : domain_(domain) {
  try {
    const std::size_t budget = pinning_budget(domain);
    table_ =
        domain.fabric().entry().is_software ? std::make_shared<Table>(budget, nullptr) : Table::share(budget);
  } catch (const std::exception& failure) {
    log_info(text("registrations are not cached: {}", failure.what()));
  }
}

RegistrationCache::~RegistrationCache() {
  if (table_) translating_errors([this] { table_->forget(domain_); });
}

RegistrationCache::Handle RegistrationCache::acquire(const iovec& memory, std::uint64_t access) {
  const Table::Key key{&domain_, access, address_of(memory.iov_base)};
  if (Handle found = table_ ? table_->find(key, memory.iov_len) : nullptr) return found;
  Handle made = std::make_shared<const Registration>(domain_, memory.iov_base, memory.iov_len, access);
  if (table_) table_->add(key, memory, made);
  return made;
}

bool RegistrationCache::clear() const { return table_ && table_->clear(); }

}  // namespace dapl::bridge::rdm
