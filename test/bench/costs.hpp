#pragma once

#include <chrono>
#include <cstdint>

#include "test/bench/adapter.hpp"

/// What things cost that are not messages.
namespace dapl::bench {

using Microseconds = std::chrono::duration<double, std::micro>;

/// The time to register one region and to free it, while `count` are made and then all freed.
Microseconds time_registrations(Adapter& adapter, std::uint32_t count);

/// This process's resident set, with the shared pages that it has touched.
double resident_kibibytes();

struct IdleCost {
  Microseconds processor_time;
  long wake_ups;
};
/// What this process's other threads do while the caller sleeps for a second.
IdleCost watch_idle_second();

}  // namespace dapl::bench
