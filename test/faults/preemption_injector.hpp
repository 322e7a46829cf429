#pragma once

#include <ctime>

#include "test/faults/harness.hpp"

namespace dapl::test {

/// Simulates a preemption of the constructing thread, at a random point of its next call.
/// The window between a wait's last poll and its sleep is a fraction of a microsecond. An event hardly ever
/// falls into that window by chance, least of all one that comes through the connection thread.
class PreemptionInjector {
 public:
  PreemptionInjector();
  PreemptionInjector(const PreemptionInjector&) = delete;
  PreemptionInjector& operator=(const PreemptionInjector&) = delete;
  ~PreemptionInjector() { timer_delete(timer_); }

  /// Sets a timer, and returns just before the timer's signal stalls the thread.
  void arm(Jitter& jitter);

 private:
  timer_t timer_{};
};

}  // namespace dapl::test
