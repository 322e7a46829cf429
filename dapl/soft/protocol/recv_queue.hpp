#pragma once

#include "dapl/soft/progress/completion_queue.hpp"
#include "dapl/soft/protocol/payload.hpp"
#include "dapl/soft/srq.hpp"

namespace dapl::soft {

/// The receives that a queue pair may use: its own, or those of an SRQ.
/// Under the queue pair's lock.
class SoftRecvQueue : NonCopyable {
 public:
  /// `wake` is for SoftSrq::Client.
  SoftRecvQueue(const QueuePairSpec& spec, std::uint32_t qpn, KeyCache& keys, std::function<void()> wake)
      : wqes_(spec.receives.wqes),
        completions_(cq_of(spec.receives)),
        keys_(keys),
        srq_(static_cast<SoftSrq*>(spec.srq)),
        qpn_(qpn),
        right_(srq_ != nullptr ? KeyCache::srq_receive : unsigned{DAT_MEM_PRIV_LOCAL_WRITE_FLAG}),
        srq_client_(posted_, std::move(wake)) {}

  void post(Wqe& wqe) noexcept {
    posted_.store(posted() + 1, std::memory_order_relaxed);
    for (const Sge& segment : wqe.segments()) keys_.prefetch(segment.lmr_context);
  }

  /// Whether a thread or a CNO is to be told of the next completion.
  [[nodiscard]] bool is_awaited() const { return completions_.is_armed(); }
  [[nodiscard]] bool has_srq() const { return srq_ != nullptr; }
  // How many receives the queue pair has ever had, and has used.
  [[nodiscard]] std::uint32_t posted() const { return posted_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t consumed() const { return consumed_; }
  [[nodiscard]] DAT_COUNT srq_receives_held() const { return taken_ != nullptr ? 1 : 0; }

  /// Says that `count` messages wait for a receive.
  void request_credit(std::uint32_t count) noexcept {
    if (srq_ != nullptr && posted() == consumed_) srq_->request_credit(srq_client_, count);
  }
  /// The credit that is left counts as used.
  void forfeit_credit() noexcept { consumed_ = posted(); }

  [[nodiscard]] bool may_have_receive() const { return srq_ != nullptr || consumed_ != posted(); }
  /// Gets the receive for the next message, of which a private queue must have one. Null if the SRQ is empty.
  [[nodiscard]] Wqe* claim() noexcept {
    if (srq_ == nullptr) [[likely]] {
      return &wqes_.first_unfinished();
    }
    if (taken_ == nullptr) taken_ = srq_->take(srq_client_, qpn_);
    return taken_;
  }
  [[nodiscard]] const Wqe* next_private() const { return &wqes_.first_unfinished(); }
  [[nodiscard]] Wqe& claimed() const { return srq_ == nullptr ? wqes_.first_unfinished() : *taken_; }
  /// The first `length` bytes of a receive's memory.
  [[nodiscard]] Payload buffer_of(Wqe& wqe, std::uint32_t length) const {
    return {.segment = wqe.first_segment(), .left = length, .right = right_};
  }

  // These end the receive that has been claimed.
  void complete(std::uint32_t length, bool solicited) noexcept {
    Wqe& wqe = taken_ == nullptr ? wqes_.finish_first() : *std::exchange(taken_, nullptr);
    wqe.length = length;
    ++consumed_;
    completions_.push(wqe, solicited);
  }
  [[gnu::noinline]] void fail(Status status) noexcept {
    claimed().fail(status);
    complete(0, true);
  }

  /// Releases the SRQ receives that are reserved.
  void leave_srq() noexcept {
    if (srq_ != nullptr) srq_->leave(srq_client_);
  }
  /// Flushes an SRQ receive that was taken, once nothing can store into it. The core flushes a private queue.
  void flush_taken() noexcept {
    if (taken_ != nullptr) fail(DAT_DTO_ERR_FLUSHED);
  }

 private:
  WorkQueue& wqes_;
  SoftCompletionQueue& completions_;
  KeyCache& keys_;
  SoftSrq* srq_;
  std::uint32_t qpn_;
  unsigned right_;
  std::atomic<std::uint32_t> posted_{0};  // An SRQ adds what it reserves, on any thread.
  std::uint32_t consumed_ = 0;
  Wqe* taken_ = nullptr;  // From the SRQ.
  SoftSrq::Client srq_client_;
};

/// Null without an SRQ.
inline const ProtectionDomain* srq_domain_of(const QueuePairSpec& spec) {
  return spec.srq != nullptr ? &static_cast<SoftSrq*>(spec.srq)->domain() : nullptr;
}

}  // namespace dapl::soft
