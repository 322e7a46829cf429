#pragma once

#include <sys/types.h>

#include "common/sys/descriptor.hpp"

namespace dapl::datinfo {

/// A Unix datagram socket that reaches the abstract names of that process's network namespace.
Descriptor socket_beside(pid_t process);

}  // namespace dapl::datinfo
