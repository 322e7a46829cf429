#pragma once

#include <algorithm>
#include <memory>

#include "common/util/fifo.hpp"
#include "dapl/core/event/evd_notifier.hpp"
#include "dapl/core/event/work_queue.hpp"

namespace dapl {

/// An EVD's events: those that are queued, and behind them the CQEs of the device. Under the EVD's lock.
///
/// The queue grows rather than lose an event. Its stated length bounds only software events, the backlog of
/// connection requests, and how far a wait reaps.
class EventQueue : NonCopyable {
 public:
  /// The queued events that point to one endpoint's private data, as a chain from the newest.
  class PrivateDataEvents {
    friend EventQueue;
    std::uint64_t newest_ = 0;
  };

  /// `on_loss`, unless it is null, is requested when there is no memory for an event.
  EventQueue(DAT_EVD_HANDLE evd, std::size_t length, EvdNotifier& notifier, CmThread::Task* on_loss);

  void set_cq(std::unique_ptr<CompletionQueue> cq);
  /// Null if the EVD takes no completions.
  [[nodiscard]] CompletionQueue* cq() const { return cq_.get(); }

  [[nodiscard]] std::size_t size() const { return events_.size(); }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] bool has_room() const { return size() < length_; }
  void resize(std::size_t length);

  /// The queue is not empty.
  void pop(DAT_EVENT& event) noexcept {
    event = events_.pop().event;
    event.evd_handle = evd_;
  }
  /// Takes the next event straight from the CQ, which is right only while the queue is empty.
  bool poll_cq(DAT_EVENT& event) noexcept {
    Completion completion;
    while (cq_ && cq_->poll_one(completion)) {
      if (retire(completion, event) == CqeResult::no_event) continue;
      event.evd_handle = evd_;
      return true;
    }
    return false;
  }

  void push(const DAT_EVENT& event) noexcept { enqueue({event, nullptr}); }
  void push(const DAT_EVENT& connection_event, PrivateDataEvents& chain) noexcept;
  /// Clears the private data of the chain's events that are still queued.
  void forget_private_data(PrivateDataEvents& chain) noexcept;

  /// Retires up to `count` CQEs, and queues their events.
  void reap(std::size_t count) noexcept;
  /// Reaps up to the EVD's length.
  void fill() noexcept { reap(length_ - std::min(length_, size())); }
  /// Reaps all CQEs so far. The bound is needed, since other threads post as fast as this one retires.
  void reap_all() noexcept { reap(notifier_.capacity()); }
  /// Retires the WQEs that are left in `queue` as flushed.
  void flush(WorkQueue& queue) noexcept;
  void clear() noexcept;
  [[nodiscard]] std::size_t count_receives_of(DAT_SRQ_HANDLE srq) noexcept;

 private:
  struct Queued {
    DAT_EVENT event;
    DAT_SRQ_HANDLE srq;          // Where a receive was posted.
    std::uint64_t previous = 0;  // The serial of the next event in its PrivateDataEvents.
  };

  static CqeResult retire(const Completion& completion, DAT_EVENT& event) noexcept {
    Wqe& wqe = *static_cast<Wqe*>(completion.id);
    if (wqe.queue != nullptr) [[likely]] {
      return wqe.queue->retire(wqe, completion, event);
    }
    return wqe.srq->retire(wqe, completion, event);
  }
  void retire_and_enqueue(const Completion& completion) noexcept;
  bool enqueue(const Queued& queued) noexcept;

  DAT_EVD_HANDLE evd_;
  EvdNotifier& notifier_;
  CmThread::Task* on_loss_;
  Fifo<Queued> events_;
  std::uint64_t newest_serial_ = 0;  // Events are numbered from 1.
  std::size_t length_;
  std::unique_ptr<CompletionQueue> cq_;  // Last, so that its callbacks end first.
};

}  // namespace dapl
