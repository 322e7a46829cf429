#pragma once

#include "dapl/verbs/ibv_queue_pair.hpp"

namespace dapl::verbs {

/// A reliable-connected queue pair. scm connects it through the handshake; cma through `modify`.
class VerbsQueuePair final : public ConnectedQueuePair {
 public:
  VerbsQueuePair(DeviceContext& device, const QueuePairSpec& spec);

  [[nodiscard]] std::uint32_t number() const override { return native_.get()->qp_num; }
  bool post_request(const Work& work) override;
  bool post_receive(const Work& work) override { return native_.post_receive(work); }
  std::uint32_t post_bind(const Work& work, MemoryWindow& window, const MemoryRegion* region,
                          const Exposure& exposure) override;
  [[nodiscard]] bool has_stopped() const noexcept override { return native_.has_stopped(); }
  void stop() noexcept override { native_.stop(); }
  Drain drain() noexcept override { return native_.drain(); }
  [[nodiscard]] DAT_COUNT shared_receives_held() const override { return DAT_VALUE_UNKNOWN; }

  QueuePairAddress offer() override;
  QueuePairAddress answer(const QueuePairAddress& offer) override;
  void confirm(const QueuePairAddress& answer) override;
  void start(Descriptor& /*stream*/) override {}

  [[nodiscard]] const Capabilities& capabilities() const { return native_.capabilities(); }
  [[nodiscard]] bool shares_receives() const { return native_.get()->srq != nullptr; }
  [[nodiscard]] std::uint8_t reads_in() const { return reads_in_; }
  [[nodiscard]] std::uint8_t reads_out() const { return reads_out_; }
  void modify(ibv_qp_attr& attributes, int mask) { native_.modify(attributes, mask); }

 private:
  bool post_any_request(const Work& work);
  /// Returns the MTU that both ends can use.
  ibv_mtu connect_to(const QueuePairAddress& peer);

  std::uint8_t reads_in_;
  std::uint8_t reads_out_;
  NativeQueuePair native_;
};

}  // namespace dapl::verbs
