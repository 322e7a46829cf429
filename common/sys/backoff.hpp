#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "common/util/no_cancellation.hpp"

namespace dapl {

/// Exponential back-off, for polling a state whose change the kernel or the adapter does not announce.
class Backoff {
 public:
  std::chrono::microseconds next() noexcept { return std::exchange(delay_, std::min(2 * delay_, longest)); }

  void pause() noexcept {
    const NoCancellation no_cancellation;
    std::this_thread::sleep_for(next());
  }

 private:
  static constexpr std::chrono::microseconds longest{4000};

  std::chrono::microseconds delay_{20};
};

}  // namespace dapl
