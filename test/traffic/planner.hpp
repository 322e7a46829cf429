#pragma once

#include "test/traffic/plan.hpp"

namespace dapl::test::traffic {

Plan make_plan(std::uint64_t seed, bool soft_device);

}  // namespace dapl::test::traffic
