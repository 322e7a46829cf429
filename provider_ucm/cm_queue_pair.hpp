#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "dapl/hca/hca.hpp"
#include "dapl/verbs/device.hpp"
#include "dapl/verbs/registered_buffer.hpp"
#include "provider_ucm/ah_cache.hpp"
#include "provider_ucm/protocol/message.hpp"
#include "provider_ucm/protocol/options.hpp"
#include "provider_ucm/protocol/transport.hpp"

namespace dapl::ucm {

/// The UD queue pair that carries an HCA's handshakes. It has a completion channel of its own, which the CM
/// thread watches, so no other thread wakes for a message. For that thread.
class CmQueuePair final : public Transport, NonCopyable {
 public:
  using Receiver = std::function<void(std::span<const std::byte> datagram)>;

  /// Throws if the port is not active, since it then has no address.
  CmQueuePair(CmThread& thread, verbs::PortDevice& device, const Options& options, BackendObserver& observer,
              Receiver receiver);

  [[nodiscard]] const QueuePairAddress& address() const override { return address_; }
  [[nodiscard]] UcmAddress ia_address_of(const QueuePairAddress& cm_queue_pair) const noexcept override;
  QueuePairAddress resolve(const UcmAddress& peer) override;
  void forget_path(const QueuePairAddress& peer) noexcept override;
  void send(const QueuePairAddress& peer, std::span<const std::byte> datagram) noexcept override;

  /// Whether all sends have completed. Does not wait; the caller asks again.
  bool drain() noexcept;

 private:
  struct Send {
    AhCache::Handle path;
    std::uint32_t qpn;
    Datagram datagram;
  };

  void start();
  void restart(ibv_wc_status cause);
  [[nodiscard]] std::byte* slot(std::size_t index) const;
  void post_receive(std::uint32_t index);
  void post_send(Send send, bool signalled);
  [[nodiscard]] bool has_room() const { return sends_posted_ - sends_completed_ < depth_; }
  AhCache::Handle path_to(const QueuePairAddress& peer);

  void await_completions();
  void poll() noexcept;
  /// Returns whether there may be more.
  bool poll_batch();

  CmThread& thread_;
  verbs::Port& port_;
  BackendObserver& observer_;
  Receiver receiver_;
  const std::uint32_t depth_;
  const std::uint32_t sends_per_signal_;

  verbs::OwnedChannel channel_;
  BorrowedDescriptor channel_descriptor_;
  verbs::OwnedPd domain_;
  verbs::RegisteredBuffer buffer_;
  AhCache paths_;
  std::vector<AhCache::Handle> paths_in_use_;  // By the send in each slot.
  std::deque<Send> backlog_;                   // While the send queue is full.
  verbs::OwnedCq completions_;
  verbs::OwnedQp queue_pair_;
  QueuePairAddress address_;

  std::uint64_t sends_posted_ = 0;
  std::uint64_t sends_signalled_ = 0;  // Up to the last signalled one.
  std::uint64_t sends_completed_ = 0;
  std::optional<Clock::time_point> drain_deadline_;
  CmThread::Watch watch_;
  std::optional<CmThread::Timer> next_poll_;
};

}  // namespace dapl::ucm
