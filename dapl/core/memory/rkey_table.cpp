#include "dapl/core/memory/rkey_table.hpp"

namespace dapl {

RkeyTable::Entry::Entry(RkeyTable& keys, const Mapping& mapping) : keys_(keys) {
  Table one{{0, mapping}};
  unpublished_ = one.extract(one.begin());
}

RkeyTable::Entry::~Entry() {
  if (unpublished_) return;
  const std::lock_guard guard(keys_.lock_);
  keys_.table_.erase(place_);
}

void RkeyTable::Entry::publish(DAT_RMR_CONTEXT key) noexcept {
  unpublished_.key() = key;
  const std::lock_guard guard(keys_.lock_);
  place_ = keys_.table_.insert(std::move(unpublished_));
}

bool RkeyTable::Entry::invalidated() const noexcept {
  const std::lock_guard guard(keys_.lock_);
  return place_->second.invalidated;
}

void RkeyTable::on_invalidated(DAT_RMR_CONTEXT key) noexcept {
  const std::lock_guard guard(lock_);
  if (const auto found = table_.find(key); found != table_.end()) found->second.invalidated = true;
}

Sge RkeyTable::as_sink(const DAT_RMR_TRIPLET& place, DAT_EP_HANDLE endpoint) noexcept {
  const Sge refused{
      .virtual_address = place.virtual_address, .segment_length = place.segment_length, .lmr_context = 0};
  const std::lock_guard guard(lock_);
  const auto found = table_.find(place.rmr_context);
  if (found == table_.end()) return refused;

  const auto& [mr_attr, lkey, only_for, invalidated] = found->second;
  const std::uint64_t address = place.virtual_address + mr_attr.origin();
  if (invalidated || (only_for != DAT_HANDLE_NULL && only_for != endpoint) ||
      (mr_attr.rights & DAT_MEM_PRIV_REMOTE_WRITE_FLAG) == 0 ||
      !contains(mr_attr.address(), mr_attr.memory.size(), address, place.segment_length)) {
    return refused;
  }
  return {.virtual_address = address, .segment_length = place.segment_length, .lmr_context = lkey};
}

}  // namespace dapl
