#pragma once

#include <unistd.h>

#include <iostream>
#include <stdexcept>
#include <string>

namespace dapl::test::traffic {

/// Puts `context()` in front of what `body` throws.
void in_context(auto context, auto body) {
  try {
    body();
  } catch (const std::exception& failure) {
    throw std::runtime_error(context() + ": " + failure.what());
  }
}

/// Ends the process if `body` throws. Unwinding further would close connections, and the peer would report
/// that instead of the cause.
void or_exit(std::size_t side, auto body) {
  try {
    body();
  } catch (const std::exception& failure) {
    std::cerr << "side " + std::to_string(side) + ": " + failure.what() + '\n';
    _exit(1);
  }
}

}  // namespace dapl::test::traffic
