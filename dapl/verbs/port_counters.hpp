#pragma once

#include <infiniband/verbs.h>

#include "dapl/device/device.hpp"

namespace dapl::verbs {

/// As Device::port_counters, from sysfs.
PortCounters read_port_counters(const ibv_device& device, unsigned port, DAT_IA_COUNTER_TYPE group);

}  // namespace dapl::verbs
