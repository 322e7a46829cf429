// A send that takes one slot of a ring goes from the buffer to the ring, and from there to the receive, in
// one step each. The frame is the same as ever; whatever is unusual about it sends it the long way, errors
// included.

#include "dapl/soft/protocol/rc_protocol.hpp"

namespace dapl::soft {

[[gnu::flatten]] bool RcProtocol::send_at_once(const WorkRequest& work) noexcept {
  if (ring_ == nullptr || phase_ != Phase::running || !writer_.idle()) return false;
  if (work.opcode != Opcode::send || work.solicited || work.segments.size() != 1) return false;
  const Sge& source = work.segments.front();
  if (!requester_.may_send_at_once() || !keys_.admits(source, KeyCache::local_read)) return false;
  if (!ring_->has_room_for_frame(work.length)) return false;

  ShortHeader header{.kind = FrameKind::send, .length = work.length};
  responder_.put_counters(header);
  ring_->put_frame(header, {bytes_at(source.virtual_address), work.length});
  requester_.on_sent_at_once(work);
  pacer_.on_sent();
  return true;
}

bool RcProtocol::receive_at_once() noexcept {
  if (ring_ == nullptr || header_read_ != 0) return false;
  ShortHeader header;
  const auto payload = ring_->peek_frame(header);
  if (!payload || header.kind != FrameKind::send || header.flags != 0) return false;
  if (!requester_.on_counters(header.receives, header.executed) || !responder_.receive_at_once(*payload))
    return false;
  ring_->skip_frame();
  return true;
}

[[gnu::flatten]] RcProtocol::Glance RcProtocol::glance() noexcept {
  if (ring_ == nullptr || phase_ != Phase::running || !reader_.idle() || has_output(Output::flush))
    return Glance::needs_turn;
  if (responder_.peer_runs_low()) {
    if (!ring_->has_room_for_frame(0)) return Glance::needs_turn;
    ShortHeader counters;
    responder_.put_counters(counters);
    ring_->put_frame(counters, {});
  }
  if (pacer_.holds_back([this] { return ring_->fetch_slots(Pacer::batch); })) return Glance::nothing;
  if (!ring_->has_input()) return ring_->is_quiet() ? Glance::nothing : Glance::needs_turn;
  if (pacer_.converses()) ring_->claim_next_slot();  // It arrives while the program makes its answer.
  if (!receive_at_once()) return Glance::needs_turn;
  pacer_.on_received();
  return Glance::message;
}

}  // namespace dapl::soft
