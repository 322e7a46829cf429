#pragma once

#include <atomic>

#include "dapl/core/object/counters.hpp"
#include "dapl/device/work_queue.hpp"
#include "dapl/hca/cm_thread.hpp"

namespace dapl {

/// What a CQE gives the consumer.
enum class CqeResult { no_event, unsignalled_event, event };

/// The context of an SRQ's WQEs, which complete in any order and on any of its endpoints' EVDs.
class SharedWorkQueue {
 public:
  [[nodiscard]] virtual DAT_SRQ_HANDLE srq_handle() const noexcept = 0;
  /// Under the lock of the EVD that the CQE came to.
  virtual CqeResult retire(Wqe& wqe, DAT_EVENT& event) noexcept = 0;

 protected:
  ~SharedWorkQueue() = default;
};

/// The context of one work queue's WQEs. Turns their CQEs into DAT events, and tells the endpoint of those
/// that it must act on. Called under the lock of the EVD that the CQE came to.
class CqeTranslator : NonCopyable {
 public:
  class Owner {
   public:
    virtual void on_failed_transfer(Opcode opcode, Status status) noexcept = 0;
    virtual void on_bound() noexcept = 0;
    virtual void on_invalidated(DAT_RMR_CONTEXT key) noexcept = 0;
    virtual void on_srq_receive() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  CqeTranslator(WorkQueue& wqes, Owner& owner, DAT_EP_HANDLE endpoint, bool datagrams,
                EndpointCounters& counters)
      : wqes_(wqes), owner_(owner), endpoint_(endpoint), datagrams_(datagrams), counters_(counters) {}

  /// Frees the WQE of any queue, and makes its event, but for the EVD's handle.
  static CqeResult retire(Wqe& wqe, DAT_EVENT& event) noexcept {
    if (wqe.opcode > Opcode::receive || wqe.has_failed() ||
        wqe.has(Wqe::no_event | Wqe::shared | Wqe::datagram)) [[unlikely]] {
      return retire_unusual(wqe, event);
    }
    auto& self = *static_cast<CqeTranslator*>(wqe.context);
    self.describe(wqe, event);
    if (wqe.opcode == Opcode::receive) self.count_received(DCNT_EP_RECV, wqe);
    const CqeResult result =
        wqe.has(DAT_COMPLETION_UNSIGNALLED_FLAG) ? CqeResult::unsignalled_event : CqeResult::event;
    self.free_wqe(wqe);
    return result;
  }

  /// Makes the event of a WQE, which stays as it is.
  CqeResult translate(const Wqe& wqe, DAT_EVENT& event) noexcept;

  [[nodiscard]] Owner& owner() const { return owner_; }
  /// `task`, unless it is null, is requested whenever a WQE retires. Any thread.
  void notify_on_retirement(CmThread::Task* task) { on_retirement_ = task; }

 private:
  static CqeResult retire_unusual(Wqe& wqe, DAT_EVENT& event) noexcept;
  void translate_receive(const Wqe& wqe, DAT_EVENT& event) noexcept;

  void describe(const Wqe& wqe, DAT_EVENT& event) const noexcept {
    event.event_number = DAT_DTO_COMPLETION_EVENT;
    event.event_data.dto_completion_event_data = {.ep_handle = endpoint_,
                                                  .user_cookie = wqe.cookie,
                                                  .status = DAT_DTO_SUCCESS,
                                                  .transfered_length = wqe.length,
                                                  .operation = static_cast<DAT_DTOS>(wqe.opcode),
                                                  .rmr_context = 0};
  }

  void free_wqe(const Wqe& wqe) noexcept {
    wqes_.retire(wqe);
    if (CmThread::Task* task = on_retirement_.load(std::memory_order_relaxed)) [[unlikely]] {
      task->request();
    }
  }

  /// The counter of the bytes follows that of the messages.
  void count_received(DAT_EP_COUNTERS messages, const Wqe& wqe) noexcept {
    EndpointCounters& counters = counters_;
    counters[messages].add_locked();
    counters[messages + 1].add_locked(wqe.length);
  }

  WorkQueue& wqes_;
  Owner& owner_;
  DAT_EP_HANDLE endpoint_;
  bool datagrams_;
  EndpointCounters& counters_;
  std::atomic<CmThread::Task*> on_retirement_{nullptr};
};

}  // namespace dapl
