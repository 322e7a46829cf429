#pragma once

#include <memory>

#include "common/sys/net/socket_address.hpp"
#include "dapl/device/device.hpp"
#include "dapl/verbs/port.hpp"

namespace dapl::verbs {

/// A port of an RDMA adapter, through libibverbs.
class PortDevice : public Device {
 public:
  /// For a connection manager that has verbs objects of its own. Their contexts are null, and a failure of
  /// one counts as the device's.
  virtual Port& port() = 0;
};

constexpr const char* cm_queue_pair_failed = "the connection manager's queue pair has failed";

/// `address` is the IA's, or empty if that is no IP address.
std::unique_ptr<PortDevice> open_device(OpenedPort port, const SocketAddress& address,
                                        Device::Observer& observer);

}  // namespace dapl::verbs
