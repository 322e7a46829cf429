#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_rma.h>

#include <functional>
#include <unordered_map>

#include "mpi_bridge/provider/fabric.hpp"

namespace dapl::bridge {

/// A DAT protection zone, and the program's memory regions in it. Each kind of endpoint has a subclass.
class Domain : public Object<Domain, fid_domain, FI_CLASS_DOMAIN> {
 public:
  /// The receives or the requests of a DAT endpoint.
  struct Queue {
    DAT_EVD_HANDLE completions;
    std::size_t depth;
  };

  class Region;

  virtual ~Domain() = default;

  [[nodiscard]] Fabric& fabric() const { return *fabric_; }
  [[nodiscard]] DAT_PZ_HANDLE zone() const { return zone_.get(); }

  /// The caller frees the endpoint.
  [[nodiscard]] DAT_EP_HANDLE create_endpoint(Queue receives, Queue requests, DAT_EVD_HANDLE events,
                                              std::size_t segments,
                                              DAT_SRQ_HANDLE srq = DAT_HANDLE_NULL) const;

  /// Calls `use` if the range lies in a region that has this key and all of `access`. The region stays open
  /// meanwhile.
  bool use_region(const fi_rma_iov& range, std::uint64_t access, const std::function<void()>& use);

  /// Returns whether there were any.
  [[nodiscard]] virtual bool drop_cached_registrations() const { return false; }

 protected:
  Domain(Fabric& fabric, fi_ops_domain& operations, void* context);

 private:
  UseRef<Fabric> fabric_;
  Owned<dat_pz_free> zone_;
  std::mutex regions_mutex_;
  std::unordered_map<std::uint64_t, const Region*> regions_;  // By key.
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

inline DAT_VADDR address_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

}  // namespace dapl::bridge
