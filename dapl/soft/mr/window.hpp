#pragma once

#include <memory>
#include <vector>

#include "dapl/soft/mr/regions.hpp"

namespace dapl::soft {

/// Each bind makes a region of its own, which takes effect when the bind is posted.
class SoftWindow final : public MemoryWindow {
 public:
  SoftWindow(RegionTable& table, const ProtectionDomain& domain, DAT_RMR_SCOPE scope)
      : table_(table), domain_(domain), scope_(scope) {}

  /// Under the lock of `keys`, which belong to the queue pair that binds. Without `mr_attr`, unbinds.
  std::uint32_t bind(KeyCache& keys, const MrAttr* mr_attr) {
    ended_.reserve(ended_.size() + 1);
    std::unique_ptr<Region> next;
    if (mr_attr != nullptr) {
      next =
          std::make_unique<Region>(table_, domain_, *mr_attr,
                                   Region::Window{.only_for = scope_ == DAT_RMR_SCOPE_EP ? &keys : nullptr});
    }
    if (current_) {
      keys.invalidate(*current_);
      ended_.push_back(
          std::move(current_));  // Destroying the region takes the locks of the connections that cache it.
    }
    current_ = std::move(next);
    return current_ ? current_->rkey() : 0;
  }

  void await_invalidations() noexcept override { ended_.clear(); }

 private:
  RegionTable& table_;
  const ProtectionDomain& domain_;
  DAT_RMR_SCOPE scope_;
  std::unique_ptr<Region> current_;
  std::vector<std::unique_ptr<Region>> ended_;
};

}  // namespace dapl::soft
