#include "common/sys/event_count.hpp"

namespace dapl {

EventCount::EventCount() noexcept {
  pthread_condattr_t attributes{};
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&changed_, &attributes);
  pthread_condattr_destroy(&attributes);
}

EventCount::Ticket EventCount::ticket() noexcept {
  const std::lock_guard guard(mutex_);
  return wakes_;
}

void EventCount::wake_all() noexcept {
  {
    const std::lock_guard guard(mutex_);
    ++wakes_;
  }
  pthread_cond_broadcast(&changed_);
}

void EventCount::sleep(Ticket ticket, WaitOptions options) {
  const timespec deadline = as_timespec(options.deadline);
  const std::lock_guard guard(mutex_);
  if (options.cancellable) pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  while (wakes_ == ticket && pthread_cond_timedwait(&changed_, mutex_.native_handle(), &deadline) == 0) {
  }
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
}

}  // namespace dapl
