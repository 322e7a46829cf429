#include "dapl/core/endpoint/connection_state.hpp"

namespace dapl {
namespace {

/// For an end that this side's consumer did not ask for.
void count_end(IaContext& ia, DAT_EVENT_NUMBER event) {
  if (event == DAT_CONNECTION_EVENT_DISCONNECTED) return ia.count(DCNT_IA_CM_DREQ_RX);
  if (event == DAT_CONNECTION_EVENT_PEER_REJECTED) return ia.count(DCNT_IA_CM_USER_REJ_RX);
  ia.count(DCNT_IA_CM_ERR);
  if (event == DAT_CONNECTION_EVENT_NON_PEER_REJECTED) ia.count(DCNT_IA_CM_ERR_REFUSED);
  if (event == DAT_CONNECTION_EVENT_TIMED_OUT) ia.count(DCNT_IA_CM_ERR_TIMEOUT);
}

}  // namespace

ConnectionState::ConnectionState(EndpointContext& context, SendQueue& send_queue, RecvQueue& recv_queue)
    : context_(context),
      send_queue_(send_queue),
      recv_queue_(recv_queue),
      advance_(context.ia.thread(), [this] { advance(); }) {
  if (context.is_datagram()) ud_resolver_.emplace(context, private_data_events_);
}

void ConnectionState::require_connectable() const {
  require(bool{context_.connection_evd}, failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN),
          "the endpoint has no EVD for connection events");
  require(bool{context_.zone}, failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_NOTREADY),
          "the endpoint has no protection zone");
}

void ConnectionState::connect(const IaAddress& host, ServiceId service, DAT_TIMEOUT timeout,
                              PrivateData data) {
  context_.require_state({DAT_EP_STATE_UNCONNECTED});
  require_connectable();
  IaContext& ia = context_.ia;
  const IaAddress peer = host.with_port(ia.cm().port_for(service.qualifier));
  try {
    if (ud_resolver_) {
      begin_resolution([&](UdResolver::Resources resources) {
        ud_resolver_->connect(resources, peer, service.qualifier, timeout, data);
      });
    } else {
      begin_connection(DAT_EP_STATE_ACTIVE_CONNECTION_PENDING, peer, service, [&](Connectable& queue_pair) {
        if (timeout != DAT_TIMEOUT_INFINITE) {
          timer_.emplace(ia.thread(), std::chrono::microseconds(timeout),
                         [this, cause = text("timed out after {} ms", timeout / 1000)] {
                           const char* known = connection_->cause_of_delay();
                           on_ended(DAT_CONNECTION_EVENT_TIMED_OUT, known ? known : cause.c_str(), {});
                         });
        }
        return ia.cm().connect(queue_pair, peer, service.qualifier, data, *this);
      });
      ia.count(DCNT_IA_CM_REQ_TX);
    }
  } catch (const Error& error) {
    throw error.preventing(text("connect to {}, qualifier {}", peer.describe(), service.qualifier));
  }
  context_.counters[DCNT_EP_CONNECT].add();
}

void ConnectionState::connect_like(const ConnectionState& model, DAT_TIMEOUT timeout, PrivateData data) {
  model.context_.require_state({DAT_EP_STATE_CONNECTED});
  require(model.active_, bad_argument(2),
          "the endpoint to copy accepted its connection, so it knows no service");
  connect(model.peer_, model.service_, timeout, data);
}

void ConnectionState::accept(IncomingRequest& request, ServiceId service, PrivateData data) {
  if (ud_resolver_) {
    return begin_resolution(
        [&](UdResolver::Resources resources) { ud_resolver_->accept(resources, request, data); });
  }
  begin_connection(DAT_EP_STATE_COMPLETION_PENDING, request.peer(), service,
                   [&](Connectable& queue_pair) { return request.accept(queue_pair, data, *this); });
  context_.ia.count(DCNT_IA_CM_REP_TX);
}

void ConnectionState::begin_resolution(const std::function<void(UdResolver::Resources)>& start) {
  auto& queue_pair = static_cast<DatagramQueuePair&>(*context_.queue_pair());
  queue_pair.activate();
  {
    // From now on a datagram may come, whatever becomes of this resolution.
    const std::lock_guard guard(context_.lock);
    context_.has_had_peer = true;
  }
  start({queue_pair, *context_.zone});
  set_state(DAT_EP_STATE_UNCONNECTED);  // A service point may have held the endpoint.
}

void ConnectionState::begin_connection(
    DAT_EP_STATE state, const IaAddress& peer, ServiceId service,
    const std::function<std::unique_ptr<Connection>(Connectable&)>& start) {
  // The state changes first, since the connection manager may call back before it returns.
  const DAT_EP_STATE previous = context_.state;
  active_ = state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
  service_ = service;
  ended_by_ = not_ended;
  broken_by_ = nullptr;
  {
    const std::lock_guard guard(context_.lock);
    context_.state = state;
    peer_ = peer;
  }
  try {
    connection_ = start(static_cast<ConnectedQueuePair&>(*context_.queue_pair()));
  } catch (...) {
    timer_.reset();
    set_state(previous);
    throw;
  }
  const std::lock_guard guard(context_.lock);
  context_.has_had_peer = true;
  peer_port_ = active_ ? service.name : peer.port();
  local_port_ = active_ ? connection_->local_port() : service.name;
}

