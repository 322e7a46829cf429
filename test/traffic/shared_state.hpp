#pragma once

#include <atomic>

#include "test/conformance/fixture/objects.hpp"
#include "test/traffic/plan.hpp"

namespace dapl::test::traffic {

/// What one side has done to a connection, from the mildest. A disruption is announced beforehand, and
/// decides which failures either side may see from then on.
enum class Disruption { none, graceful, abrupt, killed, access_error };

struct EndpointState {
  DAT_VADDR target_address = 0;
  std::array<DAT_RMR_CONTEXT, max_keys> target_keys{};
  std::atomic<DAT_RMR_CONTEXT> window_key{0};
  std::atomic<std::size_t> posted{0};     ///< Requests, counted before the call.
  std::atomic<std::size_t> succeeded{0};  ///< Requests known to have succeeded.
  std::atomic<Disruption> disruption{Disruption::none};

  void announce(Disruption worse) {
    Disruption before = disruption;
    while (before < worse && !disruption.compare_exchange_strong(before, worse)) continue;
  }
};

enum class Phase { starting, listening, running, finished };

struct ProcessState {
  pid_t pid = 0;
  Destination destination;
  std::atomic<Phase> phase{Phase::starting};
  std::atomic<std::size_t> step{0};
  std::atomic<std::size_t> signals{0};
  std::array<EndpointState, max_connections> endpoints;
};

/// What the processes of a round know of each other outside DAT. Kept in shared memory, so that it outlives a
/// killed process.
using SharedState = std::array<ProcessState, 2>;

}  // namespace dapl::test::traffic
