#include "dapl/verbs/completion_queue.hpp"

#include <algorithm>
#include <array>
#include <mutex>

namespace dapl::verbs {
namespace {

Status status_of(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_SUCCESS:
      return DAT_DTO_SUCCESS;
    case IBV_WC_LOC_LEN_ERR:
      return DAT_DTO_ERR_LOCAL_LENGTH;
    case IBV_WC_LOC_QP_OP_ERR:
      return DAT_DTO_ERR_LOCAL_EP;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
    case IBV_WC_LOC_RDD_VIOL_ERR:
      return DAT_DTO_ERR_LOCAL_PROTECTION;
    case IBV_WC_MW_BIND_ERR:
      return DAT_RMR_OPERATION_FAILED;
    case IBV_WC_BAD_RESP_ERR:
      return DAT_DTO_ERR_BAD_RESPONSE;
    case IBV_WC_REM_ACCESS_ERR:
      return DAT_DTO_ERR_REMOTE_ACCESS;
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_REM_OP_ERR:
    case IBV_WC_REM_INV_RD_REQ_ERR:
    case IBV_WC_REM_ABORT_ERR:
      return DAT_DTO_ERR_REMOTE_RESPONDER;
    case IBV_WC_RNR_RETRY_EXC_ERR:
    case IBV_WC_RESP_TIMEOUT_ERR:
      return DAT_DTO_ERR_RECEIVER_NOT_READY;
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_LOC_EEC_OP_ERR:
    case IBV_WC_INV_EECN_ERR:
    case IBV_WC_INV_EEC_STATE_ERR:
    case IBV_WC_FATAL_ERR:
    case IBV_WC_GENERAL_ERR:
      return DAT_DTO_ERR_TRANSPORT;
    default:
      return DAT_DTO_ERR_FLUSHED;
  }
}

// Soft-RoCE passes on the kernel's bit for an invalidation. To libibverbs that is a checksum flag, which no
// connected queue pair has, and what a datagram brings is not looked at.
constexpr unsigned with_invalidate = IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK;

[[gnu::noinline]] void store_details(const ibv_wc& entry, Wqe& wqe) {
  if (entry.status != IBV_WC_SUCCESS) return wqe.fail(status_of(entry.status));
  if (wqe.opcode != Opcode::receive) return;  // Some drivers set the flags for the sender too.
  if ((entry.wc_flags & with_invalidate) != 0) {
    wqe.opcode = Opcode::received_invalidate;
    wqe.rkey = entry.invalidated_rkey;
  } else {
    wqe.opcode = entry.opcode == IBV_WC_RECV_RDMA_WITH_IMM ? Opcode::received_write_immediate
                                                           : Opcode::received_send_immediate;
    wqe.immediate = entry.imm_data;
  }
}

/// The WQE that `entry` is for, with its outcome.
Wqe* completed_by(const ibv_wc& entry) {
  auto* wqe = reinterpret_cast<Wqe*>(static_cast<std::uintptr_t>(entry.wr_id));
  if (wqe->opcode == Opcode::receive) {
    wqe->length = entry.byte_len;
    wqe->qpn = entry.qp_num;
  }
  if ((entry.status | (entry.wc_flags & (IBV_WC_WITH_IMM | with_invalidate))) != 0) [[unlikely]] {
    store_details(entry, *wqe);
  }
  return wqe;
}

CqShare::Counted counted(std::atomic<std::uint32_t>& total, std::uint32_t count) {
  total += count;
  return {&total, {count}};
}

}  // namespace

VerbsCompletionQueue::VerbsCompletionQueue(EventChannels& events, const Capabilities& can,
                                           std::uint32_t length, std::uint32_t max_entries, BiasedLock& lock,
                                           Observer& observer)
    : events_(events),
      driver_(can.driver),
      can_resize_(can.resizes_cq),
      max_entries_(max_entries),
      lock_(lock),
      observer_(observer),
      length_(length) {
  // So that a program which has sized its EVD for its endpoints makes do with one.
  members_.push_back(
      std::make_unique<Member>(events_, entries_for(length, can_resize_ ? 0 : length), observer_));
  last_polled_ = members_.back().get();
}

