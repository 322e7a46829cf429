#include "dapl/core/memory/lmr.hpp"

#include <algorithm>

namespace dapl {

Lmr::Lmr(IaContext& ia, Pz& zone, const MrAttr& mr_attr, DAT_MEM_TYPE type,
         DAT_REGION_DESCRIPTION description)
    : Object(handle_type, ia),
      zone_(&zone),
      mr_attr_(mr_attr),
      type_(type),
      description_(description),
      region_(zone.domain().register_memory(mr_attr)) {
  if (type == DAT_MEM_TYPE_SHARED_VIRTUAL) {
    std::ranges::copy(*description.for_shared_memory.shared_memory_id, shared_memory_id_);
    description_.for_shared_memory.shared_memory_id = &shared_memory_id_;
  }
  if ((mr_attr.rights & remote_rights) != 0) {
    rkey_entry_.emplace(zone.rkeys(), RkeyTable::Mapping{mr_attr, region_->lkey()});
    rkey_entry_->publish(region_->rkey());
  }
}

DAT_LMR_PARAM Lmr::query() const {
  return {.ia_handle = ia().consumer_handle(),
          .mem_type = type_,
          .region_desc = description_,
          .length = mr_attr_.memory.size(),
          .pz_handle = handle_of(zone_),
          .mem_priv = mr_attr_.rights,
          .va_type = mr_attr_.zero_based ? DAT_VA_TYPE_ZB : DAT_VA_TYPE_VA,
          .lmr_context = region_->lkey(),
          .rmr_context = rkey(),
          .registered_size = mr_attr_.memory.size(),
          .registered_address = mr_attr_.address()};
}

}  // namespace dapl
