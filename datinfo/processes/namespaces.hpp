#pragma once

#include "common/sys/descriptor.hpp"
#include "datinfo/processes/procfs.hpp"

namespace dapl::datinfo {

/// A Unix datagram socket that reaches the abstract names of that process's network namespace.
Descriptor socket_beside(const ProcessFacts& process);

}  // namespace dapl::datinfo
