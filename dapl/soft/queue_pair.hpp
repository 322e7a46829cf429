#pragma once

#include <memory>
#include <optional>

#include "dapl/soft/device_context.hpp"
#include "dapl/soft/protocol/rc_protocol.hpp"

namespace dapl::soft {

/// Sets a connection's link up, and sees to it that somebody gives the link its turns.
///
/// Normally the pipe is armed: the peer's traffic wakes the device's thread. Once consumers poll it eagerly,
/// it is left to them, and costs the peer no system call. Nobody says when they stop; so meanwhile the thread
/// looks in once a tick, and takes over if they have not been by.
class SoftQueuePair final : public ConnectedQueuePair, SoftCompletionQueue::Source, Reactor::Handler {
 public:
  SoftQueuePair(DeviceContext& device, const QueuePairSpec& spec);
  ~SoftQueuePair() override;

  [[nodiscard]] std::uint32_t number() const override { return number_; }
  bool post_request(const WorkRequest& wr) override;
  bool post_receive(const WorkRequest& wr) override;
  std::uint32_t post_bind(const WorkRequest& wr, MemoryWindow& window, const MemoryRegion* region,
                          const MrAttr& mr_attr) override;
  void stop() noexcept override;
  Drain drain() noexcept override { return protocol_.drain() ? Drain::done : Drain::peer_copies; }
  [[nodiscard]] DAT_COUNT srq_receives_held() const override { return receives_.srq_receives_held(); }

  QueuePairAddress offer() override;
  QueuePairAddress answer(const QueuePairAddress& offer) override;
  void confirm(const QueuePairAddress& answer) override;
  void start(Descriptor& stream) override;

 private:
  bool on_poll(bool for_one) noexcept override;
  void on_polling_stopped() noexcept override;
  void on_ready() noexcept override;
  void on_tick() noexcept override;
  /// Any thread, without the lock.
  void request_progress() noexcept;

  // Under the lock:
  bool progress_for_poller() noexcept;
  void add_poll_score(std::uint32_t polls) noexcept;
  void enter_event_mode() noexcept;
  void progress() noexcept;
  void schedule_progress() noexcept;

  DeviceContext& device_;
  Lock& lock_;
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
  bool disarmed_ = false;  // And the tick is running, so there is nothing to arrange for pollers.
  bool last_poll_found_input_ = false;
  std::uint32_t poll_score_ = 0;
  std::uint32_t poll_threshold_;
  std::uint32_t expected_events_ = 0;
  std::atomic<std::uint32_t> contended_polls_{0};  // Polls that found the lock taken.
  // For the tick, which should not take the lock from a poller that is doing well.
  std::atomic<bool> polled_{false};
  std::atomic<bool> corked_{false};
  std::atomic<std::uint32_t> polled_ticks_{0};
  std::uint32_t consecutive_polled_ticks_ = 0;

  // Last, so that nobody can reach the rest when it is destroyed.
  CqAttachment cqs_;
  std::unique_ptr<Reactor::Watch> watch_;
};

}  // namespace dapl::soft
