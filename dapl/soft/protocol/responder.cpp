#include "dapl/soft/protocol/responder.hpp"

namespace dapl::soft {

using Action = Responder::Admission::Action;

Responder::Responder(const QueuePairSpec& spec, SoftRecvQueue& receives, KeyCache& keys)
    : keys_(keys), receives_(receives), reads_(spec.reads_in, 1), max_reads_(spec.reads_in) {}

bool Responder::receive_at_once(std::span<const std::byte> payload) noexcept {
  if (!peer_has_credit() || !receives_.claim()) return false;
  const Payload& buffer = receives_.next();
  if (buffer.segments.empty()) return false;
  const Sge& first = buffer.segments.front();
  if (payload.size() > first.segment_length || !keys_.admits(first, buffer.right)) return false;

  store_payload(bytes_at(first.virtual_address), payload);
  ++executed_;
  receives_.complete(DAT_DTO_SUCCESS, {.length = static_cast<std::uint32_t>(payload.size())});
  return true;
}

Responder::Admission Responder::admit(const FrameHeader& header) noexcept {
  current_ = header;
  if (header.length > max_message_size) return {Action::protocol_error};
  if (drops_requests_) [[unlikely]] {
    return {Action::drop};
  }
  switch (header.kind) {
    case FrameKind::send:
    case FrameKind::send_invalidate:
      return admit_send();
    case FrameKind::write:
    case FrameKind::write_immediate:
      return admit_write();
    case FrameKind::fetch:
    case FrameKind::deliver:
      return admit_share();
    case FrameKind::read:
      return admit_read();
    case FrameKind::fetch_add:
    case FrameKind::compare_swap:
      return admit_atomic();
    case FrameKind::access:
      keys_.grant(header.key);
      count_executed();
      return {Action::execute};
    default:
      return {Action::protocol_error};
  }
}

Responder::Admission Responder::not_ready() noexcept {
  receives_.forfeit_credit();
  announced_ = receives_.consumed();
  drops_requests_ = owes_ack_ = true;
  owed_flags_ |= FrameHeader::rnr_nak;
  return {Action::drop};
}

Responder::Admission Responder::admit_send() noexcept {
  if (!peer_has_credit()) return {Action::protocol_error};
  if (!receives_.claim()) return not_ready();
  const Payload& buffer = receives_.next();
  if (current_.length <= buffer.length) return {Action::execute, &buffer};
  complete_receive(DAT_DTO_ERR_LOCAL_LENGTH);
  return refuse(executed_ + 1, DAT_DTO_ERR_REMOTE_RESPONDER);
}

std::optional<Sge> Responder::target(unsigned right) noexcept {
  const Sge named{
      .virtual_address = current_.address, .segment_length = current_.length, .lmr_context = current_.key};
  if (named.segment_length == 0) return named;  // As on verbs, an empty one needs no key.
  const std::optional<Sge> resolved = keys_.resolve(named, right);
  if (resolved) keys_.grant(current_.key);
  return resolved;
}

Responder::Admission Responder::admit_write() noexcept {
  const bool uses_receive = current_.kind == FrameKind::write_immediate;
  if (uses_receive) {
    if (!peer_has_credit()) return {Action::protocol_error};
    if (current_.has(FrameHeader::in_place)) {
      if (copier_ == nullptr) return {Action::protocol_error};
      if (!receives_.claim()) return not_ready();
      on_placed();
      return {Action::execute};
    }
  }
  const std::optional<Sge> place = target(DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
  if (!place) return refuse(executed_ + 1, DAT_DTO_ERR_REMOTE_ACCESS);
  if (uses_receive && !receives_.claim()) return not_ready();
  write_segment_ = *place;
  write_target_ = {{&write_segment_, 1}, current_.length, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, false};
  return {Action::execute, &write_target_};
}

// Whatever goes wrong, the peer makes the copy itself, and so finds the right error.
Responder::Admission Responder::admit_share() noexcept {
  if (copier_ == nullptr || current_.length > progress_budget) return {Action::protocol_error};
  const bool fetch = current_.kind == FrameKind::fetch;
  const auto direction = fetch ? DirectCopier::Direction::fetch : DirectCopier::Direction::deliver;
  const std::optional<Sge> place =
      target(fetch ? DAT_MEM_PRIV_REMOTE_WRITE_FLAG : DAT_MEM_PRIV_REMOTE_READ_FLAG);
  const iovec part{place ? bytes_at(place->virtual_address) : nullptr, current_.length};
  const DirectCopier::Target peers_part{current_.immediate, current_.operand, current_.length};
  if (!place || !copier_->usable() ||
      copier_->copy(direction, {&part, 1}, peers_part, 0) != DirectCopier::Outcome::copied)
    owed_flags_ |= FrameHeader::declined;
  count_executed();
  return {Action::execute};
}

Responder::Admission Responder::admit_read() noexcept {
  if (reads_admitted_ - responded_ == max_reads_) return {Action::protocol_error};
  const std::optional<Sge> source = target(DAT_MEM_PRIV_REMOTE_READ_FLAG);
  if (!source) return refuse(executed_ + 1, DAT_DTO_ERR_REMOTE_ACCESS);
  queue_response(*source, DAT_MEM_PRIV_REMOTE_READ_FLAG, false);
  return {Action::execute};
}

Responder::Admission Responder::admit_atomic() noexcept {
  if (reads_admitted_ - responded_ == max_reads_ || current_.length != atomic_size)
    return {Action::protocol_error};
  const std::optional<Sge> place = target(DAT_IB_MEM_PRIV_REMOTE_ATOMIC);
  if (!place) return refuse(executed_ + 1, DAT_DTO_ERR_REMOTE_ACCESS);
  if (place->virtual_address % atomic_size != 0) return refuse(executed_ + 1, DAT_DTO_ERR_REMOTE_RESPONDER);

  const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(bytes_at(place->virtual_address)));
  std::uint64_t& old_value = reads_[reads_admitted_].old_value;
  if (current_.kind == FrameKind::fetch_add) {
    old_value = word.fetch_add(current_.operand);
  } else {
    old_value = current_.expected;
    word.compare_exchange_strong(old_value, current_.operand);
  }
  queue_response({reinterpret_cast<std::uintptr_t>(&old_value), atomic_size, 0}, 0, true);
  return {Action::execute};
}

void Responder::queue_response(const Sge& source, unsigned right, bool is_copy) noexcept {
  count_executed();
  Read& read = reads_[reads_admitted_];
  read.payload = {reads_.keep(reads_admitted_, {&source, 1}), source.segment_length, right, is_copy};
  read.frame_number = executed_;
  ++reads_admitted_;
}

bool Responder::on_placed() noexcept {
  if (current_.kind == FrameKind::send_invalidate) {
    Region* window = keys_.window_of(current_.key);
    if (window == nullptr) {
      complete_receive(DAT_DTO_ERR_LOCAL_PROTECTION);
      refuse(executed_ + 1, DAT_DTO_ERR_REMOTE_ACCESS);
      return false;
    }
    keys_.invalidate(*window);
  }
  if (current_.kind != FrameKind::write) complete_receive(DAT_DTO_SUCCESS);
  count_executed();
  return true;
}

void Responder::on_denied() noexcept {
  if (is_send()) complete_receive(DAT_DTO_ERR_LOCAL_PROTECTION);
  refuse(executed_ + 1, is_send() ? DAT_DTO_ERR_REMOTE_RESPONDER : DAT_DTO_ERR_REMOTE_ACCESS);
}

void Responder::on_credit_request(std::uint32_t waiting) noexcept {
  if (drops_requests_) return;
  peer_awaits_credit_ = !peer_has_credit();  // Otherwise the credit has been sent.
  if (peer_awaits_credit_) receives_.request_credit(waiting);
}

const Payload& Responder::next_response(FrameHeader& header) noexcept {
  const Payload& payload = reads_[responded_].payload;
  header = {.kind = FrameKind::response, .length = payload.length};
  return payload;
}

void Responder::on_response_denied() noexcept {
  refuse(reads_[responded_].frame_number, DAT_DTO_ERR_REMOTE_ACCESS);
  reads_admitted_ = responded_;
}

Responder::Admission Responder::refuse(std::uint32_t frame_number, Status peers_status) noexcept {
  failure_ = {
      .kind = FrameKind::failure, .status = static_cast<std::uint16_t>(peers_status), .length = frame_number};
  return {Action::refuse};
}

void Responder::complete_receive(Status status) noexcept {
  SoftRecvQueue::RecvResult result{.length = current_.length,
                                   .solicited = current_.has(FrameHeader::solicited)};
  if (current_.kind == FrameKind::send_invalidate) {
    result.recv_kind = Completion::RecvKind::invalidated_key;
    result.imm_or_rkey = current_.key;
  } else if (current_.kind == FrameKind::write_immediate) {
    result.recv_kind = Completion::RecvKind::written_immediate;
    result.imm_or_rkey = current_.immediate;
  }
  receives_.complete(status, result);
}

void Responder::count_executed() noexcept {
  ++executed_;
  if (current_.has(FrameHeader::ack_request)) owes_ack_ = true;
}

}  // namespace dapl::soft
