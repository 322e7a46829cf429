#pragma once

#include "dapl/device/device.hpp"
#include "dapl/verbs/driver_calls.hpp"
#include "dapl/verbs/owned.hpp"

namespace dapl::verbs {

class VerbsSrq final : public SharedReceiveQueue {
 public:
  VerbsSrq(ibv_pd* domain, DriverCalls driver, std::uint32_t depth, std::uint32_t segments,
           Observer& observer);

  bool post(Wqe& wqe) noexcept override;
  void grow(std::uint32_t depth) override;
  void set_limit(std::uint32_t limit) override;

  [[nodiscard]] ibv_srq* get() const { return queue_.get(); }
  /// For the event thread, before ibv_ack_async_event, for which ibv_destroy_srq waits.
  static Observer& observer_of(ibv_srq* queue) { return *static_cast<Observer*>(queue->srq_context); }

 private:
  DriverCalls driver_;
  std::uint32_t capacity_ = 0;
  OwnedSrq queue_;
};

}  // namespace dapl::verbs
