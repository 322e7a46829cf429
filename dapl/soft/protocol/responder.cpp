#include "dapl/soft/protocol/responder.hpp"

#include <bit>

namespace dapl::soft {

Responder::Responder(const QueuePairSpec& spec, SoftRecvQueue& receives, KeyCache& keys)
    : keys_(keys), receives_(receives), reads_(std::bit_ceil(spec.reads_in)), max_reads_(spec.reads_in) {}

Responder::Admission Responder::admit_send(const FrameHeader& header, Payload& destination) noexcept {
  if (drops_requests_) [[unlikely]] {
    return Admission::done;
  }
  if (!peer_has_credit()) return Admission::protocol_error;
  Wqe* receive = receives_.claim();
  if (receive == nullptr) return not_ready();
  if (header.length > receive->length) [[unlikely]] {
    receives_.fail(DAT_DTO_ERR_LOCAL_LENGTH);
    return refuse(DAT_DTO_ERR_REMOTE_RESPONDER);
  }
  destination = receives_.buffer_of(*receive, header.length);
  return Admission::place;
}

Responder::Admission Responder::admit_write(const FrameHeader& header, Payload& destination) noexcept {
  const bool uses_receive = header.kind == FrameKind::write_immediate;
  if (uses_receive && !peer_has_credit()) return Admission::protocol_error;
  const std::optional<Sge> place = target(header, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
  if (!place) return refuse(DAT_DTO_ERR_REMOTE_ACCESS);
  if (uses_receive && receives_.claim() == nullptr) return not_ready();
  write_target_ = *place;
  destination = {.segment = &write_target_, .left = header.length, .right = DAT_MEM_PRIV_REMOTE_WRITE_FLAG};
  return Admission::place;
}

Responder::Admission Responder::admit(const FrameHeader& header, Payload& destination) noexcept {
  if (header.length > max_message_size) return Admission::protocol_error;
  if (drops_requests_) return Admission::done;
  switch (header.kind) {
    case FrameKind::send_invalidate:
      return admit_send(header, destination);
    case FrameKind::write:
    case FrameKind::write_immediate:
      return header.has_payload() ? admit_write(header, destination) : admit_in_place(header);
    case FrameKind::read:
      return admit_read(header);
    case FrameKind::fetch_add:
    case FrameKind::compare_swap:
      return admit_atomic(header);
    case FrameKind::access:
      keys_.grant(header.key);
      count_executed(header);
      return Admission::done;
    default:
      return Admission::protocol_error;
  }
}

[[gnu::noinline]] Responder::Admission Responder::not_ready() noexcept {
  receives_.forfeit_credit();
  announced_ = receives_.consumed();
  drops_requests_ = owes_ack_ = true;
  owed_flags_ |= FrameHeader::rnr_nak;
  return Admission::done;
}

std::optional<Sge> Responder::target(const FrameHeader& header, unsigned right) noexcept {
  const Sge named{
      .virtual_address = header.address, .segment_length = header.length, .lmr_context = header.key};
  if (named.segment_length == 0) return named;  // As on verbs, an empty one needs no key.
  const std::optional<Sge> resolved = keys_.resolve(named, right);
  if (resolved) keys_.grant(header.key);
  return resolved;
}

[[gnu::noinline]] Responder::Admission Responder::admit_in_place(const FrameHeader& header) noexcept {
  if (!peer_has_credit() || !peer_copies_directly_) return Admission::protocol_error;
  if (receives_.claim() == nullptr) return not_ready();
  on_placed(header);
  return Admission::done;
}

[[gnu::noinline]] Responder::Admission Responder::admit_read(const FrameHeader& header) noexcept {
  if (reads_admitted_ - responded_ == max_reads_) return Admission::protocol_error;
  const std::optional<Sge> source = target(header, DAT_MEM_PRIV_REMOTE_READ_FLAG);
  if (!source) return refuse(DAT_DTO_ERR_REMOTE_ACCESS);
  queue_response(header, *source, DAT_MEM_PRIV_REMOTE_READ_FLAG);
  return Admission::done;
}

[[gnu::noinline]] Responder::Admission Responder::admit_atomic(const FrameHeader& header) noexcept {
  if (reads_admitted_ - responded_ == max_reads_ || header.length != atomic_size)
    return Admission::protocol_error;
  const std::optional<Sge> place = target(header, DAT_IB_MEM_PRIV_REMOTE_ATOMIC);
  if (!place) return refuse(DAT_DTO_ERR_REMOTE_ACCESS);
  if (place->virtual_address % atomic_size != 0) return refuse(DAT_DTO_ERR_REMOTE_RESPONDER);

  const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(bytes_at(place->virtual_address)));
  std::uint64_t& old_value = read_number(reads_admitted_).old_value;
  if (header.kind == FrameKind::fetch_add) {
    old_value = word.fetch_add(header.operand);
  } else {
    old_value = header.expected;
    word.compare_exchange_strong(old_value, header.operand);
  }
  queue_response(header, {reinterpret_cast<std::uintptr_t>(&old_value), atomic_size, 0}, Payload::no_key);
  return Admission::done;
}

void Responder::queue_response(const FrameHeader& header, const Sge& source, unsigned right) noexcept {
  count_executed(header);
  Read& read = read_number(reads_admitted_++);
  read.source = source;
  read.right = right;
  read.frame_number = executed_;
}

bool Responder::on_placed(const FrameHeader& header) noexcept {
  if (header.kind == FrameKind::write) {
    count_executed(header);
    return true;
  }
  if (header.kind != FrameKind::send && !note_details(header)) return false;
  on_send_placed(header);
  return true;
}

void Responder::on_send_placed(const FrameHeader& header) noexcept {
  count_executed(header);
  receives_.complete(header.length, header.has(FrameHeader::solicited));
}

[[gnu::noinline]] bool Responder::note_details(const FrameHeader& header) noexcept {
  Wqe& receive = receives_.claimed();
  if (header.kind == FrameKind::write_immediate) {
    receive.opcode = Opcode::received_write_immediate;
    receive.immediate = header.immediate;
    return true;
  }
  Region* window = keys_.window_of(header.key);
  if (window == nullptr) {
    receives_.fail(DAT_DTO_ERR_LOCAL_PROTECTION);
    refuse(DAT_DTO_ERR_REMOTE_ACCESS);
    return false;
  }
  keys_.invalidate(*window);
  receive.opcode = Opcode::received_invalidate;
  receive.rkey = header.key;
  return true;
}

void Responder::on_denied(const FrameHeader& header) noexcept {
  if (header.is_send()) receives_.fail(DAT_DTO_ERR_LOCAL_PROTECTION);
  refuse(header.is_send() ? DAT_DTO_ERR_REMOTE_RESPONDER : DAT_DTO_ERR_REMOTE_ACCESS);
}

void Responder::on_credit_request(std::uint32_t waiting) noexcept {
  if (drops_requests_ || peer_has_credit()) return;  // The credit has then been sent.
  peer_stalled_at_ = announced_;
  receives_.request_credit(waiting);
}

Payload Responder::next_response() noexcept {
  const Read& read = read_number(responded_);
  return {.segment = &read.source, .left = read.source.segment_length, .right = read.right};
}

void Responder::on_response_denied() noexcept {
  refuse(DAT_DTO_ERR_REMOTE_ACCESS);
  failure_.length = read_number(responded_).frame_number;
  reads_admitted_ = responded_;
}

[[gnu::noinline]] Responder::Admission Responder::refuse(Status peers_status) noexcept {
  failure_ = {.kind = FrameKind::failure,
              .status = static_cast<std::uint16_t>(peers_status),
              .length = executed_ + 1};
  return Admission::refuse;
}

void Responder::count_executed(const FrameHeader& header) noexcept {
  ++executed_;
  if (!header.has(FrameHeader::ack_request)) return;
  owes_ack_ = true;
  ++acks_requested_;
}

}  // namespace dapl::soft
