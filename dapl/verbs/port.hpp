#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "common/sys/net/socket_address.hpp"
#include "dapl/device/device.hpp"
#include "dapl/verbs/discovery.hpp"
#include "dapl/verbs/gid_table.hpp"
#include "dapl/verbs/path_settings.hpp"

namespace dapl::verbs {

/// "port 1 of mlx5_0 is DOWN, not active"; empty for a state in which the port carries traffic.
std::string inactivity(const ibv_context& context, std::uint8_t port, ibv_port_state state);

/// Of a device string "DEVICE PORT" or "DEVICE". Empty for any other.
std::optional<unsigned> port_number_in(std::span<const std::string> words);

/// A port of `device`, which may be "auto", for a connection manager that sets paths itself. Throws for
/// iWARP, and if the port lacks the GID that the user has chosen.
OpenedPort open_ib_transport_port(const std::string& device, unsigned number);

/// The best GID that a queue pair's port has announced.
Gid::Bytes best_gid_of(const QueuePairAddress& address);
bool needs_grh(const QueuePairAddress& peer);

/// One port of a verbs device, and how peers address it.
class Port : NonCopyable {
 public:
  using Gid = verbs::Gid;

  struct State {
    ibv_port_state state;
    std::uint16_t lid;
    ibv_mtu mtu;
    /// Packets from and to it carry a global routing header.
    bool needs_grh;
    /// The reference always sends from index 0, and can only be reached in the same way.
    Gid first_gid;
    /// The one that works on a routed RoCE v2 network.
    Gid best_gid;
  };

  /// `address` is the IA's, whose GID is the best if the port has it.
  Port(ibv_context* context, std::uint8_t number, const SocketAddress& address);

  [[nodiscard]] ibv_context* context() const { return context_; }
  [[nodiscard]] std::uint8_t number() const { return number_; }
  [[nodiscard]] std::uint16_t partition_index() const { return partition_index_; }
  [[nodiscard]] const PathSettings& settings() const { return settings_; }
  [[nodiscard]] ibv_port_attr query() const;
  [[nodiscard]] std::uint32_t datagram_size() const;
  [[nodiscard]] NamedAttributes named_attributes() const;
  [[nodiscard]] std::optional<InfiniBandPort> as_infiniband() const;

  // On the CM thread. Each throws if the port cannot carry traffic.

  const State& usable_state();
  /// Of one of this port's queue pairs.
  QueuePairAddress address_of(std::uint32_t qpn);
  /// Of a peer that has sent no address yet. `gid` is taken for its best, and of the same type as ours.
  QueuePairAddress peer_at(std::uint16_t lid, const Gid::Bytes& gid, std::uint32_t qpn, bool with_grh);
  ibv_ah_attr path_to(const QueuePairAddress& peer);

  /// Any thread.
  void on_change() noexcept { ++changes_; }

 private:
  [[nodiscard]] State read_state() const;

  ibv_context* context_;
  std::uint8_t number_;
  SocketAddress address_;
  PathSettings settings_;
  std::uint16_t partition_index_;
  std::atomic<std::uint32_t> changes_{0};
  std::uint32_t changes_seen_ = 0;
  State state_{};
};

}  // namespace dapl::verbs
