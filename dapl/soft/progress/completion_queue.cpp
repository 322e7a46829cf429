#include "dapl/soft/progress/completion_queue.hpp"

#include <algorithm>

namespace dapl::soft {

// A waiter that is woken needs the lock.
[[gnu::noinline]] void SoftCompletionQueue::unlock_and_notify(bool solicited) noexcept {
  const bool overflows = count_.load(std::memory_order_relaxed) == depth_ + 1;
  const bool notifying =
      notification_ == Notification::all || (notification_ == Notification::solicited && solicited);
  lock_.unlock();
  if (notifying) observer_.on_completion();
  if (overflows) observer_.on_overflow();
}

std::size_t SoftCompletionQueue::poll(std::span<Wqe*> cqes) noexcept {
  const std::size_t count = std::min(cqes.size(), count_.load(std::memory_order_relaxed));
  std::ranges::generate(cqes.first(count), [this] { return poll_one(); });
  return count;
}

void SoftCompletionQueue::set_notification(Notification wanted) noexcept {
  notification_ = wanted;
  silent_up_to_ = wanted == Notification::off ? depth_ : 0;
}

void SoftCompletionQueue::resize(std::uint32_t depth) {
  depth_ = depth;
  set_notification(notification_);
}

}  // namespace dapl::soft