void ConnectionState::on_established(PrivateData data) noexcept {
  if (ended_by_ != not_ended) return;
  timer_.reset();
  private_data_.assign(data);
  if (active_) context_.ia.count(DCNT_IA_CM_REP_RX);
  context_.ia.count(active_ ? DCNT_IA_CM_RTU_TX : DCNT_IA_CM_RTU_RX);
  context_.ia.count(active_ ? DCNT_IA_CM_ACTIVE_EST : DCNT_IA_CM_PASSIVE_EST);
  const std::lock_guard guard(context_.lock);
  context_.state = DAT_EP_STATE_CONNECTED;
  context_.connection_evd->post(
      connection_event(DAT_CONNECTION_EVENT_ESTABLISHED, context_.handle, private_data_.bytes()),
      private_data_events_);
  recv_queue_.check_posted_receives();
}

void ConnectionState::set_state(DAT_EP_STATE state) noexcept {
  const std::lock_guard guard(context_.lock);
  context_.state = state;
  // A datagram endpoint may have failed while a service point held it.
  if (context_.is_datagram() && ended_by_ != not_ended) advance_.request();
}

void ConnectionState::reset() noexcept {
  ended_by_ = not_ended;
  broken_by_ = nullptr;
  context_.has_had_peer = false;
  context_.state = DAT_EP_STATE_UNCONNECTED;
}

void ConnectionState::describe(DAT_EP_PARAM& parameters) {
  parameters.local_port_qual = local_port_;
  parameters.remote_ia_address_ptr = peer_.get();
  parameters.remote_port_qual = peer_port_;
}

