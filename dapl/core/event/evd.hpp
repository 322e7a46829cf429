#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#include "common/sys/event_count.hpp"
#include "common/util/fifo.hpp"
#include "dapl/core/event/cno.hpp"
#include "dapl/core/event/work_queue.hpp"
#include "dapl/core/ia/ia.hpp"

namespace dapl {

/// An event dispatcher: a queue of events in front of the device's completion queue. Any thread may call it;
/// it is freed on the HCA's.
///
/// The queue grows rather than lose an event. Its stated length bounds software events and the backlog of
/// requests.
class Evd final : public Object, CompletionQueue::Observer {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_EVD;

  /// Which completions wake a waiter or the CNO.
  enum class NotifyMode : std::uint8_t { always, unless_unsignalled, when_solicited };

  /// One direction of an endpoint, while it sends its completions here.
  class Feed : dapl::NonCopyable {
   public:
    /// `capacity` is how much work it may have outstanding.
    Feed(Evd& evd, NotifyMode waking, std::int64_t capacity);
    ~Feed();
    Evd* operator->() const { return evd_.get(); }

   private:
    void join(int count) noexcept;

    UseRef<Evd> evd_;
    NotifyMode waking_;
    std::int64_t capacity_;
  };

  /// The events that point to one endpoint's private data, as a chain from the newest.
  class PrivateDataEvents {
    friend Evd;
    std::uint64_t newest_ = 0;
  };

  Evd(Ia& ia, DAT_COUNT length, DAT_EVD_FLAGS flags, Cno* cno = nullptr);
  ~Evd() override;

  // The consumer's calls:

  DAT_RETURN dequeue(DAT_EVENT& event) noexcept;
  DAT_RETURN wait(DAT_COUNT threshold, WaitOptions options, DAT_EVENT& event, DAT_COUNT& more);
  DAT_RETURN post_software_event(DAT_PVOID pointer) noexcept;
  void resize(DAT_COUNT length);
  void set_enabled(bool enabled) noexcept;
  void set_waitable(bool waitable) noexcept;
  void set_cno(Cno* cno) { replace_cno(cno, Cno::Parting::moved); }
  DAT_EVD_PARAM query();
  std::span<Counter> counters() override;

  // For the objects that feed it:

  [[nodiscard]] bool accepts(DAT_EVD_FLAGS stream) const { return (flags_ & stream) != 0; }
  [[nodiscard]] CompletionQueue& completion_queue() const { return *completions_; }
  [[nodiscard]] bool has_room() noexcept;
  void post(DAT_EVENT_NUMBER number, const DAT_EVENT_DATA& data) noexcept;
  void post(const DAT_EVENT& event) noexcept;
  void post(const DAT_EVENT& connection_event, PrivateDataEvents& endpoints) noexcept;

  /// Retires every completion that the device has made so far, and keeps its event.
  void collect() noexcept;
  /// Collects, and counts the queued events of that SRQ's receives.
  std::size_t count_receives_of(DAT_SRQ_HANDLE srq) noexcept;
  /// Lets the device add `count` completions at once, as a flush does, however short the EVD is.
  void make_room(std::size_t count) noexcept;
  /// Reports all that is left in `queue` as flushed. The device is done with it.
  void flush(WorkQueue& queue) noexcept;
  /// Drops all events, for a stream that the consumer has no interest in.
  void discard() noexcept;
  /// Clears the private data of those that are still queued, before their endpoint goes.
  void forget_private_data(PrivateDataEvents& events) noexcept;
  /// Whether the device has ever dropped a completion.
  [[nodiscard]] bool has_overflowed() const { return overflowed_; }

  /// Between these two, the CM thread collects, in case that nobody dequeues. On that thread; they nest.
  void begin_collecting() noexcept;
  void end_collecting() noexcept;

  /// Says that a thread that has polled this EVD goes to sleep on its CNO.
  void leave() noexcept;

 private:
  struct Queued {
    DAT_EVENT event;
    DAT_SRQ_HANDLE srq;          // That a receive was posted to.
    std::uint64_t previous = 0;  // The serial of the next of its PrivateDataEvents.
  };
  class Waiter;

  DAT_RETURN take(DAT_EVENT& event) noexcept;
  void on_completion() noexcept override;
  void on_overflow() noexcept override;
  void drain() noexcept override;
  void release_waiters() noexcept override;

  // Under lock_:
  void deliver(const Queued& queued, DAT_EVENT& event) const noexcept;
  bool enqueue(const Queued& queued) noexcept;
  bool enqueue_and_announce(const Queued& queued) noexcept;
  void keep(const Completion& completion) noexcept;
  void collect_at_most(std::size_t count) noexcept;
  void fill() noexcept { collect_at_most(length_ - std::min(length_, events_.size())); }
  [[nodiscard]] DAT_RETURN reason_not_to_wait() const noexcept;
  [[nodiscard]] int feeds(NotifyMode waking) const { return feeds_[static_cast<std::size_t>(waking)]; }
  void update_notification() noexcept;

  void arm_collection(bool armed) noexcept;
  void collect_and_rest() noexcept;
  void announce() noexcept;
  void replace_cno(Cno* cno, Cno::Parting parting);

  const DAT_EVD_FLAGS flags_;
  std::atomic<std::int64_t> capacity_{0};
  CmThread::Task report_overflow_;
  CmThread::Task sift_;  // Finds out for the CNO whether a completion was unsignalled.
  CmThread::Task collect_;
  std::atomic<bool> collection_armed_{false};  // The next completion requests collect_.
  std::size_t collectors_ = 0;                 // The CM thread's own, as is the timer.
  std::optional<CmThread::Timer> collection_rest_;
  std::atomic<bool> overflowed_{false};
  EvdCounters counters_;
  EventCount signal_;

  Lock lock_;
  Fifo<Queued> events_;
  std::uint64_t newest_serial_ = 0;  // Events are numbered from 1.
  std::size_t length_;
  bool waitable_ = true;
  bool wait_cancelled_ = false;  // The consumer's doing, and undone when the waiter leaves.
  bool closing_ = false;         // The owner's doing, and final.
  std::uint64_t dequeued_from_queue_ = 0;
  std::array<int, 3> feeds_{};
  std::atomic<NotifyMode> waking_{NotifyMode::always};
  std::atomic<std::uint32_t> wake_ups_{0};  // Counts what should end a wait, unless everything does.
  CompletionQueue::Notification notification_ = CompletionQueue::Notification::off;
  std::atomic<bool> has_waiter_{false};
  std::atomic<bool> waiter_sleeps_{false};
  unsigned fruitless_polls_ = 0;  // The waiter's own.

  // Whom to tell of an event. The device reports under its own locks, so these have one that is taken last.
  // They change under both.
  Lock audience_lock_;
  UseRef<Cno> cno_;
  bool enabled_ = true;

  std::unique_ptr<CompletionQueue>
      completions_;  // Last, so that its reports end first. Null without transfers.
};

}  // namespace dapl
