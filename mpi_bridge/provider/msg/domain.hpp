#pragma once

#include "mpi_bridge/provider/domain.hpp"

namespace dapl::bridge::msg {

/// The domain of FI_EP_MSG endpoints.
class Domain final : public bridge::Domain {
 public:
  static Domain& of(fid_domain* handle) { return static_cast<Domain&>(bridge::Domain::of(handle)); }

  Domain(Fabric& fabric, const fi_info& info, void* context);

  /// Of a queue. Throws if the adapter has none that long.
  [[nodiscard]] std::size_t depth_for(std::size_t wanted) const;
  [[nodiscard]] bool is_under_rxm() const { return is_under_rxm_; }

 private:
  bool is_under_rxm_;
};

}  // namespace dapl::bridge::msg
