#include "dapl/verbs/completion_queue_set.hpp"

#include <algorithm>
#include <mutex>

namespace dapl::verbs {
namespace {

CqShare::Counted counted(std::atomic<std::uint32_t>& total, std::uint32_t count) {
  total += count;
  return {&total, {count}};
}

}  // namespace

CompletionQueueSet::CompletionQueueSet(EventChannels& events, std::uint32_t length, std::uint32_t max_entries,
                                       Lock& lock, Observer& observer)
    : events_(events), max_entries_(max_entries), lock_(lock), observer_(observer), length_(length) {
  // So that a program which has sized its EVD for its endpoints makes do with one.
  members_.push_back(std::make_unique<Member>(events_, entries_for(length, length), observer_));
}

// The notification of one member polls them all, so they leave the set before the first is destroyed.
CompletionQueueSet::~CompletionQueueSet() {
  std::vector<std::unique_ptr<Member>> leaving;
  const std::lock_guard guard(lock_);
  leaving.swap(members_);
}

VerbsCompletionQueue& CompletionQueueSet::next_round_robin() noexcept {
  if (++next_member_ >= members_.size()) next_member_ = 0;
  return members_[next_member_]->queue;
}

bool CompletionQueueSet::poll_one(Completion& completion) noexcept {
  for (std::size_t left = members_.size(); left > 0; --left) {
    if (next_round_robin().poll_one(completion)) return true;
  }
  return false;
}

std::size_t CompletionQueueSet::poll(std::span<Completion> completions) noexcept {
  std::size_t count = 0;
  for (std::size_t left = members_.size(); left > 0 && count < completions.size(); --left)
    count += next_round_robin().poll(completions.subspan(count));
  return count;
}

void CompletionQueueSet::set_notification(Notification wanted) noexcept {
  notification_ = wanted;
  for (const auto& member : members_) member->queue.set_notification(wanted);
}

void CompletionQueueSet::resize(std::uint32_t length) {
  for (const auto& member : members_) {
    require(member->srq_users == 0 || entries_for(member->shared_out, length) <= member->capacity(),
            failure(DAT_MODEL_NOT_SUPPORTED), "the adapter cannot grow an EVD that takes an SRQ's receives");
  }
  length_ = length;
}

std::uint32_t CompletionQueueSet::entries_for(std::uint32_t depths, std::uint32_t srq_length) const {
  return std::max(depths, std::min(depths + srq_length, max_entries_));
}

CompletionQueueSet::Member* CompletionQueueSet::find_room(std::uint32_t depth, bool from_srq) {
  const auto found = std::ranges::find_if(members_, [&](const auto& member) {
    const bool takes_srq = from_srq || member->srq_users > 0;
    return entries_for(member->shared_out + depth, takes_srq ? length_ : 0) <= member->capacity();
  });
  return found != members_.end() ? found->get() : nullptr;
}

CqShare CompletionQueueSet::share(std::uint32_t depth, bool from_srq) {
  std::unique_ptr<Member> added;  // Made and, after a failure, destroyed without the lock.
  std::unique_lock guard(lock_);
  Member* member = nullptr;
  while ((member = find_room(depth, from_srq)) == nullptr) {
    const std::uint32_t entries =
        std::max(entries_for(depth, length_), std::min(2 * members_.back()->capacity(), max_entries_));
    guard.unlock();
    added = std::make_unique<Member>(events_, entries, observer_);
    guard.lock();
    members_.push_back(std::move(added));
    members_.back()->queue.set_notification(notification_);
  }
  return {.queue = member->queue,
          .entries = counted(member->shared_out, depth),
          .srq_user = counted(member->srq_users, from_srq ? 1 : 0)};
}

}  // namespace dapl::verbs
