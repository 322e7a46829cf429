#pragma once

#include "dapl/verbs/ibv_queue_pair.hpp"

namespace dapl::verbs {

/// Moves a UD queue pair from INIT to RTS.
void activate_datagram_qp(ibv_qp* queue_pair);

class VerbsDatagramQueuePair final : public DatagramQueuePair {
 public:
  VerbsDatagramQueuePair(DeviceContext& device, const QueuePairSpec& spec) : qp_(device, spec, IBV_QPT_UD) {}

  [[nodiscard]] std::uint32_t number() const override { return qp_.get()->qp_num; }
  [[nodiscard]] Link link() const override { return {"verbs"}; }
  bool post_request(Wqe& wqe) noexcept override;
  bool post_receive(Wqe& wqe) noexcept override { return qp_.post_receive(wqe); }
  [[nodiscard]] bool has_stopped() const noexcept override { return qp_.has_stopped(); }
  void stop() noexcept override { qp_.stop(); }
  Drain drain() noexcept override { return qp_.drain(); }
  [[nodiscard]] DAT_COUNT srq_receives_held() const override { return DAT_VALUE_UNKNOWN; }

  QueuePairAddress activate() override;
  std::unique_ptr<AddressHandle> create_address_handle(const QueuePairAddress& peer) override;

 private:
  IbvQueuePair qp_;
  bool ready_ = false;
};

}  // namespace dapl::verbs
