#include "dapl/verbs/cq_error_monitor.hpp"

namespace dapl::verbs {
namespace {

constexpr std::chrono::milliseconds hold_off_time{100};

}  // namespace

CqErrorMonitor::CqErrorMonitor(Reactor& reactor) : timer_(reactor, *this) {}

void CqErrorMonitor::hold_off(Queue& queue) noexcept {
  const std::lock_guard guard(mutex_);
  if (queue.forgotten_ || queue.is_linked()) return;
  if (held_off_.empty()) timer_.expire_at(std::chrono::steady_clock::now() + hold_off_time);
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
