#include "dapl/core/endpoint/send_queue.hpp"

namespace dapl {
namespace {

constexpr DAT_RETURN other_service = failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);

DAT_COUNT max_segments_of(Opcode opcode, const DAT_EP_ATTR& attributes) {
  if (opcode == Opcode::read) return attributes.max_rdma_read_iov;
  if (opcode == Opcode::write || opcode == Opcode::write_immediate) return attributes.max_rdma_write_iov;
  return attributes.max_request_iov;
}

}  // namespace

SendQueue::SendQueue(EndpointContext& context, Evd* evd)
    : context_(context),
      max_message_size_(context.is_datagram() ? context.ia.device().info().mtu
                                              : context.ia.device().info().max_message_size),
      queue_(make_queue(evd, context.attributes)) {}

std::unique_ptr<DtoQueue> SendQueue::make_queue(Evd* evd, const DAT_EP_ATTR& attributes) const {
  return std::make_unique<DtoQueue>(context_, evd, attributes.max_request_dtos, 0,
                                    notify_mode_for(attributes.request_completion_flags));
}

void SendQueue::reset() noexcept {
  queue_->reset();
  binds_posted_ = context_.translator.binds_succeeded();
}

bool SendQueue::try_fast_post(const Sge& sge) noexcept {
  if (!context_.lock.try_lock()) return false;
  if (queue_->can_post_at_once() && context_.state == DAT_EP_STATE_CONNECTED &&
      context_.attributes.max_request_iov > 0 && sge.segment_length <= max_message_size_) [[likely]] {
    return true;
  }
  context_.lock.unlock();
  return false;
}

DAT_RETURN SendQueue::finish_fast_post(const Sge& sge, DAT_DTO_COOKIE cookie) noexcept {
  const std::lock_guard guard(context_.lock, std::adopt_lock);
  WorkRequest wr{.segments = {&sge, 1}, .length = sge.segment_length, .opcode = Opcode::send};
  queue_->wqes().prepare(wr, cookie, Wqe::Report::event);
  return queue_->post_to_device(&QueuePair::post_request, wr);
}

