#pragma once

#include <memory>
#include <vector>

#include "dapl/verbs/capabilities.hpp"
#include "dapl/verbs/event_channels.hpp"
#include "dapl/verbs/ibv_completion_queue.hpp"

namespace dapl::verbs {

/// A queue pair's share of a CQ, for as long as that exists.
struct CqShare {
  struct Release {
    std::uint32_t count;
    void operator()(std::atomic<std::uint32_t>* total) const noexcept { *total -= count; }
  };
  using Counted = std::unique_ptr<std::atomic<std::uint32_t>, Release>;

  IbvCompletionQueue& queue;
  Counted entries{};
  Counted srq_user{};
};

/// An EVD's completions: in one CQ that grows, or in several where the driver cannot resize one. A CQ that
/// overruns is dead for all its queue pairs; so each work queue then gets a CQ with room for its whole depth,
/// and a larger one is added when none has that.
class VerbsCompletionQueue final : public CompletionQueue {
 public:
  VerbsCompletionQueue(EventChannels& events, const Capabilities& can, std::uint32_t length,
                       std::uint32_t max_entries, BiasedLock& lock, Observer& observer);
  ~VerbsCompletionQueue() override;

  Wqe* poll_one() noexcept override;
  std::size_t poll(std::span<Wqe*> cqes) noexcept override;
  void set_notification(Notification wanted) noexcept override;
  /// Throws if a CQ that takes an SRQ's receives is too short for that, and cannot grow.
  void resize(std::uint32_t length) override;
  void make_room(std::uint32_t depth) override;

  /// For a work queue of that depth; or, with `from_srq`, for receives from an SRQ. Without the lock.
  CqShare share(std::uint32_t depth, bool from_srq);

 private:
  struct Member {
    Member(EventChannels& events, std::uint32_t entries, Observer& observer)
        : queue(events.channel(), events.cq_error_monitor(), entries, observer) {}

    IbvCompletionQueue queue;
    Member* next = this;  // In a circle.
    std::atomic<std::uint32_t> shared_out{0};
    std::atomic<std::uint32_t> srq_users{0};
  };

  /// The EVD's length is what bounds the completions of an SRQ's receives.
  [[nodiscard]] std::uint32_t entries_for(std::uint32_t depths, std::uint32_t srq_length) const;
  Member* find_room(std::uint32_t depth, bool from_srq);
  /// From the member whose turn it is.
  int poll_next_member(std::span<ibv_wc> entries) noexcept;

  EventChannels& events_;
  const DriverCalls driver_;
  const bool can_resize_;
  std::uint32_t max_entries_;
  BiasedLock& lock_;
  Observer& observer_;
  std::uint32_t length_;
  Notification notification_ = Notification::off;
  std::vector<std::unique_ptr<Member>> members_;
  Member* last_polled_ = nullptr;
};

}  // namespace dapl::verbs
