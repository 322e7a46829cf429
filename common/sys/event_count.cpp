#include "common/sys/event_count.hpp"

#include <pthread.h>

namespace dapl {

WakeSignal::Ticket WakeSignal::ticket() noexcept {
  const std::lock_guard guard(mutex_);
  return wakes_;
}

void WakeSignal::wake_all() noexcept {
  {
    const std::lock_guard guard(mutex_);
    ++wakes_;
  }
  changed_.notify_all();
}

void WakeSignal::sleep(Ticket ticket, Patience patience) {
  std::unique_lock guard(mutex_);
  if (patience.cancellable) pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  // Also without a deadline: plain wait() is noexcept in older libstdc++, so a cancellation would abort.
  changed_.wait_until(guard, patience.deadline, [&] { return wakes_ != ticket; });
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
}

}  // namespace dapl
