#pragma once

#include <atomic>

#include "common/sys/cross_memory.hpp"
#include "common/sys/membarrier.hpp"
#include "common/sys/net/liveness_monitor.hpp"
#include "common/sys/net/port_range.hpp"
#include "common/sys/net/socket_address.hpp"
#include "common/sys/reactor.hpp"
#include "dapl/soft/mr/regions.hpp"
#include "dapl/soft/negotiation.hpp"
#include "dapl/soft/tcp/linger.hpp"

namespace dapl::soft {

/// What a device's queue pairs share.
struct DeviceContext {
  /// Without the lock.
  void allow_bias(BiasedLock& lock) const noexcept {
    const std::lock_guard guard(lock);
    if (has_membarrier) lock.allow_bias();
  }

  SocketAddress address;
  LinkKind wanted_link;
  std::uint32_t max_inline;
  bool has_membarrier = membarrier::register_process();  // Before the thread starts, while that is quick.
  PortRange datagram_ports{};
  std::atomic<std::uint32_t> last_queue_pair{0};
  RegionTable regions{};
  Reactor reactor{"dapl-progress"};
  Engine engine{reactor, wanted_link != LinkKind::tcp};
  SegmentTable segments{engine};
  LinkKind allowed_link = engine.ready_map_file() != nullptr ? wanted_link : LinkKind::tcp;
  std::uint32_t pid_namespace = cross_memory::own_pid_namespace();
  Linger linger{reactor};
  LivenessMonitor liveness{reactor};
};

}  // namespace dapl::soft
