#include "dapl/soft/protocol/receives.hpp"

namespace dapl::soft {

Receives::Receives(const QueuePairSpec& spec, std::uint32_t queue_pair, KeyCache& keys,
                   std::function<void()> wake)
    : completions_(static_cast<SoftCompletionQueue&>(spec.receives.completions)),
      keys_(keys),
      queue_pair_(queue_pair),
      shared_(static_cast<SoftSrq*>(spec.srq)),
      receives_(spec.receives.depth, shared_ != nullptr ? shared_->segments() : spec.receives.segments),
      taker_(std::move(wake)) {}

void Receives::post(const WorkRequest& work) noexcept {
  receives_[posted_] = {
      .id = work.id,
      .payload = {receives_.keep(posted_, work.segments), work.length, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, false}};
  ++posted_;
  for (const Sge& segment : work.segments) keys_.note(segment.lmr_context);
}

void Receives::stop() noexcept {
  if (shared_ == nullptr) return;
  if (holds_shared_) complete(DAT_DTO_ERR_FLUSHED, {.length = 0, .solicited = false});
  shared_->leave(taker_);
}

}  // namespace dapl::soft
