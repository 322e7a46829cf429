#include "test/adapters/preload/state.hpp"

#include <pthread.h>
#include <unistd.h>

namespace dapl::adapters {
namespace {

// Never destroyed, since other threads may go on while the process exits.
State* current_state = nullptr;

void reset_after_fork() {
  for (const auto& [context, known] : current_state->contexts) {
    close(known.kernel_events);
    close(known.timer);
  }
  current_state = new State;
}

// At load, so that a fork takes this lock after any of the stack's own, as calls do.
[[gnu::constructor]] void create_state() {
  current_state = new State;
  pthread_atfork([] { current_state->mutex.lock(); }, [] { current_state->mutex.unlock(); },
                 reset_after_fork);
}

}  // namespace

Locked::Locked() : state_(*current_state), lock_(state_.mutex) {}

ibv_qp* Locked::queue_pair(const ibv_device* device, std::uint32_t number) const {
  for (const auto& [one, known] : state_.queue_pairs) {
    if (one->qp_num == number && one->context->device == device) return one;
  }
  return nullptr;
}

}  // namespace dapl::adapters
