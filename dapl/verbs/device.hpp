#pragma once

#include <memory>

#include "common/sys/net/socket_address.hpp"
#include "dapl/device/device.hpp"
#include "dapl/verbs/discovery.hpp"

namespace dapl::verbs {

/// A port of an RDMA adapter, through libibverbs. `address` is the IA's.
std::unique_ptr<Device> open_device(OpenedPort port, const SocketAddress& address,
                                    Device::Observer& observer);

}  // namespace dapl::verbs
