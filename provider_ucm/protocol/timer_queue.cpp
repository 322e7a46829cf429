#include "provider_ucm/protocol/timer_queue.hpp"

#include <algorithm>
#include <span>

namespace dapl::ucm {

Clock::time_point TimerQueue::start(Timer& timer, Clock::time_point now, Clock::duration delay) noexcept {
  const auto in_use = std::span(queues_).first(used_);
  const auto found = std::ranges::find(in_use, delay, &Queue::delay);
  Queue& queue = found != in_use.end() ? *found : queues_[used_++];
  queue.delay = delay;

  timer.cancel_timer();
  timer.due_ = now + delay;
  if (delay >= tick_) timer.due_ += (tick_ - timer.due_.time_since_epoch() % tick_) % tick_;
  queue.timers.push_back(timer);
  return timer.due_;
}

std::optional<Clock::time_point> TimerQueue::next_due() const noexcept {
  std::optional<Clock::time_point> next;
  for (const Queue& queue : std::span(queues_).first(used_)) {
    if (!queue.timers.empty() && (!next || queue.timers.front().due_ < *next))
      next = queue.timers.front().due_;
  }
  return next;
}

void TimerQueue::run_due(Clock::time_point now) noexcept {
  for (Queue& queue : std::span(queues_).first(used_)) {
    while (!queue.timers.empty() && queue.timers.front().due_ <= now) {
      Timer& timer = queue.timers.front();
      queue.timers.pop_front();
      timer.on_timeout();
    }
  }
}

}  // namespace dapl::ucm
