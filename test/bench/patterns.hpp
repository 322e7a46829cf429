#pragma once

#include "test/bench/connection.hpp"
#include "test/bench/costs.hpp"

namespace dapl::bench {

/// Runs the client's part of the plan, and returns the time for one message, one way.
Microseconds drive(Connection& connection);
void serve(Connection& connection);

}  // namespace dapl::bench
