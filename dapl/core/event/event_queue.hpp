#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include "common/util/fifo.hpp"
#include "dapl/core/event/evd_notifier.hpp"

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
  /// The CQ, while no queued event comes before its CQEs; otherwise null. Without the lock, a hint.
  [[nodiscard]] CompletionQueue* cq_in_front() const { return cq_in_front_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::size_t size() const { return events_.size(); }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] bool has_room() const { return size() < length_; }
  void resize(std::size_t length);

  /// The queue is not empty.
  void pop(DAT_EVENT& event) noexcept;
  /// Makes the next event straight from its WQE. `cq` is the one in front.
  bool poll(auto& cq, DAT_EVENT& event) noexcept {
    while (Wqe* wqe = cq.poll_one()) {
      if (CqeTranslator::retire(*wqe, event) == CqeResult::no_event) continue;
      event.evd_handle = evd_;
      return true;
    }
    return false;
  }

  void push(const DAT_EVENT& event) noexcept { enqueue({event, nullptr, 0}); }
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
  /// Without initialisers, so that room which is only reserved takes no memory.
  struct Queued {
    DAT_EVENT event;
    DAT_SRQ_HANDLE srq;      // Where a receive was posted.
    std::uint64_t previous;  // The serial of the next event in its PrivateDataEvents.
  };

  void retire_and_enqueue(Wqe& wqe) noexcept;
  bool enqueue(const Queued& queued) noexcept;

  std::atomic<CompletionQueue*> cq_in_front_{nullptr};
  DAT_EVD_HANDLE evd_;
  EvdNotifier& notifier_;
  CmThread::Task* on_loss_;
  Fifo<Queued> events_;
  std::uint64_t newest_serial_ = 0;  // Events are numbered from 1.
  std::size_t length_;
  std::unique_ptr<CompletionQueue> cq_;  // Last, so that its callbacks end first.
};

}  // namespace dapl
