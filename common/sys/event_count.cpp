#include "common/sys/event_count.hpp"

#include <pthread.h>

namespace dapl {

EventCount::Ticket EventCount::ticket() noexcept {
  const std::lock_guard guard(mutex_);
  return wakes_;
}

void EventCount::wake_all() noexcept {
  {
    const std::lock_guard guard(mutex_);
    ++wakes_;
  }
  changed_.notify_all();
}

void EventCount::sleep(Ticket ticket, WaitOptions options) {
  std::unique_lock guard(mutex_);
  if (options.cancellable) pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  // Also without a deadline: plain wait() is noexcept in older libstdc++, so a cancellation would abort.
  changed_.wait_until(guard, options.deadline, [&] { return wakes_ != ticket; });
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
}

}  // namespace dapl
