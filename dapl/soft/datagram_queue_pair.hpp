#pragma once

#include <memory>
#include <optional>

#include "dapl/soft/device_context.hpp"
#include "dapl/soft/protocol/frame.hpp"
#include "dapl/soft/protocol/recv_queue.hpp"

namespace dapl::soft {

/// Unreliable datagrams, over a UDP socket on the IA's address. The QPN that a peer sees is the socket's
/// port.
class SoftDatagramQueuePair final : public DatagramQueuePair, Source {
 public:
  SoftDatagramQueuePair(DeviceContext& device, const QueuePairSpec& spec);
  ~SoftDatagramQueuePair() override;

  [[nodiscard]] std::uint32_t number() const override { return number_; }
  [[nodiscard]] Link link() const override { return {"udp"}; }
  bool post_request(Wqe& wqe) noexcept override;
  bool post_receive(Wqe& wqe) noexcept override;
  void stop() noexcept override;
  Drain drain() noexcept override { return Drain::done; }
  [[nodiscard]] DAT_COUNT srq_receives_held() const override { return receives_.srq_receives_held(); }
  /// A send finishes within its post.
  [[nodiscard]] std::optional<Backlog> backlog() const override { return Backlog{}; }

  QueuePairAddress activate() override;
  std::unique_ptr<AddressHandle> create_address_handle(const QueuePairAddress& peer) override;

 private:
  Outcome on_ready(Caller caller) noexcept override;

  // Under the lock:
  Status send(Wqe& wqe) noexcept;
  /// Returns whether anything had arrived.
  bool progress() noexcept;
  void deliver(std::span<const std::byte> message, bool solicited) noexcept;

  DeviceContext& device_;
  BiasedLock& lock_;
  QueuePair::Observer& observer_;
  std::uint32_t number_;
  std::size_t buffer_size_;
  WorkQueue& requests_;
  SoftCompletionQueue& request_completions_;
  KeyCache keys_;
  SoftRecvQueue receives_;
  Descriptor socket_;
  bool stopped_ = false;
  Engine::Attachment engine_;  // Last, so that no visit comes while the other members are destroyed.
};

}  // namespace dapl::soft
