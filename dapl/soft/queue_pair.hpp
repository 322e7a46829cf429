#pragma once

#include <memory>

#include "dapl/soft/device_context.hpp"
#include "dapl/soft/protocol/rc_protocol.hpp"

namespace dapl::soft {

/// Sets a connection's transport up, and runs its protocol for the posts and the progress engine. While it
/// is a quiet source its transport is armed, and while it is an active one, disarmed.
class SoftQueuePair final : Source, public ConnectedQueuePair {
 public:
  SoftQueuePair(DeviceContext& device, const QueuePairSpec& spec);
  ~SoftQueuePair() override;

  [[nodiscard]] std::uint32_t number() const override { return number_; }
  [[nodiscard]] Link link() const override;
  bool post_request(Wqe& wqe) noexcept override;
  bool post_receive(Wqe& wqe) noexcept override;
  std::uint32_t post_bind(Wqe& wqe, MemoryWindow& window, const MemoryRegion* region,
                          const MrAttr& mr_attr) override;
  void stop() noexcept override;
  Drain drain() noexcept override { return protocol_.drain() ? Drain::done : Drain::peer_copies; }
  [[nodiscard]] DAT_COUNT srq_receives_held() const override { return receives_.srq_receives_held(); }
  [[nodiscard]] std::optional<Backlog> backlog() const override { return protocol_.backlog(); }

  QueuePairAddress offer() override;
  QueuePairAddress answer(const QueuePairAddress& offer) override;
  void confirm(const QueuePairAddress& answer) override;
  void start(Descriptor& stream) override;

 private:
  bool on_poll(bool is_slow) noexcept override;
  Outcome on_ready(Caller caller) noexcept override;
  bool trim() noexcept override;
  Negotiation& begin_negotiation();
  void prefetch_queues() const noexcept;

  // Under the lock:
  void post_and_schedule(Wqe& wqe) noexcept;
  void finish_post(Wqe& wqe) noexcept;
  void progress() noexcept;
  void schedule_progress() noexcept;

  DeviceContext& device_;
  BiasedLock& lock_;
  SoftCompletionQueue& request_cq_;
  // To prefetch, before the lock is taken.
  QueuePairSpec::CoreMemory core_memory_;
  std::atomic<const ShmTransport*> ring_{nullptr};
  std::atomic<const ShmChannel*> channel_{nullptr};

  std::uint32_t number_;
  std::uint8_t reads_in_;
  std::uint8_t peers_reads_in_ = 0;

  bool is_disarmed_ = false;
  bool polls_ring_ = false;  // Disarmed, on shared memory: the next poll or visit will flush a post.
  bool last_poll_found_input_ = false;
  bool sends_a_stream_ = false;  // Since the last visit.
  bool awaits_trim_ = false;

  std::unique_ptr<Negotiation> negotiation_;  // During the handshake.
  std::unique_ptr<Transport> transport_;
  KeyCache keys_;
  SoftRecvQueue receives_;
  RcProtocol protocol_;
  Engine::Attachment engine_;  // Last, so that no visit comes while the other members are destroyed.
};

}  // namespace dapl::soft
