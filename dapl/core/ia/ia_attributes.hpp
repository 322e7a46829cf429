#pragma once

#include <dat2/udat.h>

#include <vector>

#include "dapl/hca/hca.hpp"

namespace dapl {

/// What dat_ia_query reports. The pointers in its answers last as long as this object, which may
/// outlast the HCA.
class IaAttributes : NonCopyable {
 public:
  IaAttributes(const DAT_PROVIDER_INFO& info, const Hca& hca);

  void fill(DAT_IA_ATTR& attributes);
  void fill(DAT_PROVIDER_ATTR& attributes);

  /// The IA's own copy, since some consumers write a port into it.
  DAT_IA_ADDRESS_PTR address() { return address_.get(); }

 private:
  const DAT_PROVIDER_INFO& info_;
  DeviceInfo device_;
  std::size_t max_private_data_;
  IaAddress address_;
  NamedAttributes named_;
  std::vector<DAT_NAMED_ATTR> named_pointers_;
};

}  // namespace dapl
