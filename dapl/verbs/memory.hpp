#pragma once

#include "dapl/device/device.hpp"
#include "dapl/verbs/driver_calls.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {

class VerbsWindow final : public MemoryWindow {
 public:
  VerbsWindow(ibv_pd* domain, DAT_RMR_SCOPE scope);

  /// As ConnectedQueuePair::post_bind. `request` has its id and flags.
  std::uint32_t post_bind(ibv_qp* queue_pair, ibv_send_wr request, const MemoryRegion* region,
                          const MrAttr& mr_attr);

 private:
  OwnedMw window_;
  ibv_mr* bound_to_ = nullptr;
};

class VerbsDomain final : public ProtectionDomain {
 public:
  VerbsDomain(ibv_context* context, const DeviceInfo& device, DriverCalls driver);

  std::unique_ptr<MemoryRegion> register_memory(const MrAttr& mr_attr) override;
  std::unique_ptr<MemoryWindow> create_window(DAT_RMR_SCOPE scope) override;
  std::unique_ptr<SharedReceiveQueue> create_srq(std::uint32_t depth, std::uint32_t segments,
                                                 BiasedLock& lock,
                                                 SharedReceiveQueue::Observer& observer) override;

  [[nodiscard]] ibv_pd* get() const { return domain_.get(); }

 private:
  const DeviceInfo& device_;
  DriverCalls driver_;
  OwnedPd domain_;
};

}  // namespace dapl::verbs
