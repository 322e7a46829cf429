#pragma once

#include <cstdint>

#include "test/support/paths.hpp"
#include "test/support/process.hpp"

namespace dapl::test {

/// What one interop_peer runs on.
struct PeerSetup {
  paths::Tree stack;
  Environment environment{};
};

/// Runs two peers on the target's entry, and checks that each passes on its own stack. Returns what both have
/// written to standard error.
std::string check_exchange(const PeerSetup& listening, const PeerSetup& connecting, std::uint64_t qualifier);

}  // namespace dapl::test
