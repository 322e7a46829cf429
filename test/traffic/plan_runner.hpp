#pragma once

#include "test/traffic/shared_state.hpp"

namespace dapl::test::traffic {

/// Runs one side of a round, and checks all that it sees. On a failure it says why and exits with 1. No wait
/// may last as long as `limit`.
void run_side(const Plan& plan, std::size_t side, SharedState& shared, Duration limit);

}  // namespace dapl::test::traffic
