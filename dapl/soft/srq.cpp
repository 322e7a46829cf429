#include "dapl/soft/srq.hpp"

#include <algorithm>
#include <utility>

namespace dapl::soft {

bool SoftSrq::post(Wqe& wqe) noexcept {
  *std::exchange(last_link_, &wqe.next) = &wqe;
  ++count_;
  ++unreserved_;
  if (!waiting_.empty()) serve_waiting();
  return true;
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

[[gnu::noinline]] void SoftSrq::serve_waiting() noexcept {
  while (unreserved_ > 0 && !waiting_.empty()) {
    Client& client = waiting_.front();
    waiting_.pop_front();
    reserve(client);
    client.wake_();
  }
  if (!waiting_.empty() && !holders_.empty()) request_expiry();
}

[[gnu::noinline]] Wqe* SoftSrq::take(Client& client, std::uint32_t qpn) noexcept {
  const std::lock_guard guard(lock_);
  if (count_ == 0) return nullptr;
  if (client.reserved_ > 0 || unreserved_ == 0) release(client.reserved_ > 0 ? client : holders_.front(), 1);
  --unreserved_;
  client.expiry_.reset();
  Wqe* wqe = std::exchange(first_, first_->next);
  wqe->qpn = qpn;
  if (--count_ == 0) last_link_ = &first_;
  if (count_ < limit_) {
    limit_ = 0;
    observer_.on_limit_reached();
  }
  return wqe;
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
