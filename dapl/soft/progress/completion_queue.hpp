#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "common/util/fifo.hpp"
#include "dapl/device/device.hpp"

namespace dapl::soft {

/// A CQ. A poll that finds no CQE progresses the busy connections.
class SoftCompletionQueue final : public CompletionQueue {
 public:
  /// A connection, as a polling thread sees it. Both calls come under the queue's lock.
  class Source {
   public:
    /// Returns whether anything arrived. With `for_one`, the poller takes no more than one completion.
    virtual bool on_poll(bool for_one) noexcept = 0;
    virtual void on_polling_stopped() noexcept = 0;

   protected:
    ~Source() = default;
  };

  /// Attaches a source to one CQ. Made and destroyed without the CQ's lock.
  class Member : dapl::NonCopyable {
   public:
    /// `depth` is how many completions the source may have waiting.
    Member(SoftCompletionQueue& queue, Source& source, std::size_t depth);
    ~Member();

    /// Puts the source on the busy list, where it stays until it has long been idle. Any thread.
    void mark_busy() noexcept {
      if (!listed_.load(std::memory_order_relaxed)) queue_.enlist(*this);
    }
    /// Whether the CQ is armed. Any thread.
    [[nodiscard]] bool is_awaited() const noexcept {
      return queue_.notification_.load(std::memory_order_relaxed) != Notification::off;
    }

   private:
    friend SoftCompletionQueue;
    SoftCompletionQueue& queue_;
    Source& source_;
    std::size_t depth_;
    std::atomic<bool> listed_{false};
    std::size_t idle_polls_ = 0;
  };

  SoftCompletionQueue(std::uint32_t depth, Lock& lock, Observer& observer)
      : poll_lock_(lock), observer_(observer), depth_(depth) {}

  bool poll_one(Completion& completion) noexcept override;
  std::size_t poll(std::span<Completion> completions) noexcept override;
  void set_notification(Notification wanted) noexcept override;
  void stop_polling() noexcept override;
  void resize(std::uint32_t depth) override;

  /// Any thread. More than the stated depth is reported as an overflow, but not lost.
  void push(const Completion& completion, bool solicited = false) noexcept;

 private:
  void enlist(Member& member) noexcept;
  void list_newly_busy() noexcept;
  void poll_sources(bool for_one) noexcept;
  std::size_t take_batch() noexcept;
  void delist(std::size_t position) noexcept;

  Lock& poll_lock_;
  Observer& observer_;

  // Under poll_lock_. A source that is not listed is served by the progress thread.
  std::vector<Member*> busy_;
  std::size_t next_source_ = 0;
  // CQEs taken from completions_ in a batch, so that most polls need no lock_. The oldest is last.
  std::array<Completion, max_poll> batch_;
  std::atomic<std::size_t> batched_{0};
  Completion* pollers_cqe_ = nullptr;
  std::atomic<const void*> poller_{nullptr};  // The polling thread, until pollers_cqe_ is filled.
  std::size_t member_count_ = 0;
  std::size_t members_depth_ = 0;

  Lock lock_;  // Taken last.
  Fifo<Completion> completions_;
  std::vector<Member*> newly_busy_;
  std::size_t depth_;
  std::atomic<Notification> notification_{Notification::off};  // Changed under both locks.
  // Hints for a poller, which then need not take the lock.
  std::atomic<bool> has_completions_{false};
  std::atomic<bool> has_newly_busy_{false};
};

/// Attaches a queue pair to its one or two CQs.
class CqAttachment {
 public:
  CqAttachment(const QueuePairSpec& spec, SoftCompletionQueue::Source& source);

  void mark_busy() noexcept {
    in_request_queue_.mark_busy();
    if (in_receive_queue_) in_receive_queue_->mark_busy();
  }
  [[nodiscard]] bool is_awaited() const noexcept {
    return in_request_queue_.is_awaited() || (in_receive_queue_ && in_receive_queue_->is_awaited());
  }

 private:
  SoftCompletionQueue::Member in_request_queue_;
  std::optional<SoftCompletionQueue::Member> in_receive_queue_;  // Empty if one CQ serves both.
};

}  // namespace dapl::soft
