#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>

#include "dapl/core/event/cqe_translator.hpp"
#include "dapl/device/device.hpp"
#include "dapl/hca/cm_thread.hpp"

namespace dapl {

/// Remembers an endpoint's requests, or its receives, from posting until their completions are taken.
/// Work ends in posting order. It is posted under the endpoint's lock, and retired under its EVD's.
class WorkQueue : NonCopyable {
 public:
  WorkQueue(CqeTranslator& translator, std::uint32_t depth)
      : translator_(translator),
        depth_(depth),
        mask_(std::bit_ceil(depth + QueuePair::internal_requests) - 1),
        records_(std::make_unique_for_overwrite<Wqe[]>(mask_ + 1)) {}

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
  /// Whether the last work could succeed without anyone being told.
  [[nodiscard]] bool ends_silently() const { return !idle() && !records_[(posted_ - 1) & mask_].signalled; }

  /// The greatest count up to `count` whose last work is sure to complete, or has retired.
  [[nodiscard]] std::uint32_t up_to_signalled(std::uint32_t count) const {
    while (!has_retired(count) && !records_[(count - 1) & mask_].signalled) --count;
    return count;
  }

  /// Records `work`, and gives it its id. It counts as posted once it is committed.
  void prepare(WorkRequest& work, DAT_DTO_COOKIE cookie, Wqe::Report report, DAT_RMR_HANDLE rmr = nullptr) {
    Wqe& record = records_[posted_ & mask_];
    record = {this, cookie, rmr, posted_, work.length, work.opcode, report, work.signalled};
    work.id = &record;
  }
  void commit() { ++posted_; }

  /// A completion that flushes the oldest work. The queue is not idle.
  Completion flush_oldest() {
    return ended(&records_[retired_.load(std::memory_order_acquire) & mask_], DAT_DTO_ERR_FLUSHED);
  }

  /// `task`, unless it is null, is requested whenever work retires.
  void notify_on_retirement(CmThread::Task* task) { on_retirement_ = task; }

  /// Retires the completed work, and the unsignalled work before it.
  CqeTranslator::Result retire(const Wqe& record, const Completion& completion, DAT_EVENT& event) noexcept {
    const CqeTranslator::Result result = translator_.report(record, completion, event);
    retired_.store(record.number + 1, std::memory_order_release);
    if (CmThread::Task* task = on_retirement_.load(std::memory_order_relaxed)) [[unlikely]] {
      task->request();
    }
    return result;
  }

 private:
  CqeTranslator& translator_;
  std::uint32_t depth_;
  std::uint32_t mask_;
  std::unique_ptr<Wqe[]> records_;
  std::uint32_t posted_ = 0;
  std::atomic<std::uint32_t> retired_{0};
  std::atomic<CmThread::Task*> on_retirement_{nullptr};
};

}  // namespace dapl
