#pragma once

#include <sched.h>

#include "test/support/checked.hpp"

namespace dapl::test {

/// Keeps the calling thread, and the processes that it starts meanwhile, on the CPU where it is.
///
/// Soft-RoCE completes a receive before it acknowledges the send, so a receiver on another CPU can disconnect
/// in between. The reference's dapltest server does that, and its client takes the flush for a failure.
class OnOneCpu {
 public:
  OnOneCpu() {
    checked(sched_getaffinity(0, sizeof before_, &before_), "sched_getaffinity");
    cpu_set_t one{};
    const auto cpu = static_cast<unsigned>(checked(sched_getcpu(), "sched_getcpu"));
    CPU_SET(cpu, &one);
    checked(sched_setaffinity(0, sizeof one, &one), "sched_setaffinity");
  }
  OnOneCpu(const OnOneCpu&) = delete;
  OnOneCpu& operator=(const OnOneCpu&) = delete;
  ~OnOneCpu() { sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

}  // namespace dapl::test
