#include "dapl/core/endpoint/send_queue.hpp"

namespace dapl {
namespace {

constexpr DAT_RETURN other_service = failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);

}  // namespace

SendQueue::SendQueue(EndpointContext& context, Evd* evd)
    : context_(context),
      max_message_size_(context.is_datagram() ? context.ia.device().info().mtu
                                              : context.ia.device().info().max_message_size),
      queue_(make_queue(evd, context.attributes)) {}

std::unique_ptr<DtoQueue> SendQueue::make_queue(Evd* evd, const DAT_EP_ATTR& attributes) const {
  const WorkQueue::Size size{
      .depth = static_cast<std::uint32_t>(attributes.max_request_dtos),
      .segments = std::max(request_segments(attributes), context_.ia.device().info().inline_segments),
      .reserve = QueuePair::internal_requests};
  const DAT_COMPLETION_FLAGS flags = attributes.request_completion_flags;
  return std::make_unique<DtoQueue>(context_, evd, size, 0, flags, notify_mode_for(flags));
}

void SendQueue::reset() noexcept {
  queue_->reset();
  binds_posted_ = binds_succeeded_;
}

[[gnu::noinline]] DAT_RETURN SendQueue::check_state_and_submit(Wqe& wqe, Opcode opcode) noexcept {
  if (const DAT_RETURN refusal = reason_not_to_post(opcode)) return refusal;
  if (wqe.length > max_message_size_) return failure(DAT_LENGTH_ERROR);
  if (!queue_->make_room()) return queue_is_full;
  if (context_.state == DAT_EP_STATE_CONNECTED) queue_->open();
  return queue_->submit_in_any_state(wqe, opcode);
}

DAT_RETURN SendQueue::reason_not_to_post(Opcode opcode) const noexcept {
  if (context_.is_datagram() != (opcode == Opcode::send_datagram)) return other_service;
  if (context_.state == DAT_EP_STATE_CONNECTED || context_.state == DAT_EP_STATE_DISCONNECTED)
    return DAT_SUCCESS;
  return context_.is_datagram() && context_.has_had_peer ? DAT_RETURN{DAT_SUCCESS} : context_.wrong_state();
}

DAT_RETURN SendQueue::post_datagram(const DAT_IB_ADDR_HANDLE& destination,
                                    const PostArguments& arguments) noexcept {
  if (!context_.is_datagram()) return other_service;
  const std::lock_guard guard(context_.lock);
  std::shared_ptr<const AddressHandle> ah =
      context_.zone ? context_.zone->ah_table().find(destination) : nullptr;
  if (!ah) return bad_argument(4);
  const DAT_RETURN result = post_locked<AnyDevice>(Opcode::send_datagram, arguments, [&](Wqe& wqe) {
    wqe.ah = ah.get();
    wqe.qpn = destination.qpn;
  });
  if (result == DAT_SUCCESS && context_.queue_pair() != nullptr) last_ah_ = std::move(ah);
  return result;
}

DAT_RETURN SendQueue::post_read_to_rmr(const DAT_RMR_TRIPLET& source, const DAT_RMR_TRIPLET& sink,
                                       PostArguments arguments) noexcept {
  const std::lock_guard guard(context_.lock);
  const Sge sge = context_.zone ? context_.zone->rkeys().as_sink(sink, context_.handle) : Sge{};
  arguments.segment_count = 1;
  arguments.segments = &sge;
  return post_locked<AnyDevice>(Opcode::read, arguments, [&](Wqe& wqe) { set_remote_memory(wqe, source); });
}

Wqe& SendQueue::empty_wqe(DAT_DTO_COOKIE cookie, unsigned flags) noexcept {
  Wqe& wqe = queue_->wqes().tail();
  PostArguments{0, nullptr, cookie, flags, 0}.fill(wqe, 0);
  set_remote_memory(wqe, {});
  return wqe;
}

std::optional<BindQueue::PostedBind> SendQueue::post_bind(const Bind& bind) {
  const std::lock_guard guard(context_.lock);
  require(queue_->allows(bind.flags), bad_argument(8), "the flags are unknown, or not the endpoint's");
  const DAT_RETURN refusal = reason_not_to_post(Opcode::bind);
  require(refusal == DAT_SUCCESS, refusal, "the endpoint has no connection");
  require(&bind.zone == context_.zone.get(), failure(DAT_PROTECTION_VIOLATION),
          "the RMR and the endpoint are in different protection zones");
  require(queue_->make_room(), queue_is_full, "the endpoint's request queue is full");

  // Always signalled, since only a bind's CQE says when the LMR of the bind before it may be freed.
  const auto bind_wqe = [&](unsigned more_flags) -> Wqe& {
    constexpr unsigned kept = DAT_COMPLETION_UNSIGNALLED_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG;
    const bool suppressed = (bind.flags & DAT_COMPLETION_SUPPRESS_FLAG) != 0;
    Wqe& wqe = empty_wqe(
        bind.cookie, (bind.flags & kept) | (suppressed ? unsigned{Wqe::no_event_if_done} : 0U) | more_flags);
    wqe.rmr = bind.rmr;
    return wqe;
  };
  if (context_.queue_pair() == nullptr) {
    queue_->post_without_device(bind_wqe(0), Opcode::bind);
    return std::nullopt;
  }
  // The consumer has not sized the EVD for CQEs that it never sees.
  queue_->evd().make_room(queue_->wqes().outstanding() + QueuePair::internal_requests);
  const auto post_one = [&](Wqe& wqe, const MemoryRegion* region) {
    auto& queue_pair = static_cast<ConnectedQueuePair&>(*context_.queue_pair());
    queue_->post(wqe, Opcode::bind);
    try {
      return PostedBind{queue_pair.post_bind(wqe, bind.window, region, bind.mr_attr), ++binds_posted_};
    } catch (...) {
      queue_->wqes().retract(wqe);
      throw;
    }
  };
  if (bind.unbind_first) post_one(bind_wqe(Wqe::no_event), nullptr);
  return post_one(bind_wqe(0), bind.region);
}

bool SendQueue::bind_has_succeeded(std::uint32_t serial) noexcept {
  const std::lock_guard guard(context_.lock);
  if (!reached(binds_succeeded_, serial)) queue_->evd().reap();
  return reached(binds_succeeded_, serial);
}

void SendQueue::signal_arrival() noexcept {
  if (context_.ia.device().info().completes_before_arrival && queue_->has_posted_since_reset()) {
    post_drain_wr(Opcode::read);
  } else if (queue_->ends_unsignalled()) {
    post_drain_wr(Opcode::write);
  }
}

std::shared_ptr<const AddressHandle> SendQueue::signal_flush() noexcept {
  // The empty datagram is never sent, since the queue pair has stopped.
  if (queue_->ends_unsignalled())
    post_drain_wr(context_.is_datagram() ? Opcode::send_datagram : Opcode::write);
  return std::move(last_ah_);
}

// An empty write or read does nothing at the peer, and its CQE says that all earlier requests have ended.
void SendQueue::post_drain_wr(Opcode opcode) noexcept {
  Wqe& wqe = empty_wqe({}, Wqe::no_event);
  wqe.ah = last_ah_.get();
  wqe.qpn = 0;
  queue_->post(wqe, opcode);
  if (!context_.queue_pair()->post_request(wqe)) return queue_->wqes().retract(wqe);
  queue_->wqes().exempt_last();  // The consumer, who has not yet heard of the end, may still fill the queue.
}

}  // namespace dapl
