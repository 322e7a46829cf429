#include "dapl/core/endpoint/recv_queue.hpp"

namespace dapl {

RecvQueue::RecvQueue(EndpointContext& context, Evd* evd, QueuePair::Observer& observer)
    : context_(context),
      observer_(observer),
      report_soft_watermark_(context.ia.thread(), [this] { report_soft_watermark(); }),
      queue_(make_queue(evd, context.attributes)) {}

std::unique_ptr<DtoQueue> RecvQueue::make_queue(Evd* evd, const DAT_EP_ATTR& attributes) const {
  const DAT_COMPLETION_FLAGS flags = attributes.recv_completion_flags;
  if (context_.srq) {
    return std::make_unique<DtoQueue>(context_, evd, WorkQueue::Size{0, 0},
                                      context_.ia.device().info().max_srq_depth, flags, NotifyMode::always);
  }
  const WorkQueue::Size size{.depth = static_cast<std::uint32_t>(attributes.max_recv_dtos),
                             .segments = static_cast<std::uint32_t>(attributes.max_recv_iov)};
  const bool solicited = (flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG) != 0;
  return std::make_unique<DtoQueue>(context_, evd, size, 0, flags,
                                    solicited ? NotifyMode::when_solicited : notify_mode_for(flags));
}

[[gnu::noinline]] DAT_RETURN RecvQueue::check_state_and_submit(Wqe& wqe) noexcept {
  if (context_.srq) return srq_is_in_use;
  if (!queue_->make_room()) return queue_is_full;
  if (context_.is_datagram()) wqe.flags |= Wqe::datagram;
  if (!watermarks_.any_set()) queue_->open();
  const DAT_RETURN result = queue_->submit_in_any_state(wqe, Opcode::receive);
  check_posted_receives();
  return result;
}

void RecvQueue::repost(DtoQueue& queue, QueuePair* queue_pair, const DAT_EP_ATTR& attributes) const {
  constexpr DAT_RETURN in_the_way = failure(DAT_INVALID_STATE);
  require(
      queue_->wqes().idle() || attributes.recv_completion_flags == context_.attributes.recv_completion_flags,
      in_the_way, "the flags of receives cannot change while one is posted");
  queue_->wqes().for_each_outstanding([&](Wqe& posted) {
    const PostArguments arguments{static_cast<DAT_COUNT>(posted.segment_count), posted.first_segment(),
                                  posted.cookie, posted.flags, 0};
    Wqe& wqe = queue.wqes().tail();
    require(queue_pair != nullptr && queue.wqes().outstanding() < queue.wqes().size().depth &&
                arguments.fill(wqe, attributes.max_recv_iov) == DAT_SUCCESS,
            in_the_way, "the receives that are posted would not fit");
    if (!queue.make_room()) throw std::bad_alloc();
    queue.post(wqe, Opcode::receive);
    require(queue_pair->post_receive(wqe), device_refused, "the device refuses a posted receive");
  });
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
    queue_->close();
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
