#pragma once

#include <optional>

#include "dapl/device/device.hpp"
#include "dapl/soft/shm/shm_bootstrap.hpp"

namespace dapl::soft {

/// The most that DAPL_SOFT_LINK allows, or that two ends have agreed on; in rising order.
enum class LinkKind : std::uint8_t { tcp = 1, ring = 2, direct = 3 };

/// One end's part in choosing a connection's transport. The steps are those of QueuePair's handshake.
class Negotiation {
 public:
  Negotiation(LinkKind allowed, bool has_srq) : kind_(allowed), has_srq_(has_srq) {}

  QueuePairAddress::Details offer();
  QueuePairAddress::Details answer(const QueuePairAddress::Details& offer);
  void confirm(const QueuePairAddress::Details& answer);

  [[nodiscard]] LinkKind kind() const { return kind_; }
  /// Whether the link is direct, and this end can tell when a copy of the peer's has ended.
  [[nodiscard]] bool may_grant() const { return may_grant_; }
  [[nodiscard]] bool peer_has_srq() const { return peer_has_srq_; }
  /// Unless the kind is tcp.
  LocalChannel take_channel() { return std::move(channel_); }

 private:
  LinkKind kind_;
  bool has_srq_;
  bool peer_has_srq_ = false;
  bool may_grant_ = false;
  std::optional<ShmBootstrap> bootstrap_;
  LocalChannel channel_{};
};

}  // namespace dapl::soft
