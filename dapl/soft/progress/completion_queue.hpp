#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "dapl/device/device.hpp"

namespace dapl::soft {

/// A CQ: a list through the WQEs that have completed. A poller that finds none progresses the busy
/// connections.
class SoftCompletionQueue final : public CompletionQueue {
 public:
  /// A connection, as a polling thread sees it.
  class Source {
   public:
    /// Returns whether anything arrived. Both calls come under the CQ's poll lock.
    virtual bool on_poll() noexcept = 0;
    virtual void on_polling_stopped() noexcept = 0;

   protected:
    ~Source() = default;

    /// Spares the source the calls of on_poll until `word` has `value`, or until `want_poll`.
    void poll_when(const std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
      awaited_value_.store(value, std::memory_order_relaxed);
      awaited_word_.store(&word, std::memory_order_relaxed);
    }
    void want_poll() noexcept { awaited_word_.store(&awaited_value_, std::memory_order_relaxed); }

    /// Set by a poll that does not call on_poll, and otherwise left to the source.
    std::atomic<bool> polled_{false};

   private:
    friend SoftCompletionQueue;

    // A poller that reads the two between their stores is wrong for this one poll only.
    bool poll() noexcept {
      if (awaited_word_.load(std::memory_order_relaxed)->load(std::memory_order_relaxed) ==
          awaited_value_.load(std::memory_order_relaxed)) {
        return on_poll();
      }
      polled_.store(true, std::memory_order_relaxed);
      return false;
    }

    std::atomic<const std::atomic<std::uint32_t>*> awaited_word_{&awaited_value_};
    std::atomic<std::uint32_t> awaited_value_{0};
  };

  /// Attaches a source to one CQ. Made and destroyed with no lock held.
  class Member : dapl::NonCopyable {
   public:
    Member(SoftCompletionQueue& queue, Source& source);
    ~Member();

    /// Puts the source on the busy list, where it stays until it has long been idle. Without the CQ's lock.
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
    std::atomic<bool> listed_{false};
    std::size_t idle_polls_ = 0;
  };

  SoftCompletionQueue(std::uint32_t depth, BiasedLock& lock, Observer& observer)
      : lock_(lock), observer_(observer), depth_(depth), silent_up_to_(depth) {}

  BiasedLock& poll_lock() { return poll_lock_; }

  Wqe* poll_one() noexcept override {
    const std::size_t count = count_.load(std::memory_order_relaxed);
    if (count == 0) return nullptr;
    Wqe* wqe = first_;
    first_ = wqe->device.next_cqe;
    if (count == 1) last_link_ = &first_;
    count_.store(count - 1, std::memory_order_relaxed);
    return wqe;
  }
  std::size_t poll(std::span<Wqe*> cqes) noexcept override;
  void set_notification(Notification wanted) noexcept override;
  void resize(std::uint32_t depth) override;

  void progress() noexcept override {
    if (count_.load(std::memory_order_relaxed) == 0) poll_sources();
  }
  void stop_polling() noexcept override;

  /// Without the lock. The WQE is the core's from now on. More than the stated depth is reported as an
  /// overflow, but not lost.
  void push(Wqe& wqe, bool solicited) noexcept {
    BiasedLock& lock = lock_;
    lock.lock();
    *std::exchange(last_link_, &wqe.device.next_cqe) = &wqe;
    const std::size_t count = count_.load(std::memory_order_relaxed) + 1;
    count_.store(count, std::memory_order_relaxed);
    if (count > silent_up_to_) [[unlikely]] {
      return unlock_and_notify(solicited);
    }
    lock.unlock();
  }

 private:
  void unlock_and_notify(bool solicited) noexcept;
  void enlist(Member& member) noexcept;
  void list_newly_busy() noexcept;
  void poll_sources() noexcept;
  void poll_some_of_many() noexcept;
  void delist(std::size_t position) noexcept;

  BiasedLock& lock_;
  Observer& observer_;
  Wqe* first_ = nullptr;
  Wqe** last_link_ = &first_;
  std::size_t depth_;
  std::size_t silent_up_to_;  // How many CQEs there can be before the observer must be told.
  std::vector<Member*> newly_busy_;
  // Changed under the lock, and also read without.
  std::atomic<std::size_t> count_{0};
  std::atomic<Notification> notification_{Notification::off};
  std::atomic<bool> has_newly_busy_{false};

  BiasedLock poll_lock_;       // Before the queue pairs' locks.
  std::vector<Member*> busy_;  // A source that is not listed is served by the progress thread.
  std::size_t next_source_ = 0;
  std::size_t member_count_ = 0;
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
