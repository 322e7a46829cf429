#pragma once

#include <atomic>

#include "common/util/error.hpp"
#include "dapl/core/event/cq_reaper.hpp"
#include "dapl/core/event/event_queue.hpp"
#include "dapl/core/event/poll_backoff.hpp"

namespace dapl {

/// An event dispatcher. Any thread may call an EVD; the CM thread frees it.
class Evd final : public Object, CompletionQueue::Observer {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_EVD;

  /// A work queue's hold on the EVD that takes its completions.
  class Attachment : dapl::NonCopyable {
   public:
    /// `capacity` is how many WQEs the work queue may have outstanding.
    Attachment(Evd& evd, NotifyMode mode, std::int64_t capacity);
    ~Attachment();
    [[nodiscard]] Evd& evd() const { return *evd_; }

   private:
    void count(int change) noexcept;

    UseRef<Evd> evd_;
    NotifyMode mode_;
    std::int64_t capacity_;
  };

  Evd(IaContext& ia, DAT_COUNT length, DAT_EVD_FLAGS flags, Cno* cno = nullptr);
  ~Evd() override;

  // The consumer's calls:

  template <typename Device>
  DAT_RETURN dequeue(DAT_EVENT& event) noexcept {
    if (auto* cq = static_cast<typename Device::CompletionQueue*>(queue_.cq_in_front())) cq->progress();
    const DAT_RETURN result = take<Device>(event);
    PollBackoff& backoff = PollBackoff::of_this_thread();
    result == DAT_SUCCESS ? backoff.on_found() : backoff.on_empty();
    return result;
  }
  DAT_RETURN wait(DAT_COUNT threshold, WaitOptions options, DAT_EVENT& event, DAT_COUNT& more);
  DAT_RETURN post_software_event(DAT_PVOID pointer) noexcept;
  void resize(DAT_COUNT length);
  void set_enabled(bool enabled) noexcept;
  void set_waitable(bool waitable) noexcept;
  void set_cno(Cno* cno) { replace_cno(cno, Cno::DetachReason::moved); }
  DAT_EVD_PARAM query();
  std::span<Counter> counters() override;

  struct Pending {
    std::size_t events;
    bool may_have_more;  // As CQEs, for which the queue has no room.
  };
  /// Reaps as a wait would. Empty if the lock cannot be had by `deadline`.
  std::optional<Pending> count_events(Clock::time_point deadline) noexcept;

  // For the objects that post to the EVD:

  [[nodiscard]] bool accepts(DAT_EVD_FLAGS stream) const { return (flags_ & stream) != 0; }
  [[nodiscard]] bool has_room() noexcept;
  void post(const DAT_EVENT& event) noexcept;
  void post(const DAT_EVENT& connection_event, EventQueue::PrivateDataEvents& chain) noexcept;
  /// Clears the private data of the chain's queued events, before their endpoint goes.
  void forget_private_data(EventQueue::PrivateDataEvents& chain) noexcept;

  // For the work queues that complete on the EVD:

  [[nodiscard]] CompletionQueue& cq() const { return *queue_.cq(); }
  /// Retires every CQE that the device has made so far, and queues its event.
  void reap() noexcept;
  /// Reaps, and counts the queued events of that SRQ's receives.
  std::size_t count_receives_of(DAT_SRQ_HANDLE srq) noexcept;
  /// Lets the device add `count` CQEs at once, as a flush does, however short the EVD is.
  void make_room(std::size_t count) noexcept;
  /// Reports the WQEs that are left in `queue` as flushed. The device is done with them.
  void flush(WorkQueue& queue) noexcept;
  /// Drops all events, for a work queue that the consumer has given no EVD.
  void discard() noexcept;
  /// Whether the device has ever dropped a CQE.
  [[nodiscard]] bool has_overflowed() const { return overflowed_; }
  CqReaper& reaper() { return reaper_; }

  /// A thread that has polled this EVD goes to sleep on its CNO.
  void stop_polling() noexcept;

 private:
  template <typename Device>
  DAT_RETURN take(DAT_EVENT& event) noexcept {
    const typename Device::Guard guard(lock_);
    auto* cq = static_cast<typename Device::CompletionQueue*>(queue_.cq_in_front());
    if (cq == nullptr || notifier_.has_waiter()) [[unlikely]] {
      return take_queued(event);
    }
    if (!queue_.poll(*cq, event)) {
      counters_[DCNT_EVD_DEQUEUE_NOT_FOUND].add_locked();
      return DAT_QUEUE_EMPTY;  // Without the error class, as programs that compare the whole word expect.
    }
    counters_[DCNT_EVD_DEQUEUE_POLL_FOUND].add_locked();
    return DAT_SUCCESS;
  }
  DAT_RETURN take_queued(DAT_EVENT& event) noexcept;
  void progress() noexcept;
  bool should_spin() noexcept;
  void count_and_notify(const DAT_EVENT& event, std::unique_lock<BiasedLock>& guard) noexcept;
  void replace_cno(Cno* cno, Cno::DetachReason reason);
  void on_completion() noexcept override;
  void on_overflow() noexcept override;
  void on_poll_needed() noexcept override;
  void release_waiters() noexcept override;

  const DAT_EVD_FLAGS flags_;
  EvdCounters counters_;
  std::uint64_t dequeued_from_queue_ = 0;
  unsigned failed_spins_ = 0;  // The waiter's own.
  std::atomic<bool> overflowed_{false};
  CmThread::Task report_overflow_;
  CmThread::Task fill_;  // Finds out for the CNO whether a completion was unsignalled.

  BiasedLock lock_;
  EvdNotifier notifier_;
  CqReaper reaper_;
  EventQueue queue_;  // Last, so that its CQ's callbacks end first.
};

}  // namespace dapl
