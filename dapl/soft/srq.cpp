#include "dapl/soft/srq.hpp"

namespace dapl::soft {
namespace {

void copy_receive(const Receive& receive, const WorkRing<Receive>& ring, std::uint32_t number) {
  ring[number] = receive;
  ring[number].payload.segments = ring.keep(number, receive.payload.segments);
}

}  // namespace

bool SoftSrq::post(const WorkRequest& work) {
  const std::lock_guard guard(lock_);
  copy_receive({work.id, {work.segments, work.length, KeyCache::shared_receive, false}}, receives_,
               posted_++);
  ++unreserved_;
  serve_waiting();
  return true;
}

void SoftSrq::grow(std::uint32_t depth) {
  if (depth <= depth_) return;
  WorkRing<Receive> larger(depth, segments_);
  const std::lock_guard guard(lock_);
  for (std::uint32_t number = taken_; number != posted_; ++number)
    copy_receive(receives_[number], larger, number);
  std::swap(receives_, larger);
  depth_ = depth;
}

void SoftSrq::set_limit(std::uint32_t mark) {
  const std::lock_guard guard(lock_);
  low_mark_ = mark;
}

void SoftSrq::ask(Taker& taker, std::uint32_t count) noexcept {
  const std::lock_guard guard(lock_);
  if (taker.is_linked()) return;
  taker.wanted_ = std::clamp(count, 1U, most_reserved);
  if (unreserved_ > 0) return reserve(taker);
  waiting_.push_back(taker);
  if (!holders_.empty()) request_expiry();
}

// Half at most, so that the others need not wait for a peer that is slow to use them.
void SoftSrq::reserve(Taker& taker) noexcept {
  taker.reserved_ = std::min(taker.wanted_, (unreserved_ + 1) / 2);
  unreserved_ -= taker.reserved_;
  taker.credit_ += taker.reserved_;
  taker.expiry_.reset();
  holders_.push_back(taker);
}

void SoftSrq::release(Taker& taker, std::uint32_t count) noexcept {
  unreserved_ += count;
  taker.reserved_ -= count;
  if (taker.reserved_ == 0) taker.unlink();
}

void SoftSrq::serve_waiting() noexcept {
  while (unreserved_ > 0 && !waiting_.empty()) {
    Taker& taker = waiting_.front();
    waiting_.pop_front();
    reserve(taker);
    taker.wake_();
  }
  if (!waiting_.empty() && !holders_.empty()) request_expiry();
}

[[gnu::noinline]] bool SoftSrq::take(Taker& taker, const WorkRing<Receive>& place) noexcept {
  const std::lock_guard guard(lock_);
  if (taken_ == posted_) return false;
  if (taker.reserved_ > 0 || unreserved_ == 0) release(taker.reserved_ > 0 ? taker : holders_.front(), 1);
  --unreserved_;
  taker.expiry_.reset();
  copy_receive(receives_[taken_++], place, 0);
  if (posted_ - taken_ < low_mark_) {
    low_mark_ = 0;
    observer_.on_limit_reached();
  }
  return true;
}

void SoftSrq::leave(Taker& taker) noexcept {
  const std::lock_guard guard(lock_);
  release(taker, taker.reserved_);
  serve_waiting();
}

void SoftSrq::expire(Clock::time_point now) noexcept {
  constexpr std::chrono::milliseconds longest_lease{640};
  const std::lock_guard guard(lock_);
  if (waiting_.empty()) return;
  for (auto next = holders_.begin(); next != holders_.end();) {
    Taker& holder = *next++;
    if (!holder.expiry_) holder.expiry_ = now + holder.lease_;
    if (now < *holder.expiry_) continue;
    release(holder, holder.reserved_);
    holder.lease_ = std::min(2 * holder.lease_, longest_lease);  // Its peer may only be far away.
  }
  serve_waiting();
}

}  // namespace dapl::soft
