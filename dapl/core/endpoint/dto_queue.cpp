#include "dapl/core/endpoint/dto_queue.hpp"

namespace dapl {

DtoQueue::DtoQueue(EndpointContext& context, Evd* consumers_evd, DAT_COUNT depth, DAT_COUNT srq_depth,
                   NotifyMode mode)
    : context_(context),
      hidden_evd_(consumers_evd != nullptr
                      ? nullptr
                      : std::make_unique<Evd>(context.ia, depth + DAT_COUNT{QueuePair::internal_requests},
                                              DAT_EVD_DTO_FLAG)),
      attachment_(consumers_evd != nullptr ? *consumers_evd : *hidden_evd_, mode,
                  std::int64_t{depth} + srq_depth + QueuePair::internal_requests),
      wqes_(context.translator, static_cast<std::uint32_t>(depth)) {}

bool DtoQueue::has_free_wqe() noexcept {
  if (hidden_evd_) hidden_evd_->discard();
  return !wqes_.full();
}

DAT_RETURN DtoQueue::post(DevicePost device_post, WorkRequest& wr, const PostArguments& arguments) {
  if (!has_free_wqe()) return queue_is_full;
  wqes_.prepare(wr, arguments.cookie, arguments.report(wr.opcode));
  if (context_.queue_pair() != nullptr) return post_to_device(device_post, wr);
  if (const DAT_RETURN refusal = post_without_device()) return refusal;
  count_posted(wr.opcode, wr.length);
  return DAT_SUCCESS;
}

DAT_RETURN DtoQueue::post_without_device() noexcept {
  if (!context_.zone) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_NOTREADY);
  wqes_.commit();
  // In any other state the connection is just ending, and the flush is still to come.
  if (context_.state == DAT_EP_STATE_DISCONNECTED) flush();
  return DAT_SUCCESS;
}

bool DtoQueue::is_idle() noexcept {
  if (!wqes_.idle()) evd().reap();
  return wqes_.idle();
}

void DtoQueue::reset() noexcept {
  refused_ = 0;
  posted_before_reset_ = wqes_.posted();
}

}  // namespace dapl
