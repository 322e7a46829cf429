#pragma once

#include <atomic>

#include "dapl/os/event_thread.hpp"
#include "dapl/os/port_range.hpp"
#include "dapl/os/silence_watch.hpp"
#include "dapl/os/socket_address.hpp"
#include "dapl/soft/linger.hpp"
#include "dapl/soft/negotiation.hpp"
#include "dapl/soft/regions.hpp"

namespace dapl::soft {

/// What a device's queue pairs share.
struct DeviceContext {
  SocketAddress address;
  LinkKind allowed_link;
  std::uint32_t max_inline;
  PortRange datagram_ports{};
  std::atomic<std::uint32_t> last_queue_pair{0};
  RegionTable regions{};
  EventThread thread{"dapl-progress"};
  Linger linger{thread};
  SilenceWatch silence{thread};
};

}  // namespace dapl::soft
