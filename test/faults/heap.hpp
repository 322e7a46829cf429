#pragma once

#include <cstddef>

/// This program has its own malloc, which counts and fails the calls of the libraries under test. A build
/// with a sanitizer has the sanitizer's instead, and then nothing is counted and nothing fails.
namespace dapl::test::heap {

/// Blocks that are allocated now, by any thread.
std::ptrdiff_t blocks_in_use();

/// Until destroyed: lets `successes` allocations succeed, and then fails the next `failures`.
class Shortage {
 public:
  Shortage(std::ptrdiff_t successes, std::ptrdiff_t failures);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();
};

/// Whether an allocation has failed since the last Shortage began.
bool has_failed();

}  // namespace dapl::test::heap
