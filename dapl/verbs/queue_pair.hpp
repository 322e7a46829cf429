#pragma once

#include "dapl/verbs/ibv_queue_pair.hpp"

namespace dapl::verbs {

/// A reliable-connected queue pair. scm and ucm connect it through the handshake; cma through `modify`.
class VerbsQueuePair final : public ConnectedQueuePair {
 public:
  VerbsQueuePair(DeviceContext& device, const QueuePairSpec& spec);

  [[nodiscard]] std::uint32_t number() const override { return qp_.get()->qp_num; }
  [[nodiscard]] Link link() const override { return {"verbs"}; }
  bool post_request(Wqe& wqe) noexcept override;
  bool post_receive(Wqe& wqe) noexcept override { return qp_.post_receive(wqe); }
  std::uint32_t post_bind(Wqe& wqe, MemoryWindow& window, const MemoryRegion* region,
                          const MrAttr& mr_attr) override;
  [[nodiscard]] bool has_stopped() const noexcept override { return qp_.has_stopped(); }
  void stop() noexcept override { qp_.stop(); }
  Drain drain() noexcept override { return qp_.drain(); }
  [[nodiscard]] DAT_COUNT srq_receives_held() const override { return DAT_VALUE_UNKNOWN; }

  QueuePairAddress offer() override;
  QueuePairAddress answer(const QueuePairAddress& offer) override;
  void confirm(const QueuePairAddress& answer) override;
  void start(Descriptor& /*stream*/) override {}

  [[nodiscard]] const Capabilities& capabilities() const { return qp_.capabilities(); }
  [[nodiscard]] bool shares_receives() const { return qp_.get()->srq != nullptr; }
  [[nodiscard]] std::uint8_t reads_in() const { return reads_in_; }
  [[nodiscard]] std::uint8_t reads_out() const { return reads_out_; }
  void modify(ibv_qp_attr& attributes, int mask) { qp_.modify(attributes, mask); }

 private:
  /// Returns the MTU that both ends can use.
  ibv_mtu connect_to(const QueuePairAddress& peer);

  std::uint8_t reads_in_;
  std::uint8_t reads_out_;
  IbvQueuePair qp_;
};

}  // namespace dapl::verbs
