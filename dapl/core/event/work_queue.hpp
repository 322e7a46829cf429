#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>

#include "dapl/core/event/cqe_translator.hpp"
#include "dapl/device/device.hpp"
#include "dapl/hca/cm_thread.hpp"

namespace dapl {

/// The ring of an endpoint's send or receive WQEs, from posting until their CQEs are reaped.
/// WQEs retire in posting order. They are posted under the endpoint's lock, and retired under its EVD's.
class WorkQueue : NonCopyable {
 public:
  WorkQueue(CqeTranslator& translator, std::uint32_t depth)
      : translator_(translator),
        depth_(depth),
        mask_(std::bit_ceil(depth + QueuePair::internal_requests) - 1),
        wqes_(std::make_unique_for_overwrite<Wqe[]>(mask_ + 1)) {}

  [[nodiscard]] std::uint32_t depth() const { return depth_; }
  [[nodiscard]] std::uint32_t posted() const { return posted_; }
  /// Whether the first `count` that were ever posted have retired.
  [[nodiscard]] bool has_retired(std::uint32_t count) const {
    return reached(retired_.load(std::memory_order_acquire), count);
  }
  [[nodiscard]] bool idle() const { return has_retired(posted_); }
  [[nodiscard]] std::uint32_t outstanding() const {
    return posted_ - retired_.load(std::memory_order_acquire);
  }
  [[nodiscard]] bool full() const { return outstanding() >= depth_; }
  /// Whether the last WQE could succeed without a CQE.
  [[nodiscard]] bool ends_unsignalled() const { return !idle() && !wqes_[(posted_ - 1) & mask_].signalled; }

  /// The greatest count up to `count` whose last WQE is sure to complete, or has retired.
  [[nodiscard]] std::uint32_t up_to_signalled(std::uint32_t count) const {
    while (!has_retired(count) && !wqes_[(count - 1) & mask_].signalled) --count;
    return count;
  }

  /// Fills the next WQE, and makes that the id of `wr`. The WQE counts as posted once it is committed.
  void prepare(WorkRequest& wr, DAT_DTO_COOKIE cookie, Wqe::Report report, DAT_RMR_HANDLE rmr = nullptr) {
    Wqe& wqe = wqes_[posted_ & mask_];
    wqe = {this, cookie, {rmr}, posted_, wr.length, wr.opcode, report, wr.signalled};
    wr.id = &wqe;
  }
  void commit() { ++posted_; }

  /// A completion that flushes the oldest WQE. The queue is not idle.
  Completion flush_oldest() {
    return ended(&wqes_[retired_.load(std::memory_order_acquire) & mask_], DAT_DTO_ERR_FLUSHED);
  }

  /// `task`, unless it is null, is requested whenever a WQE retires.
  void notify_on_retirement(CmThread::Task* task) { on_retirement_ = task; }

  /// Retires the completed WQE, and the unsignalled ones before it.
  CqeResult retire(const Wqe& wqe, const Completion& completion, DAT_EVENT& event) noexcept {
    const CqeResult result = translator_.translate(wqe, completion, event);
    retired_.store(wqe.number + 1, std::memory_order_release);
    if (CmThread::Task* task = on_retirement_.load(std::memory_order_relaxed)) [[unlikely]] {
      task->request();
    }
    return result;
  }

 private:
  CqeTranslator& translator_;
  std::uint32_t depth_;
  std::uint32_t mask_;
  std::unique_ptr<Wqe[]> wqes_;
  std::uint32_t posted_ = 0;
  std::atomic<std::uint32_t> retired_{0};
  std::atomic<CmThread::Task*> on_retirement_{nullptr};
};

}  // namespace dapl
