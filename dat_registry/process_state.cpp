#include "dat_registry/process_state.hpp"

#include <pthread.h>

namespace dapl::registry {
namespace {

NoDestructor<std::mutex> state_mutex;

void lock() { state_mutex.value.lock(); }
void unlock() { state_mutex.value.unlock(); }

// Installed before any provider's handlers, so fork() takes this lock after theirs, as their init does.
[[gnu::constructor]] void install_fork_handlers() { pthread_atfork(lock, unlock, unlock); }

}  // namespace

std::unique_lock<std::mutex> lock_state() { return std::unique_lock(state_mutex.value); }

}  // namespace dapl::registry
