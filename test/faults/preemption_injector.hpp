#pragma once

#include <ctime>

#include "test/faults/harness.hpp"

namespace dapl::test {

/// Holds up the thread that made it, as the scheduler might, at some point of that thread's next call.
///
/// The way from a wait's last look to its sleep takes a fraction of a microsecond. An event hardly ever falls
/// into it by chance, least of all one that has to come through the connection thread.
class PreemptionInjector {
 public:
  PreemptionInjector();
  PreemptionInjector(const PreemptionInjector&) = delete;
  PreemptionInjector& operator=(const PreemptionInjector&) = delete;
  ~PreemptionInjector() { timer_delete(timer_); }

  /// Sets a timer, and returns at about the moment when that interrupts the thread.
  void arm(Jitter& jitter);

 private:
  timer_t timer_{};
};

}  // namespace dapl::test
