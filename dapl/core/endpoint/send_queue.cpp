// What is posted on an endpoint, and how much of it is outstanding.

#include "common/util/error.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl {
namespace {

constexpr DAT_RETURN other_service = failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);

DAT_COUNT max_segments_of(Opcode opcode, const DAT_EP_ATTR& attributes) {
  if (opcode == Opcode::read) return attributes.max_rdma_read_iov;
  if (opcode == Opcode::write || opcode == Opcode::write_immediate) return attributes.max_rdma_write_iov;
  return attributes.max_request_iov;
}

[[gnu::always_inline]] inline void count_posted(EndpointCounters& counters, Opcode opcode,
                                                std::uint32_t length) {
  static constexpr std::array by_opcode{DCNT_EP_POST_SEND,      DCNT_EP_POST_WRITE,    DCNT_EP_POST_READ,
                                        DCNT_EP_POST_RECV,      DCNT_EP_POST_SEND,     DCNT_EP_POST_WRITE_IMM,
                                        DCNT_EP_POST_FETCH_ADD, DCNT_EP_POST_CMP_SWAP, DCNT_EP_POST_SEND_UD};
  static_assert(by_opcode.size() == static_cast<std::size_t>(Opcode::bind));
  const std::size_t posts = by_opcode[static_cast<std::size_t>(opcode)];
  counters[posts].add_locked();
  if (!is_atomic(opcode)) counters[posts + 1].add_locked(length);  // That of the bytes follows.
}

}  // namespace

DAT_RETURN Endpoint::post(Stream& stream, DevicePost device_post, WorkRequest& work,
                          const PostArguments& arguments) {
  if (stream.unread_evd) stream.unread_evd->discard();
  if (stream.work.full()) return queue_is_full;
  stream.work.prepare(work, arguments.cookie, arguments.report(work.opcode));
  if (attached_.queue_pair) return post_to_device(stream, device_post, work);
  if (const DAT_RETURN refusal = post_without_device(stream)) return refusal;
  count_posted(counters_, work.opcode, work.length);
  return DAT_SUCCESS;
}

[[gnu::always_inline]] inline DAT_RETURN Endpoint::post_to_device(Stream& stream, DevicePost device_post,
                                                                  const WorkRequest& work) {
  const Opcode opcode = work.opcode;  // Which the compiler may know, but would forget over the call.
  if (!std::invoke(device_post, attached_.queue_pair, work)) [[unlikely]] {
    if (!attached_.queue_pair->has_stopped()) return device_refused;
    ++stream.refused;  // It is flushed at the end, which is on its way.
  }
  stream.work.commit();
  count_posted(counters_, opcode, work.length);
  return DAT_SUCCESS;
}

bool Endpoint::begin_usual_post(Opcode opcode, const Sge& segment) noexcept {
  if (!lock_.try_lock()) return false;
  const bool receive = opcode == Opcode::receive;
  const Stream& stream = receive ? streams_->receives : streams_->requests;
  if (attached_.queue_pair && !stream.unread_evd && !stream.work.full() &&
      (receive ? !srq_ && !early_receives_ && attributes_.max_recv_iov > 0 && !watermarks_.any_set()
               : state_ == DAT_EP_STATE_CONNECTED && attributes_.max_request_iov > 0 &&
                     segment.segment_length <= max_message_size_)) [[likely]] {
    return true;
  }
  lock_.unlock();
  return false;
}

DAT_RETURN Endpoint::finish_usual_post(Opcode opcode, const Sge& segment, DAT_DTO_COOKIE cookie) noexcept {
  const std::lock_guard guard(lock_, std::adopt_lock);
  const bool receive = opcode == Opcode::receive;
  Stream& stream = receive ? streams_->receives : streams_->requests;
  WorkRequest work{.segments = {&segment, 1}, .length = segment.segment_length, .opcode = opcode};
  stream.work.prepare(work, cookie, Wqe::Report::event);
  return post_to_device(stream, receive ? &QueuePair::post_receive : &QueuePair::post_request, work);
}

DAT_RETURN Endpoint::post_without_device(Stream& stream) noexcept {
  if (!zone_) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_NOTREADY);
  stream.work.commit();
  // In any other state the connection is just ending, and the flush is still to come.
  if (state_ == DAT_EP_STATE_DISCONNECTED) stream.evd->flush(stream.work);
  return DAT_SUCCESS;
}

