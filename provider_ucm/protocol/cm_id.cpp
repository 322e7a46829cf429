#include "provider_ucm/protocol/cm_id.hpp"

#include "common/util/error.hpp"
#include "provider_ucm/protocol/protocol.hpp"

namespace dapl::ucm {
namespace {

constexpr DAT_EVENT_NUMBER accept_failed = DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR;
constexpr DAT_EVENT_NUMBER connect_failed = DAT_CONNECTION_EVENT_NON_PEER_REJECTED;
constexpr const char* peer_gave_up = "the peer gave up before the connection was established";

/// Such a reject comes from no connection, so it has no id.
bool says_nobody_listens(const Message& reject) {
  return reject.operation == Operation::provider_reject && reject.sender.id == 0 &&
         (!reject.extension || reject.extension->reject_reason == RejectReason::unspecified);
}

}  // namespace

ConnectionKey ConnectionKey::active(const Message::End& peer, std::uint16_t local_port) {
  return {.gid = {},
          .cm_qpn = peer.cm_qpn,
          .peer_id = 0,
          .lid = peer.queue_pair.lid,
          .peer_port = peer.port,
          .local_port = local_port,
          .is_active = 1};
}

ConnectionKey ConnectionKey::passive(const Message::End& peer, std::uint16_t local_port) {
  ConnectionKey key = active(peer, local_port);
  if (key.lid == 0) key.gid = peer.queue_pair.gid;
  key.peer_id = peer.id;
  key.is_active = 0;
  return key;
}

CmId::CmId(Protocol& protocol, const ConnectionKey& key, Message outgoing, QueuePairAddress peer_cm)
    : protocol_(protocol),
      key_(key),
      outgoing_(std::move(outgoing)),
      peer_cm_(std::move(peer_cm)),
      state_(key.is_active != 0 ? State::request_sent : State::request_received),
      handshake_time_(protocol.now()) {}

void CmId::connect(Connectable& queue_pair, Connection::Observer& observer) noexcept {
  queue_pair_ = &queue_pair;
  observer_ = &observer;
  begin_sending(State::request_sent);
}

void CmId::accept(Connectable& queue_pair, PrivateData data, Connection::Observer& observer) noexcept {
  if (state_ != State::request_received) return observer.on_ended(accept_failed, peer_gave_up, {});
  observer_ = &observer;
  try {
    // Before the REP is sent: the peer's first transfer can overtake its RTU.
    outgoing_.sender.queue_pair = queue_pair.answer(outgoing_.receiver.queue_pair);
  } catch (const std::exception& error) {
    refuse(Operation::provider_reject, RejectReason::cannot_connect);
    return end(accept_failed, cause_of(error));
  }
  outgoing_.operation = Operation::reply;
  outgoing_.private_data.assign(data.begin(), data.end());
  begin_sending(State::reply_sent);
}

void CmId::reject(PrivateData data) noexcept {
  if (state_ != State::request_received) return;
  outgoing_.private_data.assign(data.begin(), data.end());
  refuse(Operation::consumer_reject);
  state_ = State::ended;
}

void CmId::release() noexcept {
  observer_ = nullptr;
  if (state_ == State::superseded) return;
  const bool peer_may_be_connected = state_ == State::established || state_ == State::reply_sent;
  if (peer_may_be_connected && !outgoing_.sender.queue_pair.is_datagram) {
    dreq_is_unanswered_ = true;
    protocol_.await_at_close(*this);
    return begin_sending(State::dreq_sent);
  }
  if (state_ != State::established && state_ != State::ended) refuse(Operation::provider_reject);
  enter_time_wait();
}

bool CmId::owns(const Message& message) const {
  // The reference's ids only speed its searches, and we do not rely on them either.
  if (!message.extension || message.receiver.id == 0) return true;
  // A peer that has forgotten our REQ may accept a late copy of it as another connection.
  const bool knows_peer = was_established_ || key_.is_active == 0;
  return message.receiver.id == outgoing_.sender.id &&
         (!knows_peer || message.sender.id == outgoing_.receiver.id);
}

// Our own ids begin at random. The reference's begin at 1 in each process and wrap at 2048, and an adapter
// reuses QPNs, so a new REQ may equal an old one. But the reference sends only one copy with no resend count,
// and none after its RTU; and no datagram is under way for a whole time-out.
bool CmId::is_superseded_by(const Message& request) const {
  if (request.sender.queue_pair.number != outgoing_.receiver.queue_pair.number) return true;
  return !request.extension && (request.resends == 0 || was_established_) &&
         protocol_.now() - handshake_time_ >= protocol_.options().reply_timeout;
}

void CmId::supersede() noexcept {
  cancel_timer();
  ClosingHook::unlink();
  state_ = State::superseded;
  if (Connection::Observer* observer = std::exchange(observer_, nullptr)) {
    observer->on_ended(was_established_ ? DAT_CONNECTION_EVENT_BROKEN : accept_failed,
                       "a new process has the peer's address", {});
  }
}

void CmId::receive(const Message& message) noexcept {
  switch (message.operation) {
    case Operation::request:
      return on_repeated_request();
    case Operation::reply:
      return awaits_reply() ? on_reply(message) : on_repeated_reply(message);
    case Operation::rtu:
      return state_ == State::reply_sent ? establish({}) : protocol_.count(DCNT_IA_CM_ERR_RTU_DUP);
    case Operation::dreq:
      return on_dreq();
    case Operation::drep:
      return on_drep();
    default:
      return on_reject(message);
  }
}

void CmId::on_repeated_request() noexcept {
  protocol_.count(DCNT_IA_CM_ERR_REQ_DUP);
  if (state_ == State::request_received || was_established_) return;
  send(state_ == State::reply_sent || outgoing_.is_reject() ? outgoing_.operation
                                                            : Operation::provider_reject);
}

void CmId::on_reply(const Message& reply) noexcept {
  outgoing_.receiver = reply.sender;
  peer_cm_ = reply.reply_address();
  try {
    require(reply.sender.queue_pair.is_datagram == outgoing_.sender.queue_pair.is_datagram,
            failure(DAT_INVALID_STATE), "only one of the two endpoints is for datagrams");
    queue_pair_->confirm(reply.sender.queue_pair);
  } catch (const std::exception& error) {
    refuse(Operation::provider_reject, RejectReason::cannot_connect);
    return end(connect_failed, cause_of(error));
  }
  send(Operation::rtu);
  establish(reply.data());
}

void CmId::on_repeated_reply(const Message& reply) noexcept {
  if (!was_established_) return protocol_.answer(reply, Operation::provider_reject);
  protocol_.count(DCNT_IA_CM_ERR_REP_DUP);
  protocol_.count(DCNT_IA_CM_ERR_RTU_RETRY);
  send(Operation::rtu);
  // The reference drops a DREQ that comes before the RTU.
  if (dreq_is_unanswered_) send(Operation::dreq);
}

void CmId::on_reject(const Message& reject) noexcept {
  if (state_ == State::request_received || state_ == State::reply_sent) {
    protocol_.count(DCNT_IA_CM_ERR_REJ_RX);
    return end(accept_failed, peer_gave_up);
  }
  if (!awaits_reply()) return;
  if (reject.operation == Operation::consumer_reject)
    return end(DAT_CONNECTION_EVENT_PEER_REJECTED, {}, reject.data());

  protocol_.count(DCNT_IA_CM_ERR_REJ_RX);
  if (!says_nobody_listens(reject)) return end(connect_failed, cm_header::describe_reject(reject.extension));
  if (state_ == State::awaiting_listener) return;
  const auto delay = listener_retry_.next_delay();
  if (!delay) return end(connect_failed, "refused: nothing listens there");
  state_ = State::awaiting_listener;
  protocol_.start_timer(*this, *delay);
}

// The protocol has sent the DREP.
void CmId::on_dreq() noexcept {
  if (awaits_reply()) return end(connect_failed, peer_gave_up);
  // An active side sends a DREQ only once it has been connected, so this stands for a lost RTU too.
  if (state_ == State::reply_sent) establish({});
  if (state_ == State::established) return end(DAT_CONNECTION_EVENT_DISCONNECTED, {});
  if (!std::exchange(dreq_is_unanswered_, false)) return protocol_.count(DCNT_IA_CM_ERR_DREQ_DUP);
  enter_time_wait();
}

void CmId::on_drep() noexcept {
  if (!std::exchange(dreq_is_unanswered_, false)) return protocol_.count(DCNT_IA_CM_ERR_DREP_DUP);
  enter_time_wait();
}

void CmId::on_timeout() noexcept {
  switch (state_) {
    case State::awaiting_listener:
      outgoing_.resends = std::max<std::uint8_t>(outgoing_.resends, 1);
      return begin_sending(State::request_sent);
    case State::request_sent:
      if (resend(DCNT_IA_CM_ERR_REQ_RETRY)) return;
      refuse(Operation::provider_reject);
      return end(
          DAT_CONNECTION_EVENT_UNREACHABLE,
          "no answer; the peer may have ended, since each process has another address (see DAPL_UCM_RETRY)");
    case State::reply_sent:
      if (resend(DCNT_IA_CM_ERR_REP_RETRY)) return;
      // The state stays, since only the RTU may have been lost: the release sends a DREQ.
      return std::exchange(observer_, nullptr)
          ->on_ended(accept_failed, "the peer did not finish the handshake in time (see DAPL_UCM_RETRY)", {});
    case State::dreq_sent:
      resend(DCNT_IA_CM_ERR_DREQ_RETRY);
      return;
    default:
      return protocol_.forget(*this);
  }
}

void CmId::begin_sending(State state) noexcept {
  state_ = state;
  resends_ = 0;
  send_and_wait();
}

void CmId::send_and_wait() noexcept {
  const Options& options = protocol_.options();
  Options::Duration first = state_ == State::request_sent ? options.reply_timeout : options.rtu_timeout;
  send(state_ == State::dreq_sent ? Operation::dreq : outgoing_.operation);
  if (state_ == State::dreq_sent) {
    if (resends_ >= options.dreq_resends) return enter_time_wait();
    if (resends_ >= options.dreq_resends_at_close) ClosingHook::unlink();
    first = options.drep_timeout;
  }
  protocol_.start_timer(*this, Options::timeout(first, resends_));
}

bool CmId::resend(DAT_IA_COUNTERS counter) noexcept {
  if (state_ != State::dreq_sent && resends_ + 1U >= protocol_.options().tries) return false;
  protocol_.count(counter);
  protocol_.forget_path(peer_cm_);
  outgoing_.resends = ++resends_;  // With 0, the reference would take a REQ for a new one.
  send_and_wait();
  return true;
}

void CmId::send(Operation operation) noexcept {
  const Operation kept = std::exchange(outgoing_.operation, operation);
  protocol_.send(peer_cm_, outgoing_);
  outgoing_.operation = kept;
}

void CmId::refuse(Operation operation, RejectReason reason) noexcept {
  outgoing_.operation = operation;
  outgoing_.extension->reject_reason = reason;
  send(operation);
}

void CmId::establish(PrivateData data) noexcept {
  if (observer_ == nullptr) return;
  cancel_timer();
  state_ = State::established;
  was_established_ = true;
  handshake_time_ = protocol_.now();
  observer_->on_established(data);
}

void CmId::end(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept {
  cancel_timer();
  state_ = State::ended;
  if (Connection::Observer* observer = std::exchange(observer_, nullptr))
    observer->on_ended(event, cause, data);
}

void CmId::enter_time_wait() noexcept {
  const Options& options = protocol_.options();
  state_ = State::time_wait;
  Options::Duration wait = options.time_wait;
  const auto outlast_resends = [&](Options::Duration first) {
    wait = std::max(wait, Options::timeout(first, options.tries));
  };
  // A peer that has missed our reject goes on with its REQ, which the consumer must not get again.
  if (key_.is_active == 0 && !was_established_) outlast_resends(options.reply_timeout);
  // One that has missed the RTU of a datagram endpoint, which ends without a DREQ, goes on with its REP.
  if (key_.is_active != 0 && was_established_ && outgoing_.sender.queue_pair.is_datagram)
    outlast_resends(options.rtu_timeout);
  protocol_.start_time_wait(*this, wait);
}

}  // namespace dapl::ucm