[[gnu::always_inline]] inline DAT_RETURN SendQueue::post_locked(WorkRequest& wr,
                                                                const PostArguments& arguments) {
  if (const DAT_RETURN refusal = arguments.put_segments(max_segments_of(wr.opcode, context_.attributes), wr))
    return refusal;
  if (const DAT_RETURN refusal = arguments.check_flags(context_.attributes.request_completion_flags))
    return refusal;
  if (context_.state != DAT_EP_STATE_CONNECTED) [[unlikely]] {
    if (const DAT_RETURN refusal = reason_not_to_post(wr.opcode)) return refusal;
  }
  if (wr.length > max_message_size_) return failure(DAT_LENGTH_ERROR);
  wr.signalled = !arguments.has(DAT_COMPLETION_SUPPRESS_FLAG);
  wr.solicited = arguments.has(DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  wr.fenced = arguments.has(DAT_COMPLETION_BARRIER_FENCE_FLAG);
  return queue_->post(&QueuePair::post_request, wr, arguments);
}

DAT_RETURN SendQueue::reason_not_to_post(Opcode opcode) const noexcept {
  if (context_.is_datagram() != (opcode == Opcode::send_datagram)) return other_service;
  if (context_.state == DAT_EP_STATE_CONNECTED || context_.state == DAT_EP_STATE_DISCONNECTED)
    return DAT_SUCCESS;
  return context_.is_datagram() && context_.has_had_peer ? DAT_RETURN{DAT_SUCCESS} : context_.wrong_state();
}

DAT_RETURN SendQueue::post(WorkRequest& wr, const PostArguments& arguments) {
  const std::lock_guard guard(context_.lock);
  return post_locked(wr, arguments);
}

DAT_RETURN SendQueue::post_datagram(const DAT_IB_ADDR_HANDLE& destination, const PostArguments& arguments) {
  if (!context_.is_datagram()) return other_service;
  const std::lock_guard guard(context_.lock);
  std::shared_ptr<const AddressHandle> ah =
      context_.zone ? context_.zone->ah_table().find(destination) : nullptr;
  if (!ah) return bad_argument(4);
  const ExtendedOperands operands{.ah = ah.get()};
  WorkRequest wr{.opcode = Opcode::send_datagram, .rkey = destination.qpn, .operands = &operands};
  const DAT_RETURN result = post_locked(wr, arguments);
  if (result == DAT_SUCCESS && context_.queue_pair() != nullptr) last_ah_ = std::move(ah);
  return result;
}

DAT_RETURN SendQueue::post_read_to_rmr(WorkRequest wr, const DAT_RMR_TRIPLET& sink, PostArguments arguments) {
  const std::lock_guard guard(context_.lock);
  const Sge sge = context_.zone ? context_.zone->rkeys().as_sink(sink, context_.handle) : Sge{};
  arguments.segment_count = 1;
  arguments.segments = &sge;
  return post_locked(wr, arguments);
}

std::optional<BindQueue::PostedBind> SendQueue::post_bind(const Bind& bind) {
  const PostArguments arguments{0, nullptr, bind.cookie, bind.flags, 8};
  const auto demand = [](DAT_RETURN refusal, const char* cause) {
    require(refusal == DAT_SUCCESS, refusal, cause);
  };
  const std::lock_guard guard(context_.lock);
  demand(arguments.check_flags(context_.attributes.request_completion_flags),
         "the flags are unknown, or not the endpoint's");
  demand(reason_not_to_post(Opcode::bind), "the endpoint has no connection");
  require(&bind.zone == context_.zone.get(), failure(DAT_PROTECTION_VIOLATION),
          "the RMR and the endpoint are in different protection zones");
  require(queue_->has_free_wqe(), queue_is_full, "the endpoint's request queue is full");

  // Always signalled, since only a bind's CQE says when the LMR of the bind before it may be freed.
  WorkRequest wr{.opcode = Opcode::bind, .fenced = arguments.has(DAT_COMPLETION_BARRIER_FENCE_FLAG)};
  WorkQueue& wqes = queue_->wqes();
  if (context_.queue_pair() == nullptr) {
    wqes.prepare(wr, bind.cookie, arguments.report(wr.opcode), bind.rmr);
    queue_->post_without_device();
    return std::nullopt;
  }
  // The consumer has not sized the EVD for CQEs that it never sees.
  queue_->evd().make_room(wqes.outstanding() + QueuePair::internal_requests);
  const auto post_one = [&](const MemoryRegion* region, Wqe::Report report) {
    wqes.prepare(wr, bind.cookie, report, bind.rmr);
    const DAT_RMR_CONTEXT key = static_cast<ConnectedQueuePair*>(context_.queue_pair())
                                    ->post_bind(wr, bind.window, region, bind.mr_attr);
    wqes.commit();
    return PostedBind{key, ++binds_posted_};
  };
  if (bind.unbind_first) post_one(nullptr, Wqe::Report::nothing);
  return post_one(bind.region, arguments.report(wr.opcode));
}

bool SendQueue::bind_has_succeeded(std::uint32_t serial) noexcept {
  const std::lock_guard guard(context_.lock);
  if (!reached(context_.translator.binds_succeeded(), serial)) queue_->evd().reap();
  return reached(context_.translator.binds_succeeded(), serial);
}

void SendQueue::signal_arrival() noexcept {
  if (context_.ia.device().info().completes_before_arrival && queue_->has_posted_since_reset()) {
    post_drain_wr(Opcode::read);
  } else if (queue_->wqes().ends_unsignalled()) {
    post_drain_wr(Opcode::write);
  }
}

std::shared_ptr<const AddressHandle> SendQueue::signal_flush() noexcept {
  // The empty datagram is never sent, since the queue pair has stopped.
  if (queue_->wqes().ends_unsignalled())
    post_drain_wr(context_.is_datagram() ? Opcode::send_datagram : Opcode::write);
  return std::move(last_ah_);
}

// An empty write or read does nothing at the peer, and its CQE says that all earlier requests have ended.
void SendQueue::post_drain_wr(Opcode opcode) noexcept {
  const ExtendedOperands operands{.ah = last_ah_.get()};
  WorkRequest wr{.opcode = opcode, .operands = &operands};
  queue_->wqes().prepare(wr, {}, Wqe::Report::nothing);
  if (context_.queue_pair()->post_request(wr)) queue_->wqes().commit();
}

}  // namespace dapl
