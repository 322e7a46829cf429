#include "dapl/soft/protocol/rc_protocol.hpp"

namespace dapl::soft {
namespace {

constexpr const char* peer_violates_protocol = "the peer does not follow the software device's protocol";
constexpr const char* request_was_refused =
    "a request of the peer's had a wrong key, bounds or rights, or did not fit its receive";
constexpr const char* segment_is_forbidden = describe(DAT_DTO_ERR_LOCAL_PROTECTION);

/// A frame is charged this many bytes, so that a stream of empty frames also spends the budget.
constexpr std::size_t frame_cost = progress_budget / 512;

}  // namespace

RcProtocol::RcProtocol(const QueuePairSpec& spec, std::uint32_t max_inline, SoftRecvQueue& receives,
                       KeyCache& keys)
    : keys_(keys),
      observer_(spec.observer),
      receives_(receives),
      requester_(spec, max_inline, keys),
      responder_(spec, receives, keys) {}

void RcProtocol::connect(Transport& transport, Requester::Peer peer, DirectCopier* copier) noexcept {
  transport_ = &transport;
  shm_ = transport.as_shm();
  requester_.connect(transport.traits(), peer, copier);
  responder_.connect(copier);
  phase_ = Phase::running;
}

void RcProtocol::post_request(const WorkRequest& wr) noexcept {
  // A write and the send that announces it leave at once. A third in a row is taken for the start of a burst.
  constexpr unsigned posts_sent_at_once = 2;

  batcher_.on_sent();
  requester_.post(wr);
  if (phase_ == Phase::stopped) [[unlikely]] {
    return requester_.flush();
  }
  if (phase_ == Phase::running && !wants_room_) {
    send(transport_->traits().coalesces && ++posts_since_progress_ > posts_sent_at_once ? Output::cork
                                                                                        : Output::flush);
  }
  if (!wr.fenced) requester_.keep_last_inline();  // An earlier read may still be filling its buffer.
}

bool RcProtocol::post_receive(const WorkRequest& wr) noexcept {
  receives_.post(wr);
  if (phase_ != Phase::running || !responder_.owes_counters()) return false;
  send(Output::flush);
  return true;
}

bool RcProtocol::progress(RecvLimit limit) noexcept {
  if (!running()) return false;
  if (shm_ != nullptr && shm_->is_quiet() && reader_.idle() && !has_output(Output::flush_with_credit)) {
    more_input_ = more_output_ = false;
    return false;
  }
  posts_since_progress_ = 0;
  const bool arrived = receive(limit);
  if (arrived && limit == RecvLimit::one_message && !corked_ && !wants_room_ && !has_output(Output::flush))
    return true;
  if (running()) send(Output::flush_with_credit);
  if (running() && transport_->state() != Transport::State::open) {
    end(phase_ == Phase::refusing ? request_was_refused : transport_->failure());
  }
  return arrived;
}

void RcProtocol::stop() noexcept {
  phase_ = Phase::draining;
  wants_room_ = more_input_ = more_output_ = corked_ = false;
  receives_.stop();
  drain();
}

bool RcProtocol::drain() noexcept {
  if (phase_ == Phase::draining && keys_.revoke_all()) {
    phase_ = Phase::stopped;
    requester_.flush();
  }
  return phase_ == Phase::stopped;
}

void RcProtocol::end(const char* cause) noexcept {
  // Before the flush, so that whoever sees a failed completion finds the cause recorded.
  if (cause != nullptr) {
    observer_.on_broken(cause);
  } else {
    observer_.on_peer_closed();
  }
  stop();
}

bool RcProtocol::receive(RecvLimit limit) noexcept {
  Budget budget;
  while (phase_ == Phase::running && !budget.spent()) {
    if (reader_.idle() && receive_at_once()) {
      budget.spend(limit == RecvLimit::one_message ? budget.left() : frame_cost);
    } else if (reader_.idle()) {
      if (!read_header()) break;
      budget.spend(frame_cost);
      if (header_.kind >= FrameKind::fetch) budget.spend(header_.length);  // dispatch copies those bytes.
      dispatch();
    } else if (place_payload(budget) == Step::pending) {
      break;
    } else if (limit == RecvLimit::one_message) {
      budget.spend(budget.left());
    }
  }
  more_input_ = budget.spent();
  if (phase_ == Phase::refusing) drop_input();
  return budget.left() != progress_budget;
}

bool RcProtocol::read_header() noexcept {
  // The kind is in the short part, and says whether there is more.
  const auto size = [this] {
    return header_read_ < FrameHeader::short_size ? FrameHeader::short_size : header_.size();
  };
  while (header_read_ < size()) {
    const auto bytes = std::as_writable_bytes(std::span(&header_, 1));
    const std::size_t count = transport_->read(bytes.subspan(header_read_, size() - header_read_));
    if (count == 0) return false;
    header_read_ += count;
  }
  header_read_ = 0;
  return true;
}

void RcProtocol::dispatch() noexcept {
  if (!requester_.on_counters(header_.receives, header_.executed)) return end(peer_violates_protocol);
  if (header_.has(FrameHeader::declined)) requester_.on_share_declined();
  if (header_.has(FrameHeader::rnr_nak) && !requester_.on_rnr_nak()) return end(peer_violates_protocol);
  if (header_.has(FrameHeader::retry)) responder_.on_retry();
  if (header_.has(FrameHeader::credit_request)) responder_.on_credit_request(header_.length);
  if (header_.kind == FrameKind::counters) return;

  if (header_.kind == FrameKind::failure) {
    const Status status = header_.status == DAT_DTO_ERR_REMOTE_ACCESS ? DAT_DTO_ERR_REMOTE_ACCESS
                                                                      : DAT_DTO_ERR_REMOTE_RESPONDER;
    requester_.fail_frame(header_.length, status);
    return end(describe(status));
  }
  if (header_.kind == FrameKind::response) {
    const Payload* destination = requester_.expect_response(header_.length);
    return destination != nullptr ? reader_.begin(*destination, header_.length) : end(peer_violates_protocol);
  }

  using Action = Responder::Admission::Action;
  const Responder::Admission admission = responder_.admit(header_);
  if (admission.action == Action::protocol_error) return end(peer_violates_protocol);
  if (admission.action == Action::refuse) phase_ = Phase::refusing;
  if (admission.action == Action::drop && header_.has_payload()) reader_.begin_skipping(header_.length);
  if (admission.destination != nullptr) reader_.begin(*admission.destination, header_.length);
}

Step RcProtocol::place_payload(Budget& budget) noexcept {
  const bool response = header_.kind == FrameKind::response;
  if (responder_.drops_requests() && !response) [[unlikely]] {
    return reader_.skip(*transport_, budget);
  }
  const Step step = reader_.resume(*transport_, keys_, budget);
  if (step == Step::done && response) {
    requester_.on_response();
  } else if (step == Step::done) {
    if (!responder_.on_placed()) phase_ = Phase::refusing;
  } else if (step == Step::denied && response) {
    requester_.fail_response(DAT_DTO_ERR_LOCAL_PROTECTION);
    end(segment_is_forbidden);
  } else if (step == Step::denied) {
    responder_.on_denied();
    phase_ = Phase::refusing;
  }
  return step;
}

// The peer may not read the failure frame until its own output has drained.
void RcProtocol::drop_input() noexcept {
  std::array<std::byte, 4096> scratch;
  Budget budget;
  while (!budget.spent() && transport_->read(scratch) != 0) budget.spend(scratch.size());
  more_input_ = budget.spent();
}

bool RcProtocol::owes_counters(Output output) const {
  return responder_.owes_counters() ||
         (output == Output::flush_with_credit && responder_.peer_is_low_on_credit());
}

bool RcProtocol::has_output(Output output) const {
  if (phase_ != Phase::running) return phase_ == Phase::refusing;
  return !writer_.idle() || requester_.has_unsent() || responder_.has_response() || owes_counters(output);
}

void RcProtocol::send(Output output) noexcept {
  Budget budget;
  Step step = Step::done;
  while (step != Step::pending && has_output(output) && !budget.spent() &&
         (!writer_.idle() || begin_frame(output, budget))) {
    step = write_frame(budget);
  }
  if (!running()) return;
  more_output_ = budget.spent();
  wants_room_ = step == Step::pending && !more_output_;
  corked_ = output == Output::cork;
  if (corked_) return;

  if (!transport_->flush()) {
    wants_room_ = true;
    return;
  }
  requester_.on_flushed();
  if (writing_ == Writing::failure && writer_.idle()) end(request_was_refused);
}

bool RcProtocol::begin_frame(Output output, Budget& budget) noexcept {
  // Requests and responses alternate, so that neither starves the other.
  const bool requests = phase_ == Phase::running && requester_.has_unsent();
  const bool requests_first = writing_ == Writing::response || !responder_.has_response();
  if (requests && requests_first && begin_request(budget)) return true;
  if (!running()) return false;

  if (responder_.has_response()) {
    FrameHeader header;
    const Payload& payload = responder_.next_response(header);
    begin(Writing::response, header, &payload);
  } else if (phase_ == Phase::refusing) {
    if (writing_ == Writing::failure) return false;
    begin(Writing::failure, responder_.failure_frame(), nullptr);
  } else if (owes_counters(output)) {
    begin(Writing::other, {}, nullptr);
  }
  return !writer_.idle();
}

bool RcProtocol::begin_request(Budget& budget) noexcept {
  FrameHeader header;
  const Payload* payload = nullptr;
  const Requester::Next next = requester_.next(header, payload, budget);
  if (next == Requester::Next::frame) {
    begin(Writing::request, header, payload);
  } else if (next == Requester::Next::credit_request) {
    begin(Writing::other, header, nullptr);
  } else if (next != Requester::Next::nothing) {
    end(next == Requester::Next::denied ? segment_is_forbidden : memory_is_gone);
  }
  return !writer_.idle();
}

void RcProtocol::begin(Writing what, FrameHeader header, const Payload* payload) noexcept {
  responder_.put_counters(header);
  writer_.begin(header, payload);
  writing_ = what;
}

Step RcProtocol::write_frame(Budget& budget) noexcept {
  const Step step = writer_.resume(*transport_, keys_, budget);
  if (step == Step::done && writing_ == Writing::request) {
    requester_.on_written();
    if (writer_.header().completes_without_ack()) transport_->must_deliver();
  }
  if (step == Step::done && writing_ == Writing::response) responder_.on_response_written();
  if (step != Step::denied) return step;

  if (writing_ == Writing::request) {
    // The earlier requests are valid, and should still arrive.
    if (transport_->flush()) requester_.on_flushed();
    requester_.fail_last_frame(DAT_DTO_ERR_LOCAL_PROTECTION);
    end(segment_is_forbidden);
  } else if (writer_.has_begun()) {
    end("memory was freed while the peer was reading it");  // Half a frame is out, so the peer cannot be
                                                            // told.
  } else {
    writer_.drop();
    responder_.on_response_denied();
    phase_ = Phase::refusing;
  }
  return step;
}

}  // namespace dapl::soft
