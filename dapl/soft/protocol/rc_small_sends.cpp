// A send that takes one slot of a ring goes from the buffer to the ring, and from there to the receive, in
// one step each. The frame is an ordinary one. Anything unusual, errors included, takes the general path.

#include "dapl/soft/protocol/rc_protocol.hpp"

namespace dapl::soft {

[[gnu::flatten]] bool RcProtocol::send_at_once(const WorkRequest& wr) noexcept {
  if (shm_ == nullptr || phase_ != Phase::running || !writer_.idle()) return false;
  if (wr.opcode != Opcode::send || wr.solicited || wr.segments.size() != 1) return false;
  const Sge& source = wr.segments.front();
  if (!requester_.may_send_at_once() || !keys_.admits(source, KeyCache::local_read)) return false;
  if (!shm_->has_room_for_frame(wr.length)) return false;

  ShortHeader header{.kind = FrameKind::send, .length = wr.length};
  responder_.put_counters(header);
  shm_->put_frame(header, {bytes_at(source.virtual_address), wr.length});
  requester_.on_sent_at_once(wr);
  batcher_.on_sent();
  return true;
}

bool RcProtocol::receive_at_once() noexcept {
  if (shm_ == nullptr || header_read_ != 0) return false;
  ShortHeader header;
  const auto payload = shm_->peek_frame(header);
  if (!payload || header.kind != FrameKind::send || header.flags != 0) return false;
  if (!requester_.on_counters(header.receives, header.executed) || !responder_.receive_at_once(*payload))
    return false;
  shm_->skip_frame();
  return true;
}

[[gnu::flatten]] RcProtocol::PollResult RcProtocol::poll_one() noexcept {
  if (shm_ == nullptr || phase_ != Phase::running || !reader_.idle() || has_output(Output::flush))
    return PollResult::needs_progress;
  if (responder_.peer_is_low_on_credit()) {
    if (!shm_->has_room_for_frame(0)) return PollResult::needs_progress;
    ShortHeader counters;
    responder_.put_counters(counters);
    shm_->put_frame(counters, {});
  }
  if (batcher_.should_wait([this] { return shm_->prefetch_batch(RecvBatcher::batch); }))
    return PollResult::nothing;
  if (!shm_->has_input()) return shm_->is_quiet() ? PollResult::nothing : PollResult::needs_progress;
  if (batcher_.is_ping_pong())
    shm_->prefetch_next_slot();  // The cache line arrives while the program makes its reply.
  if (!receive_at_once()) return PollResult::needs_progress;
  batcher_.on_received();
  return PollResult::message;
}

}  // namespace dapl::soft
