#include "mpi_bridge/provider/rdm/receive_ring.hpp"

namespace dapl::bridge::rdm {
namespace {

/// A peer that sends a few large packets, as in an all-to-all, does not get large buffers.
constexpr unsigned large_packets_to_borrow = 8;

}  // namespace

ReceiveRing::ReceiveRing(const bridge::Domain& domain, LargeSlabs& lender, Owner& owner)
    : lender_(lender), owner_(owner), small_(domain, small_buffer, FI_RECV) {}

Buffer ReceiveRing::replace_front() noexcept {
  static_assert(receive_depth <= 64, "the mask has a bit for each receive");
  const std::uint64_t bit = std::uint64_t{1} << next_;
  large_mask_ = posts_large_ ? large_mask_ | bit : large_mask_ & ~bit;
  if (large_mask_ == 0 && large_ && wanted_ == Wanted::small) [[unlikely]] {
    large_.reset();
    unlink();
  }
  const Buffer buffer = front();
  next_ = (next_ + 1) % receive_depth;
  ++unannounced_;
  return buffer;
}

void ReceiveRing::on_large_packet() noexcept {
  if (++large_packets_ < large_packets_to_borrow || large_) return;
  large_packets_ = 0;
  lender_.lend_to(*this);
}

void ReceiveRing::announce(Header& header) noexcept {
  header.credits = std::exchange(unannounced_, 0) & 0xffU;
  if (posts_large_) header.flags |= Header::large_credits;
  if (wanted_ == Wanted::recall) [[unlikely]] {
    header.flags |= Header::recall;
    wanted_ = Wanted::small;
  }
  posts_large_ = wanted_ == Wanted::large;
}

LargeSlabs::LargeSlabs(const bridge::Domain& domain)
    : domain_(domain),
      limit_(std::min<std::size_t>(most, pinning_budget(domain) / (receive_depth * large_buffer))) {}

void LargeSlabs::lend_to(ReceiveRing& ring) noexcept {
  if (borrowers_.size() < limit_) {
    try {
      ring.large_.emplace(domain_, large_buffer, FI_RECV);
    } catch (const std::exception& failure) {
      report(failure);
      limit_ = borrowers_.size();  // Small buffers work too.
      return;
    }
    ring.wanted_ = ReceiveRing::Wanted::large;
    ring.large_packets_ = 1;
    return borrowers_.push_back(ring);
  }
  if (borrowers_.empty()) return;
  // The clock algorithm.
  ReceiveRing& oldest = borrowers_.front();
  borrowers_.pop_front();
  borrowers_.push_back(oldest);
  if (std::exchange(oldest.large_packets_, 0) > 0 || oldest.wanted_ != ReceiveRing::Wanted::large) return;
  oldest.wanted_ = ReceiveRing::Wanted::recall;
  oldest.owner_.on_recall();
}

}  // namespace dapl::bridge::rdm
