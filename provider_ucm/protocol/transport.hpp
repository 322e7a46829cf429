#pragma once

#include "common/sys/clock.hpp"
#include "dapl/cm/connection_manager.hpp"

namespace dapl::ucm {

/// What carries the protocol's datagrams: the CM queue pair, or a test's network. A peer is named by the
/// address of its own CM queue pair.
class Transport {
 public:
  /// Of the CM queue pair. It never changes.
  [[nodiscard]] virtual const QueuePairAddress& address() const = 0;
  [[nodiscard]] virtual UcmAddress ia_address_of(const QueuePairAddress& cm_queue_pair) const noexcept = 0;
  /// The reverse. Throws if no datagram can be sent there.
  virtual QueuePairAddress resolve(const UcmAddress& peer) = 0;
  /// A datagram has gone unanswered, so the way to that peer may have changed.
  virtual void forget_path(const QueuePairAddress& peer) noexcept = 0;
  /// Calls nothing back. A datagram that cannot be sent counts as lost.
  virtual void send(const QueuePairAddress& peer, std::span<const std::byte> datagram) noexcept = 0;

 protected:
  ~Transport() = default;
};

/// The protocol's clock.
class Alarm {
 public:
  [[nodiscard]] virtual Clock::time_point now() const noexcept = 0;
  /// Has Protocol::on_alarm called at that time, in place of any other.
  virtual void set_alarm(Clock::time_point time) noexcept = 0;

 protected:
  ~Alarm() = default;
};

}  // namespace dapl::ucm
