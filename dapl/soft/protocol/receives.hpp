#pragma once

#include "dapl/soft/progress/completion_queue.hpp"
#include "dapl/soft/srq.hpp"

namespace dapl::soft {

/// The receives that a queue pair may use: its own, or those of a shared queue.
/// Under the queue pair's lock.
class Receives : NonCopyable {
 public:
  /// `wake` is for SoftSharedQueue::Taker.
  Receives(const QueuePairSpec& spec, std::uint32_t queue_pair, KeyCache& keys, std::function<void()> wake);

  void post(const WorkRequest& work) noexcept;

  // How many it has ever had, and has used.
  [[nodiscard]] std::uint32_t posted() const { return shared_ != nullptr ? taker_.credit() : posted_; }
  [[nodiscard]] std::uint32_t consumed() const { return consumed_; }
  [[nodiscard]] DAT_COUNT shared_held() const { return holds_shared_ ? 1 : 0; }

  /// Says that `count` messages wait for a receive.
  void ask(std::uint32_t count) noexcept {
    if (shared_ != nullptr && posted() == consumed_) shared_->ask(taker_, count);
  }
  /// The credit that is left counts as used.
  void forfeit_credit() noexcept { consumed_ = posted(); }

  /// Gets the receive for the next message. False if there is none.
  [[nodiscard]] bool claim() noexcept {
    if (shared_ == nullptr) [[likely]] {
      return consumed_ != posted_;
    }
    if (!holds_shared_) holds_shared_ = shared_->take(taker_, receives_);
    return holds_shared_;
  }
  /// The receive that has been claimed.
  [[nodiscard]] const Payload& next() const noexcept { return receives_[consumed_].payload; }

  struct Arrival {
    std::uint32_t length;
    bool solicited = false;
    Completion::RecvKind recv_kind = Completion::RecvKind::message;
    std::uint32_t imm_or_rkey = 0;
  };
  void complete(Status status, const Arrival& arrival) noexcept {
    holds_shared_ = false;
    completions_.push({.id = receives_[consumed_++].id,
                       .status = status,
                       .received = arrival.length,
                       .imm_or_rkey = arrival.imm_or_rkey,
                       .queue_pair = queue_pair_,
                       .recv_kind = arrival.recv_kind},
                      arrival.solicited);
  }

  /// Flushes a shared receive that it has taken, and gives up the others. The core flushes those of its own.
  void stop() noexcept;

 private:
  SoftCompletionQueue& completions_;
  KeyCache& keys_;
  std::uint32_t queue_pair_;
  SoftSrq* shared_;
  WorkRing<Receive> receives_;  // With a shared queue, the one that has been taken.
  std::uint32_t consumed_ = 0;
  std::uint32_t posted_ = 0;
  bool holds_shared_ = false;
  SoftSrq::Taker taker_;
};

/// Null without a shared queue.
inline const ProtectionDomain* shared_domain_of(const QueuePairSpec& spec) {
  return spec.srq != nullptr ? &static_cast<SoftSrq*>(spec.srq)->domain() : nullptr;
}

}  // namespace dapl::soft
