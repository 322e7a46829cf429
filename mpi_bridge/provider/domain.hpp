#pragma once

#include <rdma/fi_domain.h>

#include "mpi_bridge/provider/fabric.hpp"

namespace dapl::bridge {

/// A DAT protection zone.
class Domain : public Object<Domain, fid_domain, FI_CLASS_DOMAIN> {
 public:
  Domain(Fabric& fabric, const fi_info& info, void* context);

  [[nodiscard]] Fabric& fabric() const { return *fabric_; }
  [[nodiscard]] DAT_PZ_HANDLE zone() const { return zone_.get(); }
  [[nodiscard]] bool is_under_rxm() const { return is_under_rxm_; }

 private:
  UseRef<Fabric> fabric_;
  bool is_under_rxm_;
  Owned<dat_pz_free> zone_;
};

/// A DAT LMR. An empty region has lkey and rkey 0, which are invalid.
class Registration {
 public:
  /// `access` has libfabric's FI_* access bits.
  Registration(const Domain& domain, const void* memory, std::size_t size, std::uint64_t access);

  [[nodiscard]] DAT_LMR_CONTEXT lkey() const { return lkey_; }
  [[nodiscard]] DAT_RMR_CONTEXT rkey() const { return rkey_; }

 private:
  Owned<dat_lmr_free> region_;
  DAT_LMR_CONTEXT lkey_ = 0;
  DAT_RMR_CONTEXT rkey_ = 0;
};

/// A memory descriptor is the lkey itself.
inline DAT_LMR_CONTEXT lkey_of(const void* descriptor) {
  return static_cast<DAT_LMR_CONTEXT>(reinterpret_cast<std::uintptr_t>(descriptor));
}

}  // namespace dapl::bridge