[[gnu::always_inline]] inline DAT_RETURN Endpoint::submit_request(WorkRequest& work,
                                                                  const PostArguments& arguments) {
  if (const DAT_RETURN refusal = arguments.put_segments(max_segments_of(work.opcode, attributes_), work))
    return refusal;
  if (const DAT_RETURN refusal = arguments.check_flags(attributes_.request_completion_flags)) return refusal;
  if (state_ != DAT_EP_STATE_CONNECTED) [[unlikely]] {
    if (const DAT_RETURN refusal = reason_not_to_request(work.opcode)) return refusal;
  }
  if (work.length > max_message_size_) return failure(DAT_LENGTH_ERROR);
  work.signalled = !arguments.has(DAT_COMPLETION_SUPPRESS_FLAG);
  work.solicited = arguments.has(DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  work.fenced = arguments.has(DAT_COMPLETION_BARRIER_FENCE_FLAG);
  return post(streams_->requests, &QueuePair::post_request, work, arguments);
}

DAT_RETURN Endpoint::reason_not_to_request(Opcode opcode) const noexcept {
  if (is_datagram() != (opcode == Opcode::send_datagram)) return other_service;
  if (state_ == DAT_EP_STATE_CONNECTED || state_ == DAT_EP_STATE_DISCONNECTED) return DAT_SUCCESS;
  return is_datagram() && !early_receives_ ? DAT_RETURN{DAT_SUCCESS} : wrong_state(state_);
}

DAT_RETURN Endpoint::post_request(WorkRequest& work, const PostArguments& arguments) {
  const std::lock_guard guard(lock_);
  return submit_request(work, arguments);
}

DAT_RETURN Endpoint::post_datagram(const DAT_IB_ADDR_HANDLE& destination, const PostArguments& arguments) {
  if (!is_datagram()) return other_service;
  const std::lock_guard guard(lock_);
  std::shared_ptr<const AddressHandle> ah = zone_ ? ia().ah_table().find(destination, *zone_) : nullptr;
  if (!ah) return bad_argument(4);
  const ExtendedOperands operands{.ah = ah.get()};
  WorkRequest work{.opcode = Opcode::send_datagram, .rkey = destination.qpn, .operands = &operands};
  const DAT_RETURN result = submit_request(work, arguments);
  if (result == DAT_SUCCESS && attached_.queue_pair) last_route_ = std::move(ah);
  return result;
}

DAT_RETURN Endpoint::post_receive(const PostArguments& arguments) {
  if (srq_) [[unlikely]] {
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE);
  }
  const std::lock_guard guard(lock_);
  WorkRequest work{.opcode = Opcode::receive};
  if (const DAT_RETURN refusal = arguments.put_segments(attributes_.max_recv_iov, work)) return refusal;
  // Its other flags mean nothing, and clients pass what they pass to a send.
  if (arguments.has(DAT_COMPLETION_UNSIGNALLED_FLAG)) [[unlikely]] {
    if (const DAT_RETURN refusal = arguments.check_flags(attributes_.recv_completion_flags)) return refusal;
  }
  const DAT_RETURN result = early_receives_
                                ? post_early_receive(work, arguments)
                                : post(streams_->receives, &QueuePair::post_receive, work, arguments);
  if (watermarks_.any_exceeded_by(streams_->receives.work.outstanding())) [[unlikely]] {
    check_own_receives();
  }
  return result;
}

[[gnu::noinline]] DAT_RETURN Endpoint::post_early_receive(WorkRequest& work,
                                                          const PostArguments& arguments) noexcept {
  try {
    early_receives_->push_back(
        {{work.segments.begin(), work.segments.end()}, arguments.cookie, arguments.flags});
  } catch (const std::bad_alloc&) {
    return failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
  }
  const DAT_RETURN result = post(streams_->receives, &QueuePair::post_receive, work, arguments);
  if (result != DAT_SUCCESS) early_receives_->pop_back();
  return result;
}

