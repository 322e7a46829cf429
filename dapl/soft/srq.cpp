#include "dapl/soft/srq.hpp"

namespace dapl::soft {
namespace {

void copy_receive(const RecvWqe& receive, const WqeRing<RecvWqe>& ring, std::uint32_t number) {
  ring[number] = receive;
  ring[number].payload.segments = ring.keep(number, receive.payload.segments);
}

}  // namespace

bool SoftSrq::post(const WorkRequest& wr) {
  const std::lock_guard guard(lock_);
  copy_receive({wr.id, {wr.segments, wr.length, KeyCache::srq_receive, false}}, receives_, posted_++);
  ++unreserved_;
  serve_waiting();
  return true;
}

void SoftSrq::grow(std::uint32_t depth) {
  if (depth <= depth_) return;
  WqeRing<RecvWqe> larger(depth, segments_);
  const std::lock_guard guard(lock_);
  for (std::uint32_t number = taken_; number != posted_; ++number)
    copy_receive(receives_[number], larger, number);
  std::swap(receives_, larger);
  depth_ = depth;
}

void SoftSrq::set_limit(std::uint32_t limit) {
  const std::lock_guard guard(lock_);
  limit_ = limit;
}

void SoftSrq::request_credit(Client& client, std::uint32_t count) noexcept {
  const std::lock_guard guard(lock_);
  if (client.is_linked()) return;
  client.wanted_ = std::clamp(count, 1U, max_reserved_receives);
  if (unreserved_ > 0) return reserve(client);
  waiting_.push_back(client);
  if (!holders_.empty()) request_expiry();
}

// Half at most, so that the others need not wait for a peer that is slow to use them.
void SoftSrq::reserve(Client& client) noexcept {
  client.reserved_ = std::min(client.wanted_, (unreserved_ + 1) / 2);
  unreserved_ -= client.reserved_;
  client.credit_ += client.reserved_;
  client.expiry_.reset();
  holders_.push_back(client);
}

void SoftSrq::release(Client& client, std::uint32_t count) noexcept {
  unreserved_ += count;
  client.reserved_ -= count;
  if (client.reserved_ == 0) client.unlink();
}

void SoftSrq::serve_waiting() noexcept {
  while (unreserved_ > 0 && !waiting_.empty()) {
    Client& client = waiting_.front();
    waiting_.pop_front();
    reserve(client);
    client.wake_();
  }
  if (!waiting_.empty() && !holders_.empty()) request_expiry();
}

[[gnu::noinline]] bool SoftSrq::take(Client& client, const WqeRing<RecvWqe>& place) noexcept {
  const std::lock_guard guard(lock_);
  if (taken_ == posted_) return false;
  if (client.reserved_ > 0 || unreserved_ == 0) release(client.reserved_ > 0 ? client : holders_.front(), 1);
  --unreserved_;
  client.expiry_.reset();
  copy_receive(receives_[taken_++], place, 0);
  if (posted_ - taken_ < limit_) {
    limit_ = 0;
    observer_.on_limit_reached();
  }
  return true;
}

void SoftSrq::leave(Client& client) noexcept {
  const std::lock_guard guard(lock_);
  release(client, client.reserved_);
  serve_waiting();
}

void SoftSrq::expire(Clock::time_point now) noexcept {
  constexpr std::chrono::milliseconds longest_lease{640};
  const std::lock_guard guard(lock_);
  if (waiting_.empty()) return;
  for (auto next = holders_.begin(); next != holders_.end();) {
    Client& holder = *next++;
    if (!holder.expiry_) holder.expiry_ = now + holder.lease_;
    if (now < *holder.expiry_) continue;
    release(holder, holder.reserved_);
    holder.lease_ = std::min(2 * holder.lease_, longest_lease);  // The holder's peer may only be far away.
  }
  serve_waiting();
}

}  // namespace dapl::soft
