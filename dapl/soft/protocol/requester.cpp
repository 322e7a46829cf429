#include "dapl/soft/protocol/requester.hpp"

#include <algorithm>
#include <cstring>

namespace dapl::soft {
namespace {

/// From this size on, a direct copy is worth waiting a round trip for.
constexpr std::uint32_t large_transfer = std::uint32_t{32} << 10;
/// Below this size the ring beats a system call, if the target polls and so empties it as fast as it fills.
constexpr std::uint32_t huge_transfer = std::uint32_t{128} << 10;

/// Inline data takes the place of the request's SGEs: one SGE that points to the data, and then the bytes.
constexpr std::size_t segments_for_inline(std::uint32_t size) {
  return 1 + (size + sizeof(Sge) - 1) / sizeof(Sge);
}

constexpr bool has_response(Opcode opcode) { return opcode == Opcode::read || is_atomic(opcode); }

constexpr bool uses_receive(Opcode opcode) {
  return opcode == Opcode::send || opcode == Opcode::send_invalidate || opcode == Opcode::write_immediate;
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
    : completions_(static_cast<SoftCompletionQueue&>(spec.requests.completions)),
      keys_(keys),
      max_inline_(max_inline),
      max_reads_(spec.reads_out),
      requests_(spec.requests.depth,
                std::max<std::size_t>(spec.requests.segments, segments_for_inline(max_inline))) {}

void Requester::connect(const Transport::Traits& transport, Peer peer, DirectCopier* copier) noexcept {
  safe_bytes_ = transport.safe_bytes;
  peer_has_srq_ = peer.has_srq;
  max_reads_ = std::clamp(peer.reads_in, 1U, max_reads_);
  copier_ = copier;
}

void Requester::post(const WorkRequest& wr) noexcept {
  const unsigned right =
      has_response(wr.opcode) ? unsigned{DAT_MEM_PRIV_LOCAL_WRITE_FLAG} : KeyCache::local_read;
  const ExtendedOperands operands = wr.operands != nullptr ? *wr.operands : ExtendedOperands{};
  requests_[posted_] = {.id = wr.id,
                        .payload = {requests_.keep(posted_, wr.segments), wr.length, right, false},
                        .remote_address = wr.remote_address,
                        .operand = is_atomic(wr.opcode) ? operands.operand : operands.immediate,
                        .expected = operands.expected,
                        .rkey = wr.rkey,
                        .frame_number = 0,
                        .copied = 0,
                        .failure = DAT_DTO_ERR_FLUSHED,
                        .opcode = wr.opcode,
                        .awaits = Awaits::start,
                        .signalled = wr.signalled,
                        .solicited = wr.solicited,
                        // An earlier read may still need the key that it invalidates.
                        .fenced = wr.fenced || wr.opcode == Opcode::send_invalidate,
                        .asked_for_access = false};
  ++posted_;
}

void Requester::on_sent_at_once(const WorkRequest& wr) noexcept {
  ++sends_;
  written_ = released_ = ++sent_;
  if (wr.signalled) completions_.push(ended(wr.id, DAT_DTO_SUCCESS));
}

void Requester::keep_last_inline() noexcept {
  if ((next_ == posted_ && written_ == sent_ && !peer_has_srq_) || oldest_ == posted_) return;
  const std::uint32_t last = posted_ - 1;
  Payload& payload = requests_[last].payload;
  if (payload.length > max_inline_ || has_response(requests_[last].opcode)) return;

  std::array<iovec, max_segments> parts{};
  const auto count = payload.locate(keys_, 0, payload.length, parts);
  if (!count) return;  // The request fails when it is executed.
  const std::span<Sge> room = requests_.room_of(last);
  auto* place = reinterpret_cast<std::byte*>(room.data() + 1);
  room.front() = {.virtual_address = reinterpret_cast<std::uintptr_t>(place),
                  .segment_length = payload.length,
                  .lmr_context = 0};
  for (const iovec& part : std::span(parts).first(*count)) {
    std::memcpy(place, part.iov_base, part.iov_len);
    place += part.iov_len;
  }
  payload.segments = room.first(1);
  payload.is_copy = true;
}

Requester::Next Requester::next(FrameHeader& header, const Payload*& payload, Budget& budget) noexcept {
  while (has_unsent()) {
    Request& request = requests_[next_];
    if (request.fenced && reads_ > 0) return Next::nothing;
    if (request.opcode == Opcode::bind) {  // A bind takes effect when posted; only its CQE is ordered.
      finish_next();
      continue;
    }
    if (uses_receive(request.opcode) && sends_ == peers_receives_) {
      if (std::exchange(credit_requested_, true)) return Next::nothing;
      header = {.flags = FrameHeader::credit_request, .length = receives_wanted()};
      if (std::exchange(owes_retry_, false)) header.flags |= FrameHeader::retry;
      return Next::credit_request;
    }
    if (!share_ && !goes_directly(request)) return frame_for(request, header, payload);

    const Direct outcome = quiet() || share_ ? copy_directly(request, header, budget) : Direct::unavailable;
    if (outcome == Direct::sharing) return Next::frame;
    if (outcome == Direct::copied) continue;
    if (outcome == Direct::busy) return Next::nothing;
    if (outcome == Direct::failed)
      return request.failure == DAT_DTO_ERR_LOCAL_PROTECTION ? Next::denied : Next::faulted;
    if (share_) return frame_for_part(request, header, payload);

    // A large transfer is worth a round trip, whose ACK also covers all earlier requests. If the key is still
    // not granted then, the request's frame gets the right error from the target.
    const bool large = request.payload.length >= large_transfer;
    if (!large || (request.asked_for_access && quiet())) return frame_for(request, header, payload);
    if (std::exchange(request.asked_for_access, true)) return Next::nothing;
    header = {.kind = FrameKind::access, .flags = FrameHeader::ack_request, .key = request.rkey};
    payload = nullptr;
    ++sent_;
    return Next::frame;
  }
  return Next::nothing;
}

bool Requester::goes_directly(const Request& request) const {
  const bool moves_memory = request.opcode == Opcode::write || request.opcode == Opcode::read ||
                            request.opcode == Opcode::write_immediate;
  return copier_ != nullptr && moves_memory && request.copied < request.payload.length && copier_->usable() &&
         // Immediate data needs the target to run in any case.
         (request.payload.length >= huge_transfer ||
          (!copier_->target_polls() &&
           (request.opcode != Opcode::write_immediate || request.payload.length >= large_transfer)));
}

std::uint32_t Requester::receives_wanted() const {
  std::uint32_t wanted = 0;
  for (std::uint32_t number = next_; number != posted_ && number - next_ < max_reserved_receives; ++number)
    wanted += uses_receive(requests_[number].opcode) ? 1U : 0U;
  return wanted;
}

void Requester::finish_next() noexcept {
  requests_[next_++].awaits = Awaits::nothing;
  complete_finished();
}

Requester::Direct Requester::copy_directly(Request& request, FrameHeader& header, Budget& budget) noexcept {
  const bool write = request.opcode != Opcode::read;
  const auto fail = [&](Status status) {
    request.failure = status;
    return Direct::failed;
  };

  while (request.copied < request.payload.length) {
    if (share_ && request.copied == share_->begin) {
      if (!quiet()) return Direct::busy;
      if (shares_copies_) request.copied = share_->end;
      share_.reset();
    }
    if (budget.spent()) return Direct::busy;
    if (!share_ && share(request, header)) return Direct::sharing;

    // The last piece has the whole tail.
    const std::size_t left = request.payload.length - request.copied;
    std::size_t size = left <= progress_budget + tail_size ? left : progress_budget;
    if (share_) size = share_->begin - request.copied;
    std::array<iovec, max_segments> parts;
    const auto count = request.payload.locate(keys_, request.copied, size, parts);
    if (!count) return fail(DAT_DTO_ERR_LOCAL_PROTECTION);

    const auto outcome = copier_->copy(write ? DirectCopier::Direction::write : DirectCopier::Direction::read,
                                       std::span(parts).first(*count),
                                       {request.rkey, request.remote_address + request.copied, left},
                                       write && size == left && size > tail_size ? tail_size : 0);
    if (outcome == DirectCopier::Outcome::not_granted) {
      if (!write) share_.reset();  // Its frame asks for everything again.
      return Direct::unavailable;
    }
    if (outcome == DirectCopier::Outcome::fault) return fail(DAT_DTO_ERR_REMOTE_ACCESS);
    request.copied += static_cast<std::uint32_t>(size);
    budget.spend(size);
  }
  if (request.opcode != Opcode::write_immediate) finish_next();  // The immediate data still needs a frame.
  return Direct::copied;
}

// A target that polls has a core to spare, so it copies half. The tail is left for last, and for this end.
bool Requester::share(const Request& request, FrameHeader& header) noexcept {
  const bool write = request.opcode != Opcode::read;
  const std::uint32_t left = request.payload.length - request.copied;
  if (!shares_copies_ || left < huge_transfer || !copier_->target_polls() ||
      !copier_->may_copy(write ? DirectCopier::Direction::write : DirectCopier::Direction::read,
                         {request.rkey, request.remote_address + request.copied, left})) {
    return false;
  }
  const auto both = static_cast<std::uint32_t>(std::min(left - tail_size, 2 * progress_budget));
  const std::uint32_t begin = request.copied + both / 2;

  // Of one segment only.
  std::uint32_t offset = begin;
  const Sge* local = request.payload.segments.data();
  for (; offset >= local->segment_length; ++local) offset -= local->segment_length;
  const std::uint32_t size = std::min(both - both / 2, local->segment_length - offset);
  if (size < large_transfer || !keys_.admits(*local, request.payload.right) ||
      !keys_.grant_local(local->lmr_context))
    return false;

  share_ = {begin, begin + size};
  header = {.kind = write ? FrameKind::fetch : FrameKind::deliver,
            .flags = FrameHeader::ack_request,
            .length = size,
            .address = request.remote_address + begin,
            .key = request.rkey,
            .immediate = local->lmr_context,
            .operand = local->virtual_address + offset};
  ++sent_;
  return true;
}

Requester::Next Requester::frame_for(Request& request, FrameHeader& header,
                                     const Payload*& payload) noexcept {
  const std::uint32_t length = request.payload.length;
  if (!has_response(request.opcode) && request.copied > 0 && request.copied < length)
    return frame_for_part(request, header, payload);
  const bool in_place = request.opcode == Opcode::write_immediate && length > 0 && request.copied == length;
  if (in_place && !quiet()) return Next::nothing;  // Its last part may yet be refused.
  if (has_response(request.opcode)) {
    if (reads_ == max_reads_) return Next::nothing;
    ++reads_;
    request.awaits = Awaits::response;
  } else {
    // A send completes without an ACK only while nothing could keep it from arriving. A solicited send always
    // awaits its ACK, which lets a program learn of the arrival.
    const bool early = request.opcode == Opcode::send && !request.solicited && !peer_has_srq_ &&
                       unexecuted_bytes_ + length <= safe_bytes_;
    request.awaits = early ? Awaits::release : Awaits::execution;
  }
  if (uses_receive(request.opcode)) ++sends_;

  header = {.kind = kind_for(request.opcode),
            .length = length,
            .address = request.remote_address,
            .key = request.rkey,
            .immediate = is_atomic(request.opcode) ? 0 : static_cast<std::uint32_t>(request.operand),
            .operand = request.operand,
            .expected = request.expected};
  if (request.awaits == Awaits::execution) header.flags |= FrameHeader::ack_request;
  if (request.solicited) header.flags |= FrameHeader::solicited;
  if (in_place) header.flags |= FrameHeader::in_place;
  payload = request.awaits == Awaits::response || in_place ? nullptr : &request.payload;
  unexecuted_bytes_ += header.size() + (payload != nullptr ? length : 0);
  request.frame_number = ++sent_;
  ++next_;
  return Next::frame;
}

// No byte may be stored twice. So a write that can be copied no further leaves out what has been, and the
// target's share.
Requester::Next Requester::frame_for_part(Request& request, FrameHeader& header,
                                          const Payload*& payload) noexcept {
  const std::uint32_t end = share_ ? share_->begin : request.payload.length;
  part_ = request.payload;
  part_.start = std::exchange(request.copied, end);
  part_.length = end - part_.start;
  header = {.kind = FrameKind::write,
            .flags = FrameHeader::ack_request,
            .length = part_.length,
            .address = request.remote_address + part_.start,
            .key = request.rkey};
  payload = &part_;
  unexecuted_bytes_ += header.size() + part_.length;
  request.frame_number = ++sent_;
  if (!share_ && request.opcode == Opcode::write) {  // Otherwise the request has more to send.
    request.awaits = Awaits::execution;
    ++next_;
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
    complete_finished();
  }
  return true;
}

// No direct copy has followed the refused request, since none begins while a frame is under way.
bool Requester::on_rnr_nak() noexcept {
  const auto was_refused = [this](const Request& request) {
    return request.awaits == Awaits::execution && request.frame_number == executed_ + 1;
  };
  std::uint32_t refused = oldest_;
  while (refused != next_ && !was_refused(requests_[refused])) ++refused;
  if (!peer_has_srq_ || refused == next_ || !uses_receive(requests_[refused].opcode)) return false;

  for (std::uint32_t number = refused; number != posted_; ++number) {
    Request& request = requests_[number];
    if (std::exchange(request.awaits, Awaits::start) == Awaits::response) --reads_;
    request.asked_for_access = false;
    request.frame_number = 0;
  }
  next_ = refused;
  sent_ = written_ = released_ = executed_;
  sends_ = peers_receives_;
  credit_requested_ = false;
  owes_retry_ = true;
  return true;
}

const Payload* Requester::expect_response(std::uint32_t length) noexcept {
  responding_ = oldest_;
  while (responding_ != next_ && requests_[responding_].awaits != Awaits::response) ++responding_;
  if (responding_ == next_ || requests_[responding_].payload.length != length) return nullptr;
  return &requests_[responding_].payload;
}

void Requester::on_response() noexcept {
  requests_[responding_].awaits = Awaits::nothing;
  --reads_;
  complete_finished();
}

bool Requester::finished(const Request& request) const {
  switch (request.awaits) {
    case Awaits::release:
      return reached(released_, request.frame_number) || reached(executed_, request.frame_number);
    case Awaits::execution:
      return reached(executed_, request.frame_number);
    default:
      return request.awaits == Awaits::nothing;
  }
}

[[gnu::noinline]] void Requester::complete_finished() noexcept {
  for (; oldest_ != next_ && finished(requests_[oldest_]); ++oldest_) {
    const Request& request = requests_[oldest_];
    if (request.signalled) completions_.push(ended(request.id, DAT_DTO_SUCCESS));
  }
}

void Requester::fail_frame(std::uint32_t frame_number, Status status) noexcept {
  const bool next_has_begun = has_unsent() && requests_[next_].copied > 0;
  for (std::uint32_t number = oldest_; number != next_ + (next_has_begun ? 1 : 0); ++number) {
    Request& request = requests_[number];
    if (request.awaits != Awaits::nothing && request.frame_number == frame_number) request.failure = status;
  }
}

void Requester::flush() noexcept {
  for (; oldest_ != posted_; ++oldest_) {
    completions_.push(ended(requests_[oldest_].id, requests_[oldest_].failure));
  }
  next_ = posted_;
  written_ = released_ = sent_;
}

}  // namespace dapl::soft
