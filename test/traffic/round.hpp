#pragma once

#include "test/support/eventually.hpp"
#include "test/traffic/plan.hpp"

namespace dapl::test::traffic {

/// Runs a plan in two new processes. If it fails, says where each was, and returns false.
bool run_round(const Plan& plan, std::uint64_t seed, Duration limit);

}  // namespace dapl::test::traffic
