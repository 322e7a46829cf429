#include "dapl/soft/protocol/requester.hpp"

#include <algorithm>
#include <cstring>

namespace dapl::soft {
namespace {

/// From this size on, a direct copy is worth waiting a round trip for.
constexpr std::uint32_t large_transfer = std::uint32_t{32} << 10;

constexpr bool has_response(Opcode opcode) { return opcode == Opcode::read || is_atomic(opcode); }

constexpr bool moves_memory(Opcode opcode) {
  return opcode == Opcode::write || opcode == Opcode::read || opcode == Opcode::write_immediate;
}

/// Whether a write's immediate data is all that is left to send.
bool is_in_place(const Wqe& wqe, Opcode opcode) {
  return opcode == Opcode::write_immediate && wqe.length > 0 && wqe.device.copied == wqe.length;
}

constexpr FrameKind kind_for(Opcode opcode) {
  switch (opcode) {
    case Opcode::write:
      return FrameKind::write;
    case Opcode::read:
      return FrameKind::read;
    case Opcode::send_invalidate:
      return FrameKind::send_invalidate;
    case Opcode::write_immediate:
      return FrameKind::write_immediate;
    case Opcode::fetch_add:
      return FrameKind::fetch_add;
    case Opcode::compare_swap:
      return FrameKind::compare_swap;
    default:
      return FrameKind::send;
  }
}

}  // namespace

Requester::Requester(const QueuePairSpec& spec, std::uint32_t max_inline, KeyCache& keys)
    : wqes_(spec.requests.wqes),
      completions_(cq_of(spec.requests)),
      keys_(keys),
      max_inline_(max_inline),
      max_reads_(spec.reads_out) {}

void Requester::connect(Peer peer, DirectCopier* copier) noexcept {
  next_ = &wqes_.first_unfinished();
  peer_has_srq_ = peer.has_srq;
  max_reads_ = std::clamp(peer.reads_in, 1U, max_reads_);
  copier_ = copier;
}

void Requester::on_posted(Wqe& wqe) noexcept {
  wqe.device.frame_number = 0;
  wqe.device.copied = 0;
  wqe.device.stage = unsent;
}

Requester::Action Requester::action_for(const Wqe& wqe, Opcode opcode) const noexcept {
  // An earlier read may still need the key that a send invalidates.
  if (reads_ > 0 && (wqe.is_fenced() || opcode == Opcode::send_invalidate)) return Action::wait;
  if (opcode == Opcode::bind) return Action::finish;  // It takes effect when posted; only its CQE is ordered.
  if (uses_receive(opcode) && lacks_credit()) return Action::request_credit;
  if (moves_memory(opcode) && (wqe.device.copied > 0 || goes_directly(wqe, opcode)))
    return Action::copy_directly;
  return has_response(opcode) && reads_ == max_reads_ ? Action::wait : Action::send_frame;
}

Frame Requester::frame_for(Wqe& wqe, Opcode opcode, std::size_t safe_bytes) noexcept {
  Frame frame;
  FrameHeader& header = frame.header;
  header.kind = kind_for(opcode);
  header.length = wqe.length;
  if (opcode != Opcode::send) header.key = wqe.rkey;
  if (opcode != Opcode::send && opcode != Opcode::send_invalidate) header.address = wqe.remote_address;
  if (opcode == Opcode::write_immediate) header.immediate = wqe.immediate;
  if (is_atomic(opcode)) {
    header.operand = wqe.atomic.operand;
    header.expected = wqe.atomic.expected;
  }
  if (uses_receive(opcode)) ++sends_;

  if (has_response(opcode)) {
    ++reads_;
    wqe.device.stage = awaits_response;
  } else if (opcode == Opcode::send && !wqe.is_solicited() && !peer_has_srq_ &&
             unexecuted_bytes_ + wqe.length <= safe_bytes) [[likely]] {
    // A send completes without an ACK only while nothing could keep it from arriving. A solicited send always
    // awaits its ACK, which lets a program learn of the arrival.
    wqe.device.stage = awaits_release;
  } else {
    wqe.device.stage = awaits_execution;
    header.flags = FrameHeader::ack_request;
    if (uses_receive(opcode) && wqe.is_solicited()) header.flags |= FrameHeader::solicited;
  }

  if (is_in_place(wqe, opcode)) {
    header.flags |= FrameHeader::in_place;
  } else if (!has_response(opcode)) {
    frame.payload = Payload::of(wqe, KeyCache::local_read);
  }
  if (safe_bytes != SIZE_MAX) unexecuted_bytes_ += header.size() + frame.payload.left;
  wqe.device.frame_number = ++sent_;
  next_ = wqe.next;
  return frame;
}

Payload Requester::payload_of(Wqe& wqe) noexcept {
  if (wqe.has(Wqe::inlined)) return Payload::of(wqe, Payload::no_key);
  return Payload::of(
      wqe, has_response(wqe.opcode) ? unsigned{DAT_MEM_PRIV_LOCAL_WRITE_FLAG} : KeyCache::local_read);
}

Requester::Next Requester::next(Frame& frame, std::size_t safe_bytes, Budget& budget) noexcept {
  while (has_unsent()) {
    Wqe& wqe = *next_;
    switch (action_for(wqe, wqe.opcode)) {
      case Action::send_frame:
        return frame_for_rest(wqe, frame, safe_bytes);
      case Action::copy_directly:
        if (const std::optional<Next> next = transfer_directly(wqe, frame, budget)) return *next;
        break;
      case Action::request_credit:
        return request_credit(frame);
      case Action::finish:
        finish_next();
        break;
      case Action::wait:
        return Next::nothing;
    }
  }
  return Next::nothing;
}

Requester::Next Requester::request_credit(Frame& frame) noexcept {
  if (std::exchange(credit_requested_, true)) return Next::nothing;
  std::uint32_t wanted = 0;
  const Wqe* wqe = next_;
  for (std::uint32_t seen = 0; wqe != &wqes_.tail() && seen < max_reserved_receives; ++seen, wqe = wqe->next)
    wanted += uses_receive(wqe->opcode) ? 1U : 0U;
  frame = {.header = {.flags = FrameHeader::credit_request, .length = wanted}};
  if (std::exchange(owes_retry_, false)) frame.header.flags |= FrameHeader::retry;
  return Next::credit_request;
}

[[gnu::noinline]] void Requester::keep_inline(Wqe& wqe) noexcept {
  // An earlier read may still be filling the buffer of a fenced request.
  if (!wqes_.has_unfinished() || wqe.length == 0 || wqe.length > max_inline_ || has_response(wqe.opcode) ||
      wqe.is_fenced()) {
    return;
  }
  Payload::Parts parts;
  const auto count = payload_of(wqe).locate(keys_, wqe.length, parts);
  if (!count) return;  // The request fails when it is executed.
  auto* place = reinterpret_cast<std::byte*>(wqe.first_segment() + 1);
  *wqe.first_segment() = {reinterpret_cast<std::uintptr_t>(place), wqe.length, 0};
  for (const iovec& part : std::span(parts).first(*count)) {
    std::memcpy(place, part.iov_base, part.iov_len);
    place += part.iov_len;
  }
  wqe.segment_count = 1;
  wqe.flags |= Wqe::inlined;
}

// A target that polls takes a small frame sooner than a system call returns, and copies half of a large one.
bool Requester::goes_directly(const Wqe& wqe, Opcode opcode) const noexcept {
  if (copier_ == nullptr || (wqe.device.copied == 0 && copier_->target_polls())) return false;
  // Immediate data needs the target to run in any case.
  return wqe.device.copied < wqe.length && copier_->usable() &&
         (opcode != Opcode::write_immediate || wqe.length >= large_transfer);
}

[[gnu::noinline, gnu::flatten]] std::optional<Requester::Next> Requester::transfer_directly(
    Wqe& wqe, Frame& frame, Budget& budget) noexcept {
  constexpr std::size_t safe_bytes = SIZE_MAX;  // Of shared memory.
  if (!goes_directly(wqe, wqe.opcode)) return frame_for_rest(wqe, frame, safe_bytes);
  const Direct outcome = quiet() ? copy_directly(wqe, budget) : Direct::unavailable;
  if (outcome == Direct::copied) return std::nullopt;
  if (outcome == Direct::busy) return Next::nothing;
  if (outcome == Direct::failed)
    return wqe.status == DAT_DTO_ERR_LOCAL_PROTECTION ? Next::denied : Next::faulted;

  // A large transfer is worth a round trip, whose ACK also covers all earlier requests. If the key is still
  // not granted then, the request's frame gets the right error from the target.
  const bool has_asked = wqe.device.stage == asked_for_access;
  if (wqe.length < large_transfer || (has_asked && quiet())) return frame_for_rest(wqe, frame, safe_bytes);
  if (has_asked) return Next::nothing;
  wqe.device.stage = asked_for_access;
  frame = {.header = {.kind = FrameKind::access, .flags = FrameHeader::ack_request, .key = wqe.rkey}};
  ++sent_;
  return Next::frame;
}

Requester::Direct Requester::copy_directly(Wqe& wqe, Budget& budget) noexcept {
  const bool write = wqe.opcode != Opcode::read;
  std::uint32_t& copied = wqe.device.copied;
  const auto fail = [&](Status status) {
    wqe.fail(status);
    return Direct::failed;
  };

  while (copied < wqe.length) {
    if (budget.spent()) return Direct::busy;

    Payload rest = payload_of(wqe);
    rest.skip(copied);
    const std::uint32_t size = rest.fragment_size(progress_budget);
    Payload::Parts parts;
    const auto count = rest.locate(keys_, size, parts);
    if (!count) return fail(DAT_DTO_ERR_LOCAL_PROTECTION);

    const auto outcome = copier_->copy(write ? DirectCopier::Direction::write : DirectCopier::Direction::read,
                                       {std::span(parts).first(*count), size},
                                       {wqe.rkey, wqe.remote_address + copied, rest.left},
                                       write && size == rest.left && size > tail_size ? tail_size : 0);
    if (outcome == DirectCopier::Outcome::not_granted) return Direct::unavailable;
    if (outcome == DirectCopier::Outcome::fault) return fail(DAT_DTO_ERR_REMOTE_ACCESS);
    copied += size;
    budget.spend(size);
  }
  if (wqe.opcode != Opcode::write_immediate) finish_next();  // The immediate data still needs a frame.
  return Direct::copied;
}

[[gnu::noinline]] Requester::Next Requester::frame_for_rest(Wqe& wqe, Frame& frame,
                                                            std::size_t safe_bytes) noexcept {
  if (has_response(wqe.opcode)) {
    if (reads_ == max_reads_) return Next::nothing;
  } else if (wqe.device.copied > 0 && wqe.device.copied < wqe.length) {
    return frame_for_part(wqe, frame);
  } else if (is_in_place(wqe, wqe.opcode) && !quiet()) {
    return Next::nothing;  // Its last part may yet be refused.
  }
  frame = frame_for(wqe, wqe.opcode, safe_bytes);
  if (wqe.has(Wqe::inlined)) frame.payload.right = Payload::no_key;
  return Next::frame;
}

// No byte may be stored twice. So a write that can be copied no further leaves out what has been.
[[gnu::noinline]] Requester::Next Requester::frame_for_part(Wqe& wqe, Frame& frame) noexcept {
  const std::uint32_t begin = std::exchange(wqe.device.copied, wqe.length);
  frame = {.header = {.kind = FrameKind::write,
                      .flags = FrameHeader::ack_request,
                      .length = wqe.length - begin,
                      .address = wqe.remote_address + begin,
                      .key = wqe.rkey},
           .payload = payload_of(wqe)};
  frame.payload.skip(begin);
  wqe.device.frame_number = ++sent_;
  if (wqe.opcode == Opcode::write) {  // Otherwise the request has more to send.
    wqe.device.stage = awaits_execution;
    next_ = wqe.next;
  }
  return Next::frame;
}

bool Requester::on_counters(std::uint32_t receives, std::uint32_t executed) noexcept {
  if (receives != peers_receives_) {
    if (!reached(receives, peers_receives_)) return false;
    peers_receives_ = receives;
    credit_requested_ = false;
  }
  if (executed != executed_) {
    if (executed - executed_ > written_ - executed_) return false;
    executed_ = executed;
    if (executed_ == sent_) unexecuted_bytes_ = 0;
    if (wqes_.has_unfinished()) complete_finished();
  }
  return true;
}

// No direct copy has followed the refused request, since none begins while a frame is under way.
bool Requester::on_rnr_nak() noexcept {
  const auto was_refused = [this](const Wqe& wqe) {
    return wqe.device.stage == awaits_execution && wqe.device.frame_number == executed_ + 1;
  };
  Wqe* refused = &wqes_.first_unfinished();
  while (refused != next_ && !was_refused(*refused)) refused = refused->next;
  if (!peer_has_srq_ || refused == next_ || !uses_receive(refused->opcode)) return false;

  for (Wqe* wqe = refused; wqe != &wqes_.tail(); wqe = wqe->next) {
    if (std::exchange(wqe->device.stage, unsent) == awaits_response) --reads_;
    wqe->device.frame_number = 0;
  }
  next_ = refused;
  sent_ = written_ = released_ = executed_;
  sends_ = peers_receives_;
  credit_requested_ = false;
  owes_retry_ = true;
  return true;
}

std::optional<Payload> Requester::expect_response(std::uint32_t length) noexcept {
  responding_ = &wqes_.first_unfinished();
  while (responding_ != next_ && responding_->device.stage != awaits_response)
    responding_ = responding_->next;
  if (responding_ == next_ || responding_->length != length) return std::nullopt;
  return payload_of(*responding_);
}

void Requester::on_response() noexcept {
  responding_->device.stage = finished;
  --reads_;
  complete_finished();
}

void Requester::finish_next() noexcept {
  next_->device.stage = finished;
  next_ = next_->next;
  complete_finished();
}

bool Requester::has_finished(const Wqe& wqe) const {
  const std::uint32_t number = wqe.device.frame_number;
  switch (wqe.device.stage) {
    case awaits_release:
      return reached(released_, number) || reached(executed_, number);
    case awaits_execution:
      return reached(executed_, number);
    default:
      return wqe.device.stage == finished;
  }
}

void Requester::on_flushed(Wqe& wqe) noexcept {
  released_ = written_;
  if (wqe.device.stage == awaits_release && &wqe == &wqes_.first_unfinished()) complete_first();
}

void Requester::complete_first() noexcept {
  Wqe& wqe = wqes_.finish_first();
  if (wqe.is_signalled()) completions_.push(wqe, false);
}

[[gnu::noinline, gnu::flatten]] void Requester::complete_finished() noexcept {
  while (&wqes_.first_unfinished() != next_ && has_finished(wqes_.first_unfinished())) complete_first();
}

void Requester::fail_frame(std::uint32_t frame_number, Status status) noexcept {
  const Wqe* end = has_unsent() && next_->device.copied > 0 ? next_->next : next_;
  for (Wqe* wqe = &wqes_.first_unfinished(); wqe != end; wqe = wqe->next) {
    if (wqe->device.stage != finished && wqe->device.frame_number == frame_number) wqe->fail(status);
  }
}

void Requester::flush() noexcept {
  while (wqes_.has_unfinished()) {
    Wqe& wqe = wqes_.finish_first();
    if (!wqe.has_failed()) wqe.fail(DAT_DTO_ERR_FLUSHED);
    completions_.push(wqe, true);
  }
  next_ = &wqes_.tail();
  written_ = released_ = sent_;
}

}  // namespace dapl::soft
