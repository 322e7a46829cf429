#pragma once

#include "common/util/error.hpp"
#include "dapl/core/ia/ia_attributes.hpp"

namespace dapl::api {

/// Arguments 3 to 6 of dat_ia_query and of the open query, checked.
class AttributeQuery {
 public:
  AttributeQuery(DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR* of_ia, DAT_PROVIDER_ATTR_MASK provider_mask,
                 DAT_PROVIDER_ATTR* of_provider)
      : of_ia_(ia_mask != 0 ? of_ia : nullptr), of_provider_(provider_mask != 0 ? of_provider : nullptr) {
    require((ia_mask & ~DAT_IA_FIELD_ALL) == 0, bad_argument(3), "unknown bits in the mask");
    require(ia_mask == 0 || of_ia != nullptr, bad_argument(4), "the place for the IA's attributes is null");
    require(provider_mask == 0 || of_provider != nullptr, bad_argument(6),
            "the place for the provider's attributes is null");
  }

  void answer(IaAttributes& attributes) const {
    if (of_ia_ != nullptr) attributes.fill(*of_ia_);
    if (of_provider_ != nullptr) attributes.fill(*of_provider_);
  }

 private:
  DAT_IA_ATTR* of_ia_;
  DAT_PROVIDER_ATTR* of_provider_;
};

}  // namespace dapl::api
