#include "dapl/core/endpoint/dto_queue.hpp"

namespace dapl {

DtoQueue::DtoQueue(EndpointContext& context, Evd* consumers_evd, WorkQueue::Size size, DAT_COUNT srq_depth,
                   DAT_COMPLETION_FLAGS flags, NotifyMode mode)
    : context_(context),
      refused_flags_(~completion_flags | (DAT_COMPLETION_UNSIGNALLED_FLAG & ~static_cast<unsigned>(flags))),
      wqes_(&translator_, size),
      translator_(wqes_, context.owner, context.handle, context.is_datagram(), context.counters),
      hidden_evd_(consumers_evd != nullptr
                      ? nullptr
                      : std::make_unique<Evd>(
                            context.ia, static_cast<DAT_COUNT>(size.depth + QueuePair::internal_requests),
                            DAT_EVD_DTO_FLAG)),
      attachment_(consumers_evd != nullptr ? *consumers_evd : *hidden_evd_, mode,
                  std::int64_t{size.depth} + srq_depth + QueuePair::internal_requests) {}

void DtoQueue::open() noexcept {
  if (context_.queue_pair() != nullptr && !context_.is_datagram() && !hidden_evd_)
    open_capacity_ = wqes_.capacity();
}

bool DtoQueue::make_room() noexcept {
  if (hidden_evd_) hidden_evd_->discard();
  return wqes_.make_room();
}

DAT_RETURN DtoQueue::submit_in_any_state(Wqe& wqe, Opcode opcode) noexcept {
  if (context_.queue_pair() != nullptr) return submit<AnyDevice>(wqe, opcode);
  if (const DAT_RETURN refusal = post_without_device(wqe, opcode)) return refusal;
  count_posted(opcode, wqe.length);
  return DAT_SUCCESS;
}

[[gnu::noinline]] DAT_RETURN DtoQueue::on_refused(Wqe& wqe) noexcept {
  if (!context_.queue_pair()->has_stopped()) {
    wqes_.retract(wqe);
    return device_refused;
  }
  ++refused_;  // The connection is ending, and its flush will cover this WQE.
  count_posted(wqe.opcode, wqe.length);
  return DAT_SUCCESS;
}

DAT_RETURN DtoQueue::post_without_device(Wqe& wqe, Opcode opcode) noexcept {
  if (!context_.zone) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_NOTREADY);
  post(wqe, opcode);
  // In any other state the connection is just ending, and the flush is still to come.
  if (context_.state == DAT_EP_STATE_DISCONNECTED) flush();
  return DAT_SUCCESS;
}

bool DtoQueue::is_idle() noexcept {
  if (!wqes_.idle()) evd().reap();
  return wqes_.idle();
}

bool DtoQueue::ends_unsignalled() const {
  bool unsignalled = false;
  wqes_.for_each_outstanding([&](const Wqe& wqe) { unsignalled = !wqe.is_signalled(); });
  return unsignalled;
}

std::uint32_t DtoQueue::count_to_flush() const {
  std::uint32_t count = wqes_.posted() - wqes_.outstanding();
  wqes_.for_each_outstanding([&](const Wqe& wqe) {
    if (wqe.is_signalled() && reached(wqes_.posted() - refused_, wqe.number)) count = wqe.number;
  });
  return count;
}

void DtoQueue::reset() noexcept {
  refused_ = 0;
  posted_before_reset_ = wqes_.posted();
}

}  // namespace dapl
