#pragma once

#include <memory>

#include "common/sys/net/socket_address.hpp"
#include "dapl/device/device.hpp"

namespace dapl::soft {

/// The software device: shared memory between processes of one user on one host, and TCP otherwise.
std::unique_ptr<Device> open_device(const SocketAddress& address);

}  // namespace dapl::soft
