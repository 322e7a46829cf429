#pragma once

#include <memory>
#include <optional>

#include "dapl/soft/device_context.hpp"
#include "dapl/soft/protocol/rc_protocol.hpp"

namespace dapl::soft {

/// Sets a connection's transport up, and decides which thread progresses its protocol.
///
/// In event mode the transport is armed, and the peer's traffic wakes the progress thread. Once consumers
/// poll often, the queue pair enters polling mode, which costs the peer no system call. A consumer does not
/// say when it stops polling; so the progress thread checks once a tick, and returns to event mode if no poll
/// has come.
class SoftQueuePair final : public ConnectedQueuePair, SoftCompletionQueue::Source, Reactor::Handler {
 public:
  SoftQueuePair(DeviceContext& device, const QueuePairSpec& spec);
  ~SoftQueuePair() override;

  [[nodiscard]] std::uint32_t number() const override { return number_; }
  bool post_request(Wqe& wqe) noexcept override;
  bool post_receive(Wqe& wqe) noexcept override;
  std::uint32_t post_bind(Wqe& wqe, MemoryWindow& window, const MemoryRegion* region,
                          const MrAttr& mr_attr) override;
  void stop() noexcept override;
  Drain drain() noexcept override { return protocol_.drain() ? Drain::done : Drain::peer_copies; }
  [[nodiscard]] DAT_COUNT srq_receives_held() const override { return receives_.srq_receives_held(); }

  QueuePairAddress offer() override;
  QueuePairAddress answer(const QueuePairAddress& offer) override;
  void confirm(const QueuePairAddress& answer) override;
  void start(Descriptor& stream) override;

 private:
  bool on_poll() noexcept override;
  void on_polling_stopped() noexcept override;
  void on_ready() noexcept override;
  void on_tick() noexcept override;
  /// Any thread, without the lock.
  void request_progress() noexcept;

  // Under the lock:
  void finish_post(Wqe& wqe, bool is_in_ring) noexcept;
  bool progress_for_poller() noexcept;
  void score_poll(bool arrived) noexcept;
  void add_poll_score(std::uint32_t polls) noexcept;
  void enter_event_mode() noexcept;
  void progress() noexcept;
  void schedule_progress() noexcept;

  DeviceContext& device_;
  BiasedLock& lock_;
  std::uint32_t number_;
  std::uint8_t reads_in_;
  std::uint8_t peers_reads_in_ = 0;
  Negotiation negotiation_;

  std::unique_ptr<Transport> transport_;
  std::optional<Grantor> grantor_;
  std::optional<DirectCopier> copier_;
  KeyCache keys_;
  SoftRecvQueue receives_;
  RcProtocol protocol_;

  bool polling_mode_ = false;
  bool disarmed_ = false;    // And the tick is running, so a poll has nothing to schedule.
  bool polls_ring_ = false;  // Likewise, on shared memory: the next poll or tick will flush a post.
  bool last_poll_found_input_ = false;
  std::uint32_t poll_score_ = 0;
  std::uint32_t poll_threshold_;
  std::uint32_t expected_events_ = 0;
  std::atomic<std::uint32_t> contended_polls_{0};  // Polls that found the lock taken.
  // For the tick, which should not take the lock from an active poller; as is `polled_`.
  std::atomic<bool> corked_{false};
  std::atomic<std::uint32_t> polled_ticks_{0};
  std::uint32_t consecutive_polled_ticks_ = 0;

  // Last, so that pollers and the reactor are detached before the other members are destroyed.
  CqAttachment cqs_;
  std::unique_ptr<Reactor::Watch> watch_;
};

}  // namespace dapl::soft
