#include "dapl/core/memory/lmr.hpp"

#include <algorithm>

namespace dapl {

Lmr::Lmr(Ia& ia, Pz& zone, const Exposure& exposure, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description)
    : Object(handle_type, ia),
      zone_(&zone),
      exposure_(exposure),
      type_(type),
      description_(description),
      region_(zone.domain().register_memory(exposure)) {
  if (type == DAT_MEM_TYPE_SHARED_VIRTUAL) {
    std::ranges::copy(*description.for_shared_memory.shared_memory_id, shared_memory_id_);
    description_.for_shared_memory.shared_memory_id = &shared_memory_id_;
  }
  if ((exposure.rights & remote_rights) != 0) {
    listing_.emplace(ia.remote_keys(), RemoteKeys::Meaning{exposure, region_->local_key()});
    listing_->publish(region_->remote_key());
  }
}

DAT_LMR_PARAM Lmr::query() const {
  return {.ia_handle = ia().consumer_handle(),
          .mem_type = type_,
          .region_desc = description_,
          .length = exposure_.memory.size(),
          .pz_handle = handle_of(zone_),
          .mem_priv = exposure_.rights,
          .va_type = exposure_.zero_based ? DAT_VA_TYPE_ZB : DAT_VA_TYPE_VA,
          .lmr_context = region_->local_key(),
          .rmr_context = remote_key(),
          .registered_size = exposure_.memory.size(),
          .registered_address = exposure_.address()};
}

}  // namespace dapl
