#pragma once

#include <chrono>

#include "datinfo/report.hpp"

namespace dapl::datinfo::check {

/// Runs the checks in a child process, so that a driver that hangs or crashes fails one check and no more.
/// The caller must not yet have opened an entry, since rdma-core's state does not survive a fork. On return,
/// a thread of the caller's process may still be stuck in the driver.
CheckReport check_entry(const std::string& entry, std::chrono::seconds check_timeout);

}  // namespace dapl::datinfo::check
