#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "dapltest/dat/wait_options.hpp"

namespace dapltest {

std::chrono::nanoseconds time_of(const auto& work) {
  const auto start = Clock::now();
  work();
  return Clock::now() - start;
}

/// A histogram of durations, in constant memory. All figures are zero while it is empty.
class Timings {
 public:
  Timings();

  void add(std::chrono::nanoseconds time);

  [[nodiscard]] Seconds mean() const;
  [[nodiscard]] Seconds shortest() const { return shortest_; }
  [[nodiscard]] Seconds longest() const { return longest_; }
  /// The duration that `thousandths` of the samples did not exceed, to within 0.4 %.
  [[nodiscard]] Seconds quantile(std::uint32_t thousandths) const;

 private:
  std::uint64_t count_ = 0;
  std::chrono::nanoseconds total_{};
  std::chrono::nanoseconds shortest_{};
  std::chrono::nanoseconds longest_{};
  std::vector<std::uint64_t> buckets_;
};

}  // namespace dapltest
