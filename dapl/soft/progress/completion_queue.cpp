#include "dapl/soft/progress/completion_queue.hpp"

#include <algorithm>
#include <bit>

namespace dapl::soft {
namespace {

/// A poll progresses no more sources than this, so that its cost does not grow with their number.
/// A CQ with this few keeps them all listed, since polling an idle source costs less than waking a thread.
constexpr std::size_t max_sources_per_poll = 8;

/// For all listed sources together: the more there are, the sooner an idle one is delisted.
constexpr std::size_t max_idle_polls = 8192;

}  // namespace

CqAttachment::CqAttachment(const QueuePairSpec& spec, SoftCompletionQueue::Source& source)
    : in_request_queue_(static_cast<SoftCompletionQueue&>(spec.requests.completions), source) {
  if (&spec.requests.completions != &spec.receives.completions)
    in_receive_queue_.emplace(static_cast<SoftCompletionQueue&>(spec.receives.completions), source);
}

SoftCompletionQueue::Member::Member(SoftCompletionQueue& queue, Source& source)
    : queue_(queue), source_(source) {
  const std::lock_guard polling(queue_.poll_lock_);
  const std::lock_guard guard(queue_.lock_);
  // Now, so that a poll never allocates.
  const std::size_t members = std::bit_ceil(queue_.member_count_ + 1);
  queue_.busy_.reserve(members);
  queue_.newly_busy_.reserve(members);
  ++queue_.member_count_;
}

SoftCompletionQueue::Member::~Member() {
  const std::lock_guard polling(queue_.poll_lock_);
  const std::lock_guard guard(queue_.lock_);
  if (listed_) {
    std::erase(queue_.busy_, this);
    std::erase(queue_.newly_busy_, this);
  }
  --queue_.member_count_;
}

[[gnu::noinline]] void SoftCompletionQueue::enlist(Member& member) noexcept {
  const std::lock_guard guard(lock_);
  if (member.listed_.exchange(true)) return;
  newly_busy_.push_back(&member);
  has_newly_busy_.store(true, std::memory_order_relaxed);
}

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

[[gnu::noinline]] void SoftCompletionQueue::list_newly_busy() noexcept {
  const std::lock_guard guard(lock_);
  busy_.insert(busy_.end(), newly_busy_.begin(), newly_busy_.end());
  newly_busy_.clear();
  has_newly_busy_.store(false, std::memory_order_relaxed);
}

void SoftCompletionQueue::poll_sources() noexcept {
  if (!poll_lock_.try_lock()) return;
  const std::lock_guard polling(poll_lock_, std::adopt_lock);
  if (has_newly_busy_.load(std::memory_order_relaxed)) [[unlikely]] {
    list_newly_busy();
  }
  if (member_count_ > max_sources_per_poll) return poll_some_of_many();
  for (Member* member : busy_) member->source_.poll();
}

[[gnu::noinline]] void SoftCompletionQueue::poll_some_of_many() noexcept {
  for (std::size_t polls = std::min(busy_.size(), max_sources_per_poll); polls > 0; --polls) {
    if (next_source_ >= busy_.size()) next_source_ = 0;
    Member& member = *busy_[next_source_];
    member.idle_polls_ = member.source_.poll() ? 0 : member.idle_polls_ + 1;
    if (member.idle_polls_ * busy_.size() < max_idle_polls) [[likely]] {
      ++next_source_;
    } else {
      delist(next_source_);
    }
  }
}

[[gnu::noinline]] void SoftCompletionQueue::delist(std::size_t position) noexcept {
  Member& member = *busy_[position];
  busy_[position] = busy_.back();
  busy_.pop_back();
  member.idle_polls_ = 0;
  member.source_.on_polling_stopped();
  member.listed_ = false;
}

void SoftCompletionQueue::set_notification(Notification wanted) noexcept {
  notification_ = wanted;
  silent_up_to_ = wanted == Notification::off ? depth_ : 0;
}

void SoftCompletionQueue::stop_polling() noexcept {
  const std::lock_guard polling(poll_lock_);
  while (busy_.size() > max_sources_per_poll) delist(busy_.size() - 1);  // Bounds the cost of each sleep.
  for (Member* member : busy_) member->source_.on_polling_stopped();
}

void SoftCompletionQueue::resize(std::uint32_t depth) {
  depth_ = depth;
  set_notification(notification_);
}

}  // namespace dapl::soft
