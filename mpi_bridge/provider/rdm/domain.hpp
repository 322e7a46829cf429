#pragma once

#include "common/sys/reactor.hpp"
#include "mpi_bridge/provider/rdm/engine.hpp"
#include "mpi_bridge/provider/rdm/registration_cache.hpp"

namespace dapl::bridge::rdm {

/// The domain of FI_EP_RDM endpoints. With FI_PROGRESS_AUTO, a thread runs its engine too.
class Domain final : public bridge::Domain, Reactor::Handler {
 public:
  static Domain& of(fid_domain* handle) { return static_cast<Domain&>(bridge::Domain::of(handle)); }

  Domain(Fabric& fabric, const fi_info& info, void* context);

  Engine& engine() { return engine_; }
  RegistrationCache& registrations() { return registrations_; }
  [[nodiscard]] bool drop_cached_registrations() const override { return registrations_.clear(); }

 private:
  void on_ready() noexcept override;

  RegistrationCache registrations_;
  Engine engine_;
  std::optional<Reactor> progress_thread_;
  std::optional<Reactor::Watch> watch_;
};

}  // namespace dapl::bridge::rdm
