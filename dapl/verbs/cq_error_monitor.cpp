#include "dapl/verbs/cq_error_monitor.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace dapl::verbs {
namespace {

constexpr std::chrono::nanoseconds rest_time = std::chrono::milliseconds(100);

}  // namespace

CqErrorMonitor::CqErrorMonitor(Reactor& thread)
    : timer_(Descriptor::open("create a timer", [] { return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC); })),
      // Edge-triggered, so that an expiry need not be read.
      watch_(thread, *this, timer_.get(), EPOLLIN | EPOLLET) {}

void CqErrorMonitor::hold_off(Queue& queue) noexcept {
  const std::lock_guard guard(mutex_);
  if (queue.forgotten_ || queue.is_linked()) return;
  if (held_off_.empty()) {
    const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = rest_time.count()}};
    timerfd_settime(timer_.get(), 0, &once, nullptr);
  }
  held_off_.push_back(queue);
}

void CqErrorMonitor::forget(Queue& queue) noexcept {
  const std::lock_guard guard(mutex_);
  queue.forgotten_ = true;
  queue.unlink();
}

void CqErrorMonitor::on_ready() noexcept {
  const std::lock_guard guard(mutex_);
  held_off_.clear_and_dispose([](Queue* queue) { queue->on_hold_off_ended(); });
}

}  // namespace dapl::verbs
