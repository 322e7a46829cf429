#pragma once

#include <cstdint>
#include <stdexcept>

namespace dapl::bench {

enum class Pattern : std::uint32_t { latency, write_latency, stream, rate };

/// What to measure. The client chooses, and both hosts must have the same byte order.
struct Plan {
  Pattern pattern = Pattern::latency;
  std::uint32_t size = 8;
  std::uint32_t messages = 100'000;
  std::uint32_t idle = 0;  // Further connections on the same EVDs.
  std::uint32_t idle_depth = 16;
  std::uint32_t regions = 1;  // How often each buffer is registered. Messages use the keys in turn.
  std::uint32_t blocks = 0;   // Not 0: dat_evd_wait in place of dat_evd_dequeue.
};

inline void validate(const Plan& plan) {
  if (plan.pattern > Pattern::rate) throw std::runtime_error("unknown pattern");
  if (plan.size == 0 || plan.messages == 0 || plan.regions == 0)
    throw std::runtime_error("size, messages and regions must be positive");
  if (plan.pattern == Pattern::write_latency && plan.size % 8 != 0)
    throw std::runtime_error("this pattern polls an aligned word, so its size must be a multiple of 8");
}

}  // namespace dapl::bench
