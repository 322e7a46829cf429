#include "dapl/core/endpoint/recv_queue.hpp"

namespace dapl {

RecvQueue::RecvQueue(EndpointContext& context, Evd* evd, QueuePair::Observer& observer)
    : context_(context),
      observer_(observer),
      report_soft_watermark_(context.ia.thread(), [this] { report_soft_watermark(); }),
      queue_(make_queue(evd, context.attributes)) {}

std::unique_ptr<DtoQueue> RecvQueue::make_queue(Evd* evd, const DAT_EP_ATTR& attributes) const {
  if (context_.srq) {
    return std::make_unique<DtoQueue>(context_, evd, 0, context_.ia.device().info().max_srq_depth,
                                      NotifyMode::always);
  }
  const DAT_COMPLETION_FLAGS flags = attributes.recv_completion_flags;
  const bool solicited = (flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG) != 0;
  return std::make_unique<DtoQueue>(context_, evd, attributes.max_recv_dtos, 0,
                                    solicited ? NotifyMode::when_solicited : notify_mode_for(flags));
}

bool RecvQueue::try_fast_post(const Sge& /*sge*/) noexcept {
  if (!context_.lock.try_lock()) return false;
  if (queue_->can_post_at_once() && !context_.srq && context_.has_had_peer &&
      context_.attributes.max_recv_iov > 0 && !watermarks_.any_set()) [[likely]] {
    return true;
  }
  context_.lock.unlock();
  return false;
}

DAT_RETURN RecvQueue::finish_fast_post(const Sge& sge, DAT_DTO_COOKIE cookie) noexcept {
  const std::lock_guard guard(context_.lock, std::adopt_lock);
  WorkRequest wr{.segments = {&sge, 1}, .length = sge.segment_length, .opcode = Opcode::receive};
  queue_->wqes().prepare(wr, cookie, Wqe::Report::event);
  return queue_->post_to_device(&QueuePair::post_receive, wr);
}

DAT_RETURN RecvQueue::post(const PostArguments& arguments) {
  if (context_.srq) [[unlikely]] {
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE);
  }
  const std::lock_guard guard(context_.lock);
  WorkRequest wr{.opcode = Opcode::receive};
  if (const DAT_RETURN refusal = arguments.put_segments(context_.attributes.max_recv_iov, wr)) return refusal;
  // A receive's other flags mean nothing, and clients pass what they pass to a send.
  if (arguments.has(DAT_COMPLETION_UNSIGNALLED_FLAG)) [[unlikely]] {
    if (const DAT_RETURN refusal = arguments.check_flags(context_.attributes.recv_completion_flags))
      return refusal;
  }
  const DAT_RETURN result = context_.has_had_peer ? queue_->post(&QueuePair::post_receive, wr, arguments)
                                                  : post_early(wr, arguments);
  if (watermarks_.any_exceeded_by(queue_->wqes().outstanding())) [[unlikely]] {
    check_posted_receives();
  }
  return result;
}

[[gnu::noinline]] DAT_RETURN RecvQueue::post_early(WorkRequest& wr, const PostArguments& arguments) noexcept {
  try {
    early_receives_.push_back({{wr.segments.begin(), wr.segments.end()}, arguments.cookie, arguments.flags});
  } catch (const std::bad_alloc&) {
    return failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
  }
  const DAT_RETURN result = queue_->post(&QueuePair::post_receive, wr, arguments);
  if (result != DAT_SUCCESS) early_receives_.pop_back();
  return result;
}

void RecvQueue::repost(DtoQueue& queue, QueuePair* queue_pair, const DAT_EP_ATTR& attributes) const {
  constexpr DAT_RETURN in_the_way = failure(DAT_INVALID_STATE);
  require(early_receives_.empty() ||
              attributes.recv_completion_flags == context_.attributes.recv_completion_flags,
          in_the_way, "the flags of receives cannot change while one is posted");
  for (const EarlyReceive& receive : early_receives_) {
    const PostArguments arguments{static_cast<DAT_COUNT>(receive.segments.size()), receive.segments.data(),
                                  receive.cookie, receive.flags, 0};
    WorkRequest wr{.opcode = Opcode::receive};
    require(queue_pair != nullptr && !queue.wqes().full() &&
                arguments.put_segments(attributes.max_recv_iov, wr) == DAT_SUCCESS,
            in_the_way, "the receives that are posted would not fit");
    queue.wqes().prepare(wr, arguments.cookie, arguments.report(wr.opcode));
    require(queue_pair->post_receive(wr), device_refused, "the device refuses a posted receive");
    queue.wqes().commit();
  }
}

void RecvQueue::end_early_receives() noexcept {
  context_.has_had_peer = true;
  early_receives_ = std::vector<EarlyReceive>();
}

bool RecvQueue::is_idle() noexcept {
  const QueuePair* queue_pair = context_.queue_pair();
  return queue_->is_idle() && !(context_.srq && queue_pair != nullptr && queue_pair->srq_receives_held() > 0);
}

DAT_COUNT RecvQueue::held() {
  const std::lock_guard guard(context_.lock);
  if (context_.srq) return context_.queue_pair() != nullptr ? context_.queue_pair()->srq_receives_held() : 0;
  queue_->evd().reap();
  return static_cast<DAT_COUNT>(queue_->wqes().outstanding());
}

void RecvQueue::set_watermarks(DAT_COUNT soft, std::optional<DAT_COUNT> hard) {
  {
    const std::lock_guard guard(context_.lock);
    context_.attributes.srq_soft_hw = soft;
    watermarks_.set_soft(soft);
    if (hard) watermarks_.set_hard(*hard);
    check_posted_receives();
  }
  report_soft_watermark();
}

void RecvQueue::check_posted_receives() noexcept {
  if (!watermarks_.any_exceeded_by(queue_->wqes().outstanding())) return;
  queue_->evd().reap();
  check_watermarks(queue_->wqes().outstanding(), context_.state == DAT_EP_STATE_CONNECTED);
}

void RecvQueue::check_watermarks(std::uint32_t held, bool connected) noexcept {
  if (watermarks_.trip_soft(held)) {
    soft_watermark_tripped_ = true;
    report_soft_watermark_.request();
  }
  if (connected && watermarks_.hard_exceeded_by(held))
    observer_.on_broken("the endpoint holds more receives than its hard watermark");
}

// DAT has no event number for a watermark, only a reason.
void RecvQueue::report_soft_watermark() noexcept {
  if (soft_watermark_tripped_.exchange(false))
    context_.ia.report_async(DAT_ASYNC_ERROR_EP_BROKEN, context_.handle, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}

}  // namespace dapl
