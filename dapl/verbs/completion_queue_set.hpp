#pragma once

#include <memory>
#include <vector>

#include "dapl/verbs/completion_queue.hpp"
#include "dapl/verbs/event_channels.hpp"

namespace dapl::verbs {

/// An EVD's completions where the driver cannot resize a CQ. A CQ that overruns is dead for all its queue
/// pairs; so each work queue gets a CQ with room for its whole depth, and a larger one is added when none has
/// that.
class CompletionQueueSet final : public VerbsCompletions {
 public:
  CompletionQueueSet(EventChannels& events, std::uint32_t length, std::uint32_t max_entries, Lock& lock,
                     Observer& observer);
  ~CompletionQueueSet() override;

  bool poll_one(Completion& completion) noexcept override;
  std::size_t poll(std::span<Completion> completions) noexcept override;
  void set_notification(Notification wanted) noexcept override;
  /// Throws if a CQ that takes an SRQ's receives is too short for that.
  void resize(std::uint32_t length) override;
  void make_room(std::uint32_t /*depth*/) override {}
  CqShare share(std::uint32_t depth, bool from_srq) override;

 private:
  struct Member {
    Member(EventChannels& events, std::uint32_t entries, Observer& observer)
        : queue(events.channel(), events.cq_error_monitor(), entries, observer) {}

    [[nodiscard]] std::uint32_t capacity() const { return static_cast<std::uint32_t>(queue.get()->cqe); }

    VerbsCompletionQueue queue;
    std::atomic<std::uint32_t> shared_out{0};
    std::atomic<std::uint32_t> srq_users{0};
  };

  /// The EVD's length is what bounds the completions of an SRQ's receives.
  [[nodiscard]] std::uint32_t entries_for(std::uint32_t depths, std::uint32_t srq_length) const;
  Member* find_room(std::uint32_t depth, bool from_srq);
  VerbsCompletionQueue& next_round_robin() noexcept;

  EventChannels& events_;
  std::uint32_t max_entries_;
  Lock& lock_;
  Observer& observer_;
  std::uint32_t length_;
  Notification notification_ = Notification::off;
  std::vector<std::unique_ptr<Member>> members_;
  std::size_t next_member_ = 0;
};

}  // namespace dapl::verbs
