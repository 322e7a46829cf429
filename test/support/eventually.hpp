#pragma once

#include <chrono>
#include <concepts>
#include <thread>

namespace dapl::test {

using Duration = std::chrono::milliseconds;

/// How long to wait for something that must happen. Only a failing test waits this long, so it
/// allows for an emulated guest on a loaded machine.
constexpr Duration test_timeout = std::chrono::seconds(60);

/// Polls for a state that raises no event. False if the state is not reached within `limit`.
[[nodiscard]] bool eventually(std::predicate auto&& holds, Duration limit = test_timeout) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!holds()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(Duration(5));
  }
  return true;
}

}  // namespace dapl::test
