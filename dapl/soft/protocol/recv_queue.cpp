#include "dapl/soft/protocol/recv_queue.hpp"

namespace dapl::soft {

SoftRecvQueue::SoftRecvQueue(const QueuePairSpec& spec, std::uint32_t queue_pair, KeyCache& keys,
                             std::function<void()> wake)
    : completions_(static_cast<SoftCompletionQueue&>(spec.receives.completions)),
      keys_(keys),
      queue_pair_(queue_pair),
      srq_(static_cast<SoftSrq*>(spec.srq)),
      receives_(spec.receives.depth, srq_ != nullptr ? srq_->segments() : spec.receives.segments),
      srq_client_(std::move(wake)) {}

void SoftRecvQueue::post(const WorkRequest& wr) noexcept {
  receives_[posted_] = {
      .id = wr.id,
      .payload = {receives_.keep(posted_, wr.segments), wr.length, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, false}};
  ++posted_;
  for (const Sge& segment : wr.segments) keys_.prefetch(segment.lmr_context);
}

void SoftRecvQueue::stop() noexcept {
  if (srq_ == nullptr) return;
  if (holds_srq_receive_) complete(DAT_DTO_ERR_FLUSHED, {.length = 0, .solicited = false});
  srq_->leave(srq_client_);
}

}  // namespace dapl::soft