std::optional<Endpoint::PostedBind> Endpoint::post_bind(const Bind& bind) {
  const PostArguments arguments{0, nullptr, bind.cookie, bind.flags, 8};
  const auto demand = [](DAT_RETURN refusal, const char* cause) {
    require(refusal == DAT_SUCCESS, refusal, cause);
  };
  const std::lock_guard guard(lock_);
  Stream& requests = streams_->requests;
  demand(arguments.check_flags(attributes_.request_completion_flags),
         "the flags are unknown, or not the endpoint's");
  demand(reason_not_to_request(Opcode::bind), "the endpoint has no connection");
  require(&bind.zone == zone_.get(), failure(DAT_PROTECTION_VIOLATION),
          "the RMR and the endpoint are in different protection zones");
  if (requests.unread_evd) requests.unread_evd->discard();
  require(!requests.work.full(), queue_is_full, "the endpoint's request queue is full");

  // Always signalled, since only its completion says when the memory of the bind before it is let go.
  WorkRequest work{.opcode = Opcode::bind, .fenced = arguments.has(DAT_COMPLETION_BARRIER_FENCE_FLAG)};
  if (!attached_.queue_pair) {
    requests.work.prepare(work, bind.cookie, arguments.report(work.opcode), bind.rmr);
    post_without_device(requests);
    return std::nullopt;
  }
  // The consumer has not sized the EVD for completions that it never sees.
  requests.evd->make_room(requests.work.outstanding() + QueuePair::internal_requests);
  const auto post_one = [&](const MemoryRegion* region, Wqe::Report report) {
    requests.work.prepare(work, bind.cookie, report, bind.rmr);
    const DAT_RMR_CONTEXT key = static_cast<ConnectedQueuePair&>(*attached_.queue_pair)
                                    .post_bind(work, bind.window, region, bind.mr_attr);
    requests.work.commit();
    return PostedBind{key, ++binds_posted_};
  };
  if (bind.unbind_first) post_one(nullptr, Wqe::Report::nothing);
  return post_one(bind.region, arguments.report(work.opcode));
}

bool Endpoint::bind_has_succeeded(std::uint32_t serial) noexcept {
  const std::lock_guard guard(lock_);
  if (!reached(translator_.binds_succeeded(), serial)) streams_->requests.evd->collect();
  return reached(translator_.binds_succeeded(), serial);
}

// An empty write or read does nothing at the peer, and its completion says that all before it has ended.
void Endpoint::post_marker(Opcode opcode) noexcept {
  WorkQueue& requests = streams_->requests.work;
  const ExtendedOperands operands{.ah = last_route_.get()};
  WorkRequest marker{.opcode = opcode, .operands = &operands};
  requests.prepare(marker, {}, Wqe::Report::nothing);
  if (attached_.queue_pair->post_request(marker)) requests.commit();
}

void Endpoint::flush_streams() noexcept {
  for (Stream* stream : {&streams_->requests, &streams_->receives}) stream->evd->flush(stream->work);
}

Endpoint::Activity Endpoint::activity() {
  const std::lock_guard guard(lock_);
  // Work that has ended is not outstanding, whether or not its event has been dequeued.
  for (Stream* stream : {&streams_->receives, &streams_->requests}) {
    if (!stream->work.idle()) stream->evd->collect();
  }
  const bool lands = srq_ && attached_.queue_pair && attached_.queue_pair->srq_receives_held() > 0;
  return {.state = state_,
          .receives_idle = streams_->receives.work.idle() && !lands,
          .requests_idle = streams_->requests.work.idle()};
}

DAT_COUNT Endpoint::receives_held() {
  const std::lock_guard guard(lock_);
  if (srq_) return attached_.queue_pair ? attached_.queue_pair->srq_receives_held() : 0;
  streams_->receives.evd->collect();
  return static_cast<DAT_COUNT>(streams_->receives.work.outstanding());
}

void Endpoint::set_watermarks(DAT_COUNT soft, std::optional<DAT_COUNT> hard) {
  {
    const std::lock_guard guard(lock_);
    attributes_.srq_soft_hw = soft;
    watermarks_.set_soft(soft);
    if (hard) watermarks_.set_hard(*hard);
    check_own_receives();
  }
  report_soft_watermark();
}

void Endpoint::check_own_receives() noexcept {
  const Stream& receives = streams_->receives;
  if (!watermarks_.any_exceeded_by(receives.work.outstanding())) return;
  receives.evd->collect();
  check_watermarks(receives.work.outstanding(), state_ == DAT_EP_STATE_CONNECTED);
}

void Endpoint::check_watermarks(std::uint32_t held, bool connected) noexcept {
  if (watermarks_.trip_soft(held)) {
    soft_watermark_tripped_ = true;
    advance_.request();
  }
  if (connected && watermarks_.hard_exceeded_by(held))
    on_broken("the endpoint holds more receives than its hard watermark");
}

// DAT has no event number for it, only a reason.
void Endpoint::report_soft_watermark() noexcept {
  if (soft_watermark_tripped_.exchange(false))
    ia().report(DAT_ASYNC_ERROR_EP_BROKEN, handle(), DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}

}  // namespace dapl
