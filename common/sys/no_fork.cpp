#include "common/sys/no_fork.hpp"

#include <pthread.h>

#include <mutex>

#include "common/sys/futex.hpp"

namespace dapl {
namespace {

constexpr std::uint32_t fork_waits = 1U << 31U;

/// The number of holders, and `fork_waits`. New ones may join others, even while a fork waits, since one
/// holder may be waiting for the next. Once the last has left, the fork proceeds.
constinit futex::Word state{0};
constinit std::mutex one_fork_at_a_time;

void before_fork() {
  one_fork_at_a_time.lock();
  for (std::uint32_t seen = state |= fork_waits; seen != fork_waits; seen = state) futex::wait(state, seen);
}

void after_fork() {
  state = 0;
  futex::wake(&state);
  one_fork_at_a_time.unlock();
}

[[gnu::constructor]] void install_fork_handlers() { pthread_atfork(before_fork, after_fork, after_fork); }

}  // namespace

NoFork::NoFork() noexcept {
  for (;;) {
    std::uint32_t seen = state;
    if (seen == fork_waits) {
      futex::wait(state, seen);
    } else if (state.compare_exchange_weak(seen, seen + 1)) {
      return;
    }
  }
}

NoFork::~NoFork() {
  if (--state == fork_waits) futex::wake(&state);
}

}  // namespace dapl