// The notification of one member polls them all, so they leave the set before the first is destroyed.
VerbsCompletionQueue::~VerbsCompletionQueue() {
  std::vector<std::unique_ptr<Member>> leaving;
  const std::lock_guard guard(lock_);
  leaving.swap(members_);
}

int VerbsCompletionQueue::poll_next_member(std::span<ibv_wc> entries) noexcept {
  last_polled_ = last_polled_->next;
  return driver_.poll_cq(last_polled_->queue.get(), entries);
}

Wqe* VerbsCompletionQueue::poll_one() noexcept {
  ibv_wc entry;
  if (poll_next_member({&entry, 1}) > 0) return completed_by(entry);
  Wqe* wqe = nullptr;
  if (members_.size() > 1) poll({&wqe, 1});
  return wqe;
}

[[gnu::noinline]] std::size_t VerbsCompletionQueue::poll(std::span<Wqe*> cqes) noexcept {
  std::array<ibv_wc, max_poll> entries;
  std::size_t count = 0;
  for (std::size_t left = members_.size(); left > 0 && count < cqes.size(); --left) {
    const int found = poll_next_member(std::span(entries).subspan(count, cqes.size() - count));
    count += static_cast<std::size_t>(std::max(found, 0));
  }
  std::ranges::transform(std::span(entries).first(count), cqes.begin(), completed_by);
  return count;
}

void VerbsCompletionQueue::set_notification(Notification wanted) noexcept {
  notification_ = wanted;
  for (const auto& member : members_) member->queue.set_notification(wanted);
}

void VerbsCompletionQueue::resize(std::uint32_t length) {
  make_room(length);
  for (const auto& member : members_) {
    require(member->srq_users == 0 || entries_for(member->shared_out, length) <= member->queue.capacity(),
            failure(DAT_MODEL_NOT_SUPPORTED), "the adapter cannot grow an EVD that takes an SRQ's receives");
  }
  length_ = length;
}

void VerbsCompletionQueue::make_room(std::uint32_t depth) {
  if (can_resize_) members_.front()->queue.grow(depth);
}

std::uint32_t VerbsCompletionQueue::entries_for(std::uint32_t depths, std::uint32_t srq_length) const {
  return std::max(depths, std::min(depths + srq_length, max_entries_));
}

VerbsCompletionQueue::Member* VerbsCompletionQueue::find_room(std::uint32_t depth, bool from_srq) {
  const auto found = std::ranges::find_if(members_, [&](const auto& member) {
    const bool takes_srq = from_srq || member->srq_users > 0;
    return entries_for(member->shared_out + depth, takes_srq ? length_ : 0) <= member->queue.capacity();
  });
  return found != members_.end() ? found->get() : nullptr;
}

CqShare VerbsCompletionQueue::share(std::uint32_t depth, bool from_srq) {
  if (can_resize_) return {members_.front()->queue};
  std::unique_ptr<Member> added;  // Made and, after a failure, destroyed without the lock.
  std::unique_lock guard(lock_);
  Member* member = nullptr;
  while ((member = find_room(depth, from_srq)) == nullptr) {
    const std::uint32_t entries =
        std::max(entries_for(depth, length_), std::min(2 * members_.back()->queue.capacity(), max_entries_));
    guard.unlock();
    added = std::make_unique<Member>(events_, entries, observer_);
    guard.lock();
    members_.push_back(std::move(added));
    members_.back()->next = std::exchange(last_polled_->next, members_.back().get());
    members_.back()->queue.set_notification(notification_);
  }
  return {.queue = member->queue,
          .entries = counted(member->shared_out, depth),
          .srq_user = counted(member->srq_users, from_srq ? 1 : 0)};
}

}  // namespace dapl::verbs
