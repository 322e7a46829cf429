#pragma once

#include "dapl/soft/progress/completion_queue.hpp"
#include "dapl/soft/srq.hpp"

namespace dapl::soft {

/// The receives that a queue pair may use: its own, or those of an SRQ.
/// Under the queue pair's lock.
class SoftRecvQueue : NonCopyable {
 public:
  /// `wake` is for SoftSrq::Client.
  SoftRecvQueue(const QueuePairSpec& spec, std::uint32_t queue_pair, KeyCache& keys,
                std::function<void()> wake);

  void post(const WorkRequest& wr) noexcept;

  // How many receives the queue pair has ever had, and has used.
  [[nodiscard]] std::uint32_t posted() const { return srq_ != nullptr ? srq_client_.credit() : posted_; }
  [[nodiscard]] std::uint32_t consumed() const { return consumed_; }
  [[nodiscard]] DAT_COUNT srq_receives_held() const { return holds_srq_receive_ ? 1 : 0; }

  /// Says that `count` messages wait for a receive.
  void request_credit(std::uint32_t count) noexcept {
    if (srq_ != nullptr && posted() == consumed_) srq_->request_credit(srq_client_, count);
  }
  /// The credit that is left counts as used.
  void forfeit_credit() noexcept { consumed_ = posted(); }

  /// Gets the receive for the next message. False if there is none.
  [[nodiscard]] bool claim() noexcept {
    if (srq_ == nullptr) [[likely]] {
      return consumed_ != posted_;
    }
    if (!holds_srq_receive_) holds_srq_receive_ = srq_->take(srq_client_, receives_);
    return holds_srq_receive_;
  }
  /// The receive that has been claimed.
  [[nodiscard]] const Payload& next() const noexcept { return receives_[consumed_].payload; }

  struct RecvResult {
    std::uint32_t length;
    bool solicited = false;
    Completion::RecvKind recv_kind = Completion::RecvKind::message;
    std::uint32_t imm_or_rkey = 0;
  };
  void complete(Status status, const RecvResult& result) noexcept {
    holds_srq_receive_ = false;
    completions_.push({.id = receives_[consumed_++].id,
                       .status = status,
                       .received = result.length,
                       .imm_or_rkey = result.imm_or_rkey,
                       .queue_pair = queue_pair_,
                       .recv_kind = result.recv_kind},
                      result.solicited);
  }

  /// Flushes an SRQ receive that was taken, and releases the reserved ones. The core flushes a private queue.
  void stop() noexcept;

 private:
  SoftCompletionQueue& completions_;
  KeyCache& keys_;
  std::uint32_t queue_pair_;
  SoftSrq* srq_;
  WqeRing<RecvWqe> receives_;  // With an SRQ, the one receive that has been taken.
  std::uint32_t consumed_ = 0;
  std::uint32_t posted_ = 0;
  bool holds_srq_receive_ = false;
  SoftSrq::Client srq_client_;
};

/// Null without an SRQ.
inline const ProtectionDomain* srq_domain_of(const QueuePairSpec& spec) {
  return spec.srq != nullptr ? &static_cast<SoftSrq*>(spec.srq)->domain() : nullptr;
}

}  // namespace dapl::soft