void ConnectionState::on_ended(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept {
  if (ended_by_ != not_ended) return;
  if (!cause.empty()) log_end(cause);
  if (event == DAT_CONNECTION_EVENT_PEER_REJECTED) private_data_.assign(data);
  schedule_end(event);
}

void ConnectionState::on_failed_transfer(Opcode opcode, Status status) noexcept {
  const bool is_datagram = context_.is_datagram();
  if (status == DAT_DTO_ERR_FLUSHED) {
    // A datagram endpoint has no peer to report that the adapter has stopped its queue pair.
    if (is_datagram && ended_by_ == not_ended) on_broken("the adapter has stopped the endpoint");
  } else if (!is_datagram || opcode != Opcode::receive) {  // Anyone can send a datagram that is too long.
    on_broken(dapl::describe(status));
  }
}

void ConnectionState::on_broken(const char* cause) noexcept {
  const char* none = nullptr;
  broken_by_.compare_exchange_strong(none, cause);
  schedule_end(DAT_CONNECTION_EVENT_BROKEN);
}

void ConnectionState::schedule_end(DAT_EVENT_NUMBER event) noexcept {
  DAT_EVENT_NUMBER expected = not_ended;
  if (ended_by_.compare_exchange_strong(expected, event)) advance_.request();
}

void ConnectionState::disconnect(DAT_CLOSE_FLAGS how) {
  const DAT_EP_STATE state = context_.state;
  if (context_.is_datagram() || ending_ || state == DAT_EP_STATE_DISCONNECTED)
    return;  // The peer may be first.
  require(connection_ != nullptr, context_.wrong_state(), "the endpoint has no connection");
  if (how == DAT_CLOSE_GRACEFUL_FLAG && state == DAT_EP_STATE_DISCONNECT_PENDING) return;
  context_.counters[DCNT_EP_DISCONNECT].add();
  if (how == DAT_CLOSE_ABRUPT_FLAG || state != DAT_EP_STATE_CONNECTED)
    return end_connection(DAT_CONNECTION_EVENT_DISCONNECTED);

  // Nobody need be dequeuing, so this thread follows the requests to their end.
  send_queue_.queue().translator().notify_on_retirement(&advance_);
  send_queue_.queue().evd().reaper().start();
  {
    const std::lock_guard guard(context_.lock);
    context_.state = DAT_EP_STATE_DISCONNECT_PENDING;
    send_queue_.queue().close();
    send_queue_.signal_arrival();
  }
  advance();
}

void ConnectionState::advance() {
  if (context_.is_datagram() && ended_by_ != not_ended && context_.state == DAT_EP_STATE_UNCONNECTED) {
    if (const char* cause = broken_by_)
      log(Log::warnings, "{}: datagram endpoint: {}", context_.ia.name(), cause);
    end_without_connection();
    drain();
    return;
  }
  if (!connection_ || ending_) return;
  if (ended_by_ == DAT_CONNECTION_EVENT_DISCONNECTED) {
    // After one more poll of the sockets. The peer may have finished other handshakes before it left this
    // connection, and programs that count their ESTABLISHED events need those first.
    timer_.emplace(context_.ia.thread(), std::chrono::microseconds(0), [this] { end_connection(ended_by_); });
    return;
  }
  if (ended_by_ != not_ended) return end_connection(ended_by_);
  if (context_.state != DAT_EP_STATE_DISCONNECT_PENDING) return;
  DtoQueue& requests = send_queue_.queue();
  requests.evd().reap();
  if (requests.wqes().idle()) end_connection(DAT_CONNECTION_EVENT_DISCONNECTED);
}

void ConnectionState::end_connection(DAT_EVENT_NUMBER event) noexcept {
  ending_ = {.by_consumer = ended_by_ == not_ended,
             .could_receive = context_.state != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING};
  schedule_end(event);
  if (context_.state == DAT_EP_STATE_DISCONNECT_PENDING) {
    send_queue_.queue().translator().notify_on_retirement(nullptr);
    send_queue_.queue().evd().reaper().stop();
  }
  drain_backoff_ = {};
  drain();
}

void ConnectionState::end_without_connection() noexcept {
  set_state(DAT_EP_STATE_DISCONNECT_PENDING);
  if (context_.queue_pair() != nullptr) qp_drain_.emplace(context_, send_queue_, recv_queue_);
}

bool ConnectionState::shut_down() noexcept {
  if (connection_) {
    if (!ending_) end_connection(DAT_CONNECTION_EVENT_DISCONNECTED);
  } else if (context_.queue_pair() != nullptr) {
    ended_by_ = DAT_CONNECTION_EVENT_DISCONNECTED;
    ud_resolver_.reset();
    end_without_connection();
  }
  return drain();
}

bool ConnectionState::drain() noexcept {
  if (!ending_ && !qp_drain_) return true;
  if (!connection_is_closed() || !queue_pair_is_drained()) {
    timer_.emplace(context_.ia.thread(), drain_backoff_.next(), [this] { drain(); });
    return false;
  }
  timer_.reset();
  finish_end();
  return true;
}

bool ConnectionState::connection_is_closed() noexcept {
  if (!connection_) return true;
  const Connection::Closing progress = connection_->close();
  if (progress == Connection::Closing::under_way) return false;
  if (progress == Connection::Closing::unanswered) on_broken("the peer has not answered the disconnect");
  qp_drain_.emplace(context_, send_queue_, recv_queue_);
  connection_.reset();
  return true;
}

bool ConnectionState::queue_pair_is_drained() noexcept {
  const QpDrain::Progress progress = qp_drain_->poll();
  if (progress == QpDrain::Progress::overdue) {
    constexpr const char* cause = "the adapter has not flushed a stopped queue pair";
    log(Log::errors, "{}: {} in {} s", context_.ia.name(), cause, QpDrain::longest_flush.count());
    on_broken(cause);
  }
  return progress != QpDrain::Progress::under_way;
}

void ConnectionState::finish_end() noexcept {
  qp_drain_.reset();
  const std::optional<Ending> ending = std::exchange(ending_, std::nullopt);
  const DAT_EVENT_NUMBER event = ending ? account_for(*ending) : not_ended;
  {
    const std::lock_guard guard(context_.lock);
    context_.state = DAT_EP_STATE_DISCONNECTED;
    context_.has_had_peer = true;
    send_queue_.queue().flush();
    recv_queue_.queue().flush();
    if (ending) {
      const bool has_data = event == DAT_CONNECTION_EVENT_PEER_REJECTED;
      context_.connection_evd->post(
          connection_event(event, context_.handle, has_data ? private_data_.bytes() : std::span<std::byte>()),
          private_data_events_);
    }
  }
  if (ud_resolver_) ud_resolver_->cancel();
}

// Returns the event for the consumer.
DAT_EVENT_NUMBER ConnectionState::account_for(Ending ending) noexcept {
  DAT_EVENT_NUMBER event = ended_by_;
  // A failed transfer may come to light only now, after the peer has hung up because of the failure.
  if (const char* cause = broken_by_) {
    log_end(cause);
    event = DAT_CONNECTION_EVENT_BROKEN;
  }
  ending.by_consumer ? context_.ia.count(DCNT_IA_CM_DREQ_TX) : count_end(context_.ia, event);
  // The last-WQE event. Programs wait for one, and not every device gives it.
  if (context_.srq && (ending.could_receive || event == DAT_CONNECTION_EVENT_DISCONNECTED))
    context_.ia.report_async(DAT_ASYNC_ERROR_EP_BROKEN, context_.handle, DAT_EP_OTHER_ERROR);
  return event;
}

void ConnectionState::log_end(std::string_view cause) const noexcept {
  log(Log::warnings, "{}: connection {} {} port {}, qualifier {}: {}", context_.ia.name(),
      active_ ? "to" : "from", peer_, peer_.port(), service_.qualifier, cause);
}

}  // namespace dapl
