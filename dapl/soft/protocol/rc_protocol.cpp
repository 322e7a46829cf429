#include "dapl/soft/protocol/rc_protocol.hpp"

#include "dapl/status/waits.hpp"

namespace dapl::soft {
namespace {

constexpr const char* peer_violates_protocol = "the peer does not follow the software device's protocol";
constexpr const char* request_was_refused =
    "a request of the peer's had a wrong key, bounds or rights, or did not fit its receive";
constexpr const char* segment_is_forbidden = describe(DAT_DTO_ERR_LOCAL_PROTECTION);

/// Large payloads count against a RecvLimit as a frame for each so many bytes.
constexpr std::size_t bytes_per_frame =
    progress_budget / static_cast<std::size_t>(RcProtocol::RecvLimit::all);

using Step = Transport::Step;
using Admission = Responder::Admission;

}  // namespace

RcProtocol::RcProtocol(const QueuePairSpec& spec, std::uint32_t max_inline, SoftRecvQueue& receives,
                       KeyCache& keys)
    : keys_(keys),
      observer_(spec.observer),
      receives_(receives),
      requester_(spec, max_inline, keys),
      responder_(spec, receives, keys) {}

void RcProtocol::connect(Transport& transport, Requester::Peer peer) noexcept {
  transport_ = &transport;
  shm_ = dynamic_cast<ShmTransport*>(&transport);
  DirectCopier* copier = shm_ != nullptr ? shm_->copier() : nullptr;
  if (shm_ != nullptr) keys_.set_grantor(shm_->grantor());
  requester_.connect(peer, copier);
  responder_.connect(copier != nullptr);
  phase_ = Phase::running;
  has_backlog_ = has_frames();  // The program hears of the connection first.
}

bool RcProtocol::post_request(Wqe& wqe) noexcept {
  const Opcode opcode = wqe.opcode;
  if (shm_ == nullptr) return try_send_on_any(wqe, opcode);
  return try_send(*shm_, wqe, opcode);
}

[[gnu::noinline]] bool RcProtocol::try_send_on_any(Wqe& wqe, Opcode opcode) noexcept {
  if (transport_ != nullptr) return try_send(*transport_, wqe, opcode);
  Requester::on_posted(wqe);
  return false;
}

template <typename T>
bool RcProtocol::try_send(T& transport, Wqe& wqe, Opcode opcode) noexcept {
  Requester::on_posted(wqe);
  using Action = Requester::Action;
  const Action action =
      has_backlog_ || !transport.has_room() ? Action::wait : requester_.action_for(wqe, opcode);
  if (action != Action::send_frame) [[unlikely]] {
    has_backlog_ = true;
    if (action == Action::copy_directly) try_copy(wqe);
    return false;
  }
  Frame frame = requester_.frame_for(wqe, opcode, transport.safe_bytes());
  if (!write_frame(transport, frame, Writing::request) || transport.coalesces()) return false;
  requester_.on_flushed(wqe);
  if (requester_.peer_has_srq()) [[unlikely]] {
    requester_.keep_inline(wqe);
  }
  return true;
}

[[gnu::noinline]] void RcProtocol::try_copy(Wqe& wqe) noexcept {
  Frame frame;
  Budget budget;
  if (const auto next = requester_.transfer_directly(wqe, frame, budget)) begin_request(*next, frame, budget);
}

template <typename T>
bool RcProtocol::write_frame(T& transport, Frame& frame, Writing what) noexcept {
  responder_.put_counters(frame.header);
  if (!transport.write_frame(frame.header, frame.payload, keys_)) [[unlikely]] {
    on_source_denied(what, false);
    return false;
  }
  if (frame.payload.left > 0) {
    outgoing_ = frame.payload;
    outgoing_must_arrive_ = frame.header.completes_without_ack();
    writing_ = what;
    has_backlog_ = true;
    return false;
  }
  if (frame.header.completes_without_ack()) transport.must_deliver();
  on_written(what);
  return true;
}

void RcProtocol::on_written(Writing what) noexcept {
  if (what == Writing::request) requester_.on_written();
  if (what == Writing::response) responder_.on_response_written();
}

[[gnu::noinline]] void RcProtocol::on_source_denied(Writing what, bool has_begun) noexcept {
  if (what == Writing::request) {
    // The earlier requests are valid, and should still arrive.
    if (transport_->flush()) requester_.on_flushed();
    requester_.fail_last_frame(DAT_DTO_ERR_LOCAL_PROTECTION);
    end(segment_is_forbidden);
  } else if (has_begun) {
    end("memory was freed while the peer was reading it");  // In mid-frame, the peer cannot be told.
  } else {
    responder_.on_response_denied();
    refuse();
  }
}

void RcProtocol::finish_post(Wqe& wqe) noexcept {
  // A write and the send that announces it leave at once. A third in a row is taken for the start of a burst,
  // and after a long burst so is the first.
  constexpr unsigned long_burst = 16;
  const unsigned posts_sent_at_once = last_burst_ < long_burst ? 2 : 0;

  if (phase_ == Phase::stopped) return requester_.flush();
  if (phase_ == Phase::running && !wants_room_)
    send(transport_->coalesces() && ++posts_since_progress_ > posts_sent_at_once ? Output::cork
                                                                                 : Output::flush);
  if (phase_ >= Phase::draining || !requester_.holds_buffer() || wqe.has(Wqe::inlined)) return;

  const bool is_half_written = outgoing_.left > 0 && outgoing_.is_within(wqe);
  requester_.keep_inline(wqe);
  if (is_half_written && wqe.has(Wqe::inlined)) {
    const std::uint32_t written = wqe.length - outgoing_.left;
    outgoing_ = Requester::payload_of(wqe);
    outgoing_.skip(written);
  }
}

bool RcProtocol::post_receive(Wqe& wqe) noexcept {
  receives_.post(wqe);
  if (!responder_.owes_credit() || phase_ != Phase::running) [[likely]] {
    return false;
  }
  send(Output::flush);
  return true;
}

bool RcProtocol::owes_counters(Output output) const {
  return responder_.owes_counters() ||
         (output == Output::flush_with_credit && responder_.peer_is_low_on_credit());
}

bool RcProtocol::has_frames() const {
  return phase_ != Phase::running || outgoing_.left > 0 || requester_.has_unsent() ||
         responder_.has_response();
}

[[gnu::noinline]] void RcProtocol::send(Output output) noexcept {
  Budget budget;
  bool blocked = false;
  while (running() && !blocked && !budget.spent() && (has_frames() || owes_counters(output))) {
    if (const std::uint32_t left = outgoing_.left; left > 0) {
      blocked = resume_frame() == Step::blocked;
      budget.spend(left - outgoing_.left);
    } else if (!transport_->has_room()) {
      blocked = true;
    } else if (!begin_frame(output, budget)) {
      break;
    }
  }
  if (!running()) return;
  has_backlog_ = has_frames();
  more_output_ = budget.spent();
  wants_room_ = blocked;
  corked_ = output == Output::cork;
  if (corked_) return;

  if (!transport_->flush()) {
    wants_room_ = true;
    return;
  }
  requester_.on_flushed();
  if (writing_ == Writing::failure) end(request_was_refused);
}

[[gnu::noinline]] Step RcProtocol::resume_frame() noexcept {
  const Step step = transport_->write_payload(outgoing_, keys_);
  if (step == Step::denied) {
    on_source_denied(writing_, true);
  } else if (outgoing_.left == 0) {
    if (outgoing_must_arrive_) transport_->must_deliver();
    on_written(writing_);
  }
  return step;
}

// Returns whether there was a frame to begin.
bool RcProtocol::begin_frame(Output output, Budget& budget) noexcept {
  Frame frame;
  // Requests and responses alternate, so that neither starves the other.
  if (phase_ == Phase::running && (writing_ == Writing::response || !responder_.has_response())) {
    if (begin_request(requester_.next(frame, transport_->safe_bytes(), budget), frame, budget)) return true;
    if (!running()) return false;
  }
  if (responder_.has_response()) {
    frame.payload = responder_.next_response();
    frame.header = {.kind = FrameKind::response, .length = frame.payload.left};
    begin(Writing::response, frame, budget);
  } else if (phase_ == Phase::refusing) {
    if (writing_ == Writing::failure) return false;
    frame.header = responder_.failure_frame();
    begin(Writing::failure, frame, budget);
  } else {
    if (!owes_counters(output)) return false;
    begin(Writing::other, frame, budget);
  }
  return true;
}

bool RcProtocol::begin_request(Requester::Next next, Frame& frame, Budget& budget) noexcept {
  using Next = Requester::Next;
  if (next == Next::denied || next == Next::faulted)
    end(next == Next::denied ? segment_is_forbidden : memory_is_gone);
  if (next != Next::frame && next != Next::credit_request) return false;
  begin(next == Next::frame ? Writing::request : Writing::other, frame, budget);
  return true;
}

void RcProtocol::begin(Writing what, Frame& frame, Budget& budget) noexcept {
  const std::uint32_t size = frame.payload.left;
  writing_ = what;
  write_frame(*transport_, frame, what);
  budget.spend(size - outgoing_.left);
}

void RcProtocol::prefetch() const noexcept {
  if (shm_ != nullptr) shm_->prefetch();
  for (const Wqe* wqe : {receives_.next_private(), requester_.tail()})
    dapl::prefetch({reinterpret_cast<const std::byte*>(wqe), sizeof(Wqe) + sizeof(Sge)});
}

bool RcProtocol::progress(RecvLimit limit) noexcept {
  if (!running()) return false;
  return shm_ != nullptr ? progress(*shm_, limit) : progress_on_any(limit);
}

[[gnu::noinline]] bool RcProtocol::progress_on_any(RecvLimit limit) noexcept {
  if (posts_since_progress_ > 0) last_burst_ = std::exchange(posts_since_progress_, 0);
  return progress(*transport_, limit == RecvLimit::batch ? RecvLimit::all : limit);
}

template <typename T>
bool RcProtocol::progress(T& transport, RecvLimit limit) noexcept {
  int frames = static_cast<int>(limit);
  do {
    const int taken = incoming_.left == 0 ? receive_frame(transport, limit) : receive_rest();
    if (taken == 0) break;
    frames -= taken;
  } while (frames > 0 && running());
  more_input_ = frames <= 0;
  // The program is waiting for this very message, and credit can go with its answer.
  if (more_input_ && limit == RecvLimit::one && !has_backlog_ && !responder_.owes_ack()) return true;

  if (more_input_ && limit == RecvLimit::batch) transport.prefetch_frames(static_cast<std::uint32_t>(limit));
  const bool is_lone = limit == RecvLimit::few && frames == static_cast<int>(limit) - 1;
  const Output output = is_lone ? Output::flush : Output::flush_with_credit;
  if (has_backlog_ || corked_ || wants_room_ || more_output_ || owes_counters(output)) {
    send(output);
  } else {
    transport.flush();
  }
  if (transport.state() != Transport::State::open && running()) [[unlikely]] {
    end(phase_ == Phase::refusing ? request_was_refused : transport.failure());
  }
  return frames != static_cast<int>(limit);
}

template <typename T>
int RcProtocol::receive_frame(T& transport, RecvLimit limit) noexcept {
  const std::optional<Transport::Bytes> bytes = transport.peek_frame(header_);
  if (!bytes) return 0;
  if (limit == RecvLimit::one || limit == RecvLimit::few) transport.prepare_to_answer();
  if (transport.is_in_rendezvous()) [[unlikely]] {
    resume_frame();  // This may be the answer to that frame.
  }
  if (!accept_counters()) [[unlikely]] {
    return place_any(*bytes, not_placed(Admission::done));
  }
  if (header_.kind != FrameKind::send) return place_any(*bytes, dispatch());

  Payload destination;
  const Admission admission = responder_.admit_send(header_, destination);
  if (admission != Admission::place) [[unlikely]] {
    return place_any(*bytes, not_placed(admission));
  }
  if (!place(transport, *bytes, destination)) [[unlikely]] {
    return incoming_.left > 0 ? 1 + receive_rest() : 1;
  }
  responder_.on_send_placed(header_);
  return 1;
}

[[gnu::noinline, gnu::flatten]] int RcProtocol::place_any(Transport::Bytes bytes,
                                                          Payload destination) noexcept {
  if (place(*transport_, bytes, destination) && !destination.is_dropped()) on_placed();
  return incoming_.left > 0 ? 1 + receive_rest() : 1;
}

// Returns whether that was all of the payload.
template <typename T>
bool RcProtocol::place(T& transport, Transport::Bytes bytes, Payload destination) noexcept {
  if (bytes.size() > destination.left) [[unlikely]] {
    if (running()) end(peer_violates_protocol);
    return false;
  }
  const bool allowed = destination.scatter(keys_, bytes);
  transport.consume(bytes);
  if (destination.left > 0) incoming_ = destination;
  if (!allowed) [[unlikely]] {
    on_destination_denied();
  }
  return allowed && destination.left == 0;
}

[[gnu::noinline]] int RcProtocol::receive_rest() noexcept {
  const std::uint32_t size = incoming_.left;
  std::uint32_t moved = 0;
  for (Step step = Step::moved;
       step == Step::moved && moved < std::min<std::size_t>(size, progress_budget);) {
    step = transport_->read_payload(incoming_, keys_);
    moved = size - incoming_.left;
    if (step == Step::denied) on_destination_denied();
  }
  if (moved > 0) ++long_frames_;
  if (incoming_.left == 0 && !incoming_.is_dropped()) on_placed();
  return static_cast<int>((moved + bytes_per_frame - 1) / bytes_per_frame);
}

// False if the frame is to be dropped. Input is still read while refusing, since the peer may not read the
// failure frame until its own output has drained.
bool RcProtocol::accept_counters() noexcept {
  constexpr unsigned for_protocol = FrameHeader::credit_request | FrameHeader::rnr_nak | FrameHeader::retry;
  if (phase_ != Phase::running) return false;
  if (requester_.on_counters(header_.receives, header_.executed) &&
      (!header_.has(for_protocol) || on_flags())) [[likely]] {
    return true;
  }
  end(peer_violates_protocol);
  return false;
}

[[gnu::noinline]] bool RcProtocol::on_flags() noexcept {
  if (header_.has(FrameHeader::rnr_nak)) {
    if (!requester_.on_rnr_nak()) return false;
    has_backlog_ = true;
  }
  if (header_.has(FrameHeader::retry)) responder_.on_retry();
  if (header_.has(FrameHeader::credit_request)) responder_.on_credit_request(header_.length);
  return true;
}

[[gnu::noinline, gnu::flatten]] Payload RcProtocol::dispatch() noexcept {
  if (header_.kind == FrameKind::counters) return {};
  if (header_.kind == FrameKind::response) {
    const std::optional<Payload> destination = requester_.expect_response(header_.length);
    return destination ? *destination : not_placed(Admission::protocol_error);
  }
  if (header_.kind == FrameKind::failure) {
    const Status status = header_.status == DAT_DTO_ERR_REMOTE_ACCESS ? DAT_DTO_ERR_REMOTE_ACCESS
                                                                      : DAT_DTO_ERR_REMOTE_RESPONDER;
    requester_.fail_frame(header_.length, status);
    end(describe(status));
    return {};
  }
  Payload destination;
  const Admission admission = responder_.admit(header_, destination);
  return admission == Admission::place ? destination : not_placed(admission);
}

[[gnu::noinline]] Payload RcProtocol::not_placed(Admission admission) noexcept {
  if (admission == Admission::protocol_error) end(peer_violates_protocol);
  if (admission == Admission::refuse) refuse();
  if (responder_.has_response()) has_backlog_ = true;
  return Payload::dropped(header_.payload_size());
}

void RcProtocol::on_placed() noexcept {
  if (header_.kind == FrameKind::response) return requester_.on_response();
  if (!responder_.on_placed(header_)) refuse();
}

[[gnu::noinline]] void RcProtocol::on_destination_denied() noexcept {
  if (header_.kind == FrameKind::response) {
    requester_.fail_response(DAT_DTO_ERR_LOCAL_PROTECTION);
    return end(segment_is_forbidden);
  }
  responder_.on_denied(header_);
  refuse();
}

QueuePair::Backlog RcProtocol::backlog() const {
  if (!running()) return {.requests = requester_.count_unfinished()};
  return {.requests = requester_.count_unfinished(),
          .bytes_under_way = std::uint64_t{outgoing_.left} + transport_->queued_bytes() + incoming_.left,
          .peer_requests = responder_.finished_requests(),
          .wait = wait_reason()};
}

// A full transport comes first, since the request for credit may not have got through.
WaitReason RcProtocol::wait_reason() const {
  namespace waits_for = status::waits_for;
  if (wants_room_) return waits_for::room;
  if (requester_.awaits_credit()) return waits_for::receive;
  if (responder_.peer_awaits_receive()) return waits_for::own_receive;
  if (is_in_mid_frame()) return waits_for::data;
  return requester_.count_unfinished() > 0 && !corked_ ? waits_for::ack : WaitReason{};
}

void RcProtocol::refuse() noexcept {
  phase_ = Phase::refusing;
  has_backlog_ = true;
  incoming_ = Payload::dropped(incoming_.left);
}

[[gnu::noinline]] void RcProtocol::end(const char* cause) noexcept {
  // Before the flush, so that whoever sees a failed completion finds the cause recorded.
  if (cause != nullptr) {
    observer_.on_broken(cause);
  } else {
    observer_.on_peer_closed();
  }
  stop();
}

void RcProtocol::stop() noexcept {
  phase_ = Phase::draining;
  has_backlog_ = true;
  wants_room_ = corked_ = false;
  incoming_ = {};
  receives_.leave_srq();
  drain();
}

bool RcProtocol::drain() noexcept {
  if (phase_ == Phase::draining && keys_.revoke_all()) {
    phase_ = Phase::stopped;
    receives_.flush_taken();
    requester_.flush();
  }
  return phase_ == Phase::stopped;
}

}  // namespace dapl::soft
