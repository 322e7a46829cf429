#pragma once

#include "dapl/verbs/ibv_queue_pair.hpp"

namespace dapl::verbs {

class VerbsDatagramQueuePair final : public DatagramQueuePair {
 public:
  VerbsDatagramQueuePair(DeviceContext& device, const QueuePairSpec& spec)
      : native_(device, spec, IBV_QPT_UD) {}

  [[nodiscard]] std::uint32_t number() const override { return native_.get()->qp_num; }
  bool post_request(const Work& work) override;
  bool post_receive(const Work& work) override { return native_.post_receive(work); }
  [[nodiscard]] bool has_stopped() const noexcept override { return native_.has_stopped(); }
  void stop() noexcept override { native_.stop(); }
  Drain drain() noexcept override { return native_.drain(); }
  [[nodiscard]] DAT_COUNT shared_receives_held() const override { return DAT_VALUE_UNKNOWN; }

  QueuePairAddress announce() override;
  std::unique_ptr<Route> route_to(const QueuePairAddress& peer) override;

 private:
  NativeQueuePair native_;
  bool ready_ = false;
};

}  // namespace dapl::verbs
