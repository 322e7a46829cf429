#include "dapl/verbs/completion_queue.hpp"

#include <algorithm>
#include <array>

#include "dapl/verbs/driver_calls.hpp"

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

Completion::RecvKind recv_kind_of(const ibv_wc& entry) {
  using RecvKind = Completion::RecvKind;
  // Soft-RoCE passes on the kernel's bit for an invalidation. To libibverbs that is a checksum flag, which no
  // connected queue pair has, and what a datagram brings is not looked at.
  constexpr unsigned invalidated = IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK;
  if ((entry.wc_flags & (IBV_WC_WITH_IMM | invalidated)) == 0) [[likely]] {
    return RecvKind::message;
  }
  // Some drivers set the flags for the sender too.
  if (entry.status != IBV_WC_SUCCESS || (entry.opcode & IBV_WC_RECV) == 0) return RecvKind::message;
  if ((entry.wc_flags & invalidated) != 0) return RecvKind::invalidated_key;
  return entry.opcode == IBV_WC_RECV_RDMA_WITH_IMM ? RecvKind::written_immediate : RecvKind::sent_immediate;
}

Completion completion_of(const ibv_wc& entry) {
  return {.id = reinterpret_cast<void*>(static_cast<std::uintptr_t>(entry.wr_id)),
          .status = entry.status == IBV_WC_SUCCESS ? DAT_DTO_SUCCESS : status_of(entry.status),
          .received = entry.byte_len,
          .imm_or_rkey = entry.imm_data,
          .queue_pair = entry.qp_num,
          .recv_kind = recv_kind_of(entry)};
}

}  // namespace

VerbsCompletionQueue::VerbsCompletionQueue(ibv_comp_channel& channel, CqErrorMonitor& watch,
                                           std::uint32_t depth, Observer& observer)
    : observer_(observer),
      watch_(watch),
      queue_(ibv_create_cq(channel.context, static_cast<int>(depth), this, &channel, 0)) {
  if (!queue_) throw pinning_error(text("create a completion queue of {}", depth), errno, DAT_RESOURCE_TEVD);
}

VerbsCompletionQueue::~VerbsCompletionQueue() {
  watched_ = false;
  watch_.forget(*this);
}

[[gnu::flatten]] bool VerbsCompletionQueue::poll_one(Completion& completion) noexcept {
  ibv_wc entry;
  if (driver::poll_cq(queue_.get(), {&entry, 1}) <= 0) return false;
  completion = completion_of(entry);
  return true;
}

std::size_t VerbsCompletionQueue::poll(std::span<Completion> completions) noexcept {
  std::array<ibv_wc, max_poll> entries;
  const int found = driver::poll_cq(queue_.get(), std::span(entries).first(completions.size()));
  const auto count = static_cast<std::size_t>(std::max(found, 0));
  std::ranges::transform(std::span(entries).first(count), completions.begin(), completion_of);
  return count;
}

void VerbsCompletionQueue::set_notification(Notification wanted) noexcept {
  notification_ = wanted;
  if (wanted != Notification::off) arm(wanted);
}

void VerbsCompletionQueue::arm(Notification wanted) noexcept {
  driver::req_notify_cq(queue_.get(), wanted == Notification::solicited);
}

void VerbsCompletionQueue::watch_for_failures() noexcept {
  if (!watched_.exchange(true)) arm(Notification::all);
}

void VerbsCompletionQueue::on_hold_off_ended() noexcept {
  observer_.on_poll_needed();
  // Not every driver takes the failure of a request for a solicited event.
  arm(notification_ == Notification::solicited ? Notification::solicited : Notification::all);
  observer_.on_poll_needed();
}

void VerbsCompletionQueue::resize(std::uint32_t depth) {
  const auto wanted = static_cast<int>(depth);
  if (wanted <= queue_->cqe) return;  // Shrinking gains little, and could fail on what is queued.
  if (const int error = ibv_resize_cq(queue_.get(), wanted)) {
    throw pinning_error(text("grow a completion queue to {}", depth), error, DAT_RESOURCE_TEVD);
  }
}

void VerbsCompletionQueue::on_notification(ibv_cq* queue) noexcept {
  auto& self = *static_cast<VerbsCompletionQueue*>(queue->cq_context);
  if (!self.watched_ && self.notification_ == Notification::off) return;
  // Adapters fire again at once if they are armed over a completion that has not been polled.
  self.observer_.on_poll_needed();
  if (self.watched_) self.watch_.hold_off(self);
  const Notification wanted = self.notification_;
  if (wanted == Notification::off) return;
  // Arm first, so that the observer is called after whatever came while the queue was not armed.
  self.arm(wanted);
  self.observer_.on_completion();
}

void VerbsCompletionQueue::on_overflow(ibv_cq* queue) noexcept {
  static_cast<VerbsCompletionQueue*>(queue->cq_context)->observer_.on_overflow();
}

}  // namespace dapl::verbs
