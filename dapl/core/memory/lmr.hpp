#pragma once

#include <memory>
#include <optional>

#include "dapl/core/memory/pz.hpp"

namespace dapl {

class Lmr final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_LMR;

  /// `type` and `description` are how the consumer named the memory.
  Lmr(IaContext& ia, Pz& zone, const MrAttr& mr_attr, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description);

  [[nodiscard]] Pz& zone() const { return *zone_; }
  [[nodiscard]] const MrAttr& mr_attr() const { return mr_attr_; }
  [[nodiscard]] const MemoryRegion& region() const { return *region_; }
  /// 0 without a remote right.
  [[nodiscard]] DAT_RMR_CONTEXT rkey() const { return rkey_entry_ ? region_->rkey() : 0; }
  [[nodiscard]] DAT_LMR_PARAM query() const;

 private:
  UseRef<Pz> zone_;
  MrAttr mr_attr_;
  DAT_MEM_TYPE type_;
  DAT_REGION_DESCRIPTION description_;
  char shared_memory_id_[DAT_LMR_COOKIE_SIZE]{};
  std::unique_ptr<MemoryRegion> region_;
  std::optional<RkeyTable::Entry> rkey_entry_;
};

}  // namespace dapl
