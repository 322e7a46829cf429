#pragma once

#include <cstdint>
#include <stdexcept>

namespace dapl::bench {

enum class Pattern : std::uint32_t {
  latency,
  write_latency,
  stream,
  rate,
  quiet_peer,
  stopped_polling,
  busy_once
};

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

constexpr bool is_echoed(Pattern pattern) { return pattern >= Pattern::quiet_peer; }

inline void validate(const Plan& plan) {
  if (plan.pattern > Pattern::busy_once) throw std::runtime_error("unknown pattern");
  if (plan.size == 0 || plan.messages == 0 || plan.regions == 0)
    throw std::runtime_error("size, messages and regions must be positive");
  if ((plan.pattern == Pattern::write_latency || is_echoed(plan.pattern)) && plan.size % 8 != 0)
    throw std::runtime_error("this pattern needs a size that is a multiple of 8");
  if ((plan.pattern == Pattern::quiet_peer || plan.pattern == Pattern::busy_once) && plan.idle == 0)
    throw std::runtime_error("this pattern needs idle connections");
}

}  // namespace dapl::bench
