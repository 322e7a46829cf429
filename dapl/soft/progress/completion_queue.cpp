#include "dapl/soft/progress/completion_queue.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>

#include "dapl/soft/limits.hpp"

namespace dapl::soft {
namespace {

/// A poll progresses no more sources than this, so that its cost does not grow with their number.
/// A CQ with this few keeps them all listed, since polling an idle source costs less than waking a thread.
constexpr std::size_t max_sources_per_poll = 8;

/// For all listed sources together: the more there are, the sooner an idle one is delisted.
constexpr std::size_t max_idle_polls = 8192;

/// Differs between threads, and is never null. The builtin saves a call, but gcc lacks it on POWER.
const void* this_thread_token() noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
  return __builtin_thread_pointer();
#else
  return reinterpret_cast<const void*>(pthread_self());
#endif
}

bool has_one_queue(const QueuePairSpec& spec) {
  return &spec.requests.completions == &spec.receives.completions;
}

std::size_t receives_of(const QueuePairSpec& spec) {
  return spec.srq != nullptr ? max_reserved_receives : spec.receives.depth;
}

}  // namespace

CqAttachment::CqAttachment(const QueuePairSpec& spec, SoftCompletionQueue::Source& source)
    : in_request_queue_(static_cast<SoftCompletionQueue&>(spec.requests.completions), source,
                        spec.requests.depth + (has_one_queue(spec) ? receives_of(spec) : 0)) {
  if (!has_one_queue(spec))
    in_receive_queue_.emplace(static_cast<SoftCompletionQueue&>(spec.receives.completions), source,
                              receives_of(spec));
}

SoftCompletionQueue::Member::Member(SoftCompletionQueue& queue, Source& source, std::size_t depth)
    : queue_(queue), source_(source), depth_(depth) {
  const std::lock_guard polling(queue_.poll_lock_);
  const std::lock_guard guard(queue_.lock_);
  // Now, so that the data path never allocates.
  const std::size_t members = std::bit_ceil(queue_.member_count_ + 1);
  queue_.busy_.reserve(members);
  queue_.newly_busy_.reserve(members);
  queue_.completions_.reserve(queue_.members_depth_ + depth_);
  ++queue_.member_count_;
  queue_.members_depth_ += depth_;
}

SoftCompletionQueue::Member::~Member() {
  const std::lock_guard polling(queue_.poll_lock_);
  const std::lock_guard guard(queue_.lock_);
  if (listed_) {
    std::erase(queue_.busy_, this);
    std::erase(queue_.newly_busy_, this);
  }
  --queue_.member_count_;
  queue_.members_depth_ -= depth_;
}

void SoftCompletionQueue::enlist(Member& member) noexcept {
  const std::lock_guard guard(lock_);
  if (member.listed_.exchange(true)) return;
  newly_busy_.push_back(&member);
  has_newly_busy_.store(true, std::memory_order_relaxed);
}

void SoftCompletionQueue::push(const Completion& completion, bool solicited) noexcept {
  // A CQE that the polling thread makes itself bypasses the queue, unless an older CQE is waiting.
  if (poller_.load(std::memory_order_relaxed) == this_thread_token() &&
      !has_completions_.load(std::memory_order_relaxed)) {
    *pollers_cqe_ = completion;
    poller_.store(nullptr, std::memory_order_relaxed);
    return;
  }
  std::unique_lock guard(lock_);
  const bool overflows = !completions_.push(completion) ||
                         completions_.size() + batched_.load(std::memory_order_relaxed) == depth_ + 1;
  has_completions_.store(true, std::memory_order_relaxed);
  const bool notifying =
      notification_ == Notification::all ||
      (notification_ == Notification::solicited && (solicited || completion.status != DAT_DTO_SUCCESS));
  guard.unlock();
  if (notifying) observer_.on_completion();
  if (overflows) observer_.on_overflow();
}

[[gnu::flatten]] bool SoftCompletionQueue::poll_one(Completion& completion) noexcept {
  return poll({&completion, 1}) != 0;
}

std::size_t SoftCompletionQueue::poll(std::span<Completion> completions) noexcept {
  std::size_t count = 0;
  std::size_t batched = batched_.load(std::memory_order_relaxed);
  if (batched == 0 && !has_completions_.load(std::memory_order_relaxed)) {
    const void* poller = notification_ != Notification::off ? nullptr : this_thread_token();
    pollers_cqe_ = completions.data();
    poller_.store(poller, std::memory_order_relaxed);
    poll_sources(completions.size() == 1);
    if (poller_.load(std::memory_order_relaxed) != poller) count = 1;
    poller_.store(nullptr, std::memory_order_relaxed);
  }
  for (; count < completions.size(); ++count) {
    if (batched == 0 && has_completions_.load(std::memory_order_relaxed)) batched = take_batch();
    if (batched == 0) break;
    completions[count] = batch_[--batched];
    batched_.store(batched, std::memory_order_relaxed);
  }
  return count;
}

[[gnu::noinline]] std::size_t SoftCompletionQueue::take_batch() noexcept {
  const std::lock_guard guard(lock_);
  const std::size_t count = std::min(completions_.size(), batch_.size());
  for (std::size_t place = count; place > 0; --place) batch_[place - 1] = completions_.pop();
  batched_.store(count, std::memory_order_relaxed);
  has_completions_.store(!completions_.empty(), std::memory_order_relaxed);
  return count;
}

[[gnu::noinline]] void SoftCompletionQueue::list_newly_busy() noexcept {
  const std::lock_guard guard(lock_);
  busy_.insert(busy_.end(), newly_busy_.begin(), newly_busy_.end());
  newly_busy_.clear();
  has_newly_busy_.store(false, std::memory_order_relaxed);
}

void SoftCompletionQueue::poll_sources(bool for_one) noexcept {
  if (has_newly_busy_.load(std::memory_order_relaxed)) [[unlikely]] {
    list_newly_busy();
  }
  for (std::size_t polls = std::min(busy_.size(), max_sources_per_poll); polls > 0; --polls) {
    if (next_source_ >= busy_.size()) next_source_ = 0;
    Member& member = *busy_[next_source_];
    member.idle_polls_ = member.source_.on_poll(for_one) ? 0 : member.idle_polls_ + 1;
    if (member_count_ <= max_sources_per_poll || member.idle_polls_ * busy_.size() < max_idle_polls)
        [[likely]] {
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
  const std::lock_guard guard(lock_);
  notification_ = wanted;
}

void SoftCompletionQueue::stop_polling() noexcept {
  while (busy_.size() > max_sources_per_poll) delist(busy_.size() - 1);  // Bounds the cost of each sleep.
  for (Member* member : busy_) member->source_.on_polling_stopped();
}

void SoftCompletionQueue::resize(std::uint32_t depth) {
  const std::lock_guard guard(lock_);
  depth_ = depth;
}

}  // namespace dapl::soft
