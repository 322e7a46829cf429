// An endpoint's connection, from connect or accept until its end is decided.

#include "common/util/error.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl {

void Endpoint::require_connectable() const {
  require(bool{connection_evd_}, failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN),
          "the endpoint has no EVD for connection events");
  require(bool{zone_}, failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_NOTREADY),
          "the endpoint has no protection zone");
}

UdResolver& Endpoint::exchanges() {
  require(exchanges_.has_value(), failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP),
          "the endpoint is not for datagrams");
  return *exchanges_;
}

void Endpoint::connect(const SocketAddress& host, ServiceId service, DAT_TIMEOUT timeout, PrivateData data) {
  require_state({DAT_EP_STATE_UNCONNECTED});
  require_connectable();
  const SocketAddress peer = host.with_port(ia().cm().port_for(service.qualifier));
  try {
    if (is_datagram()) {
      begin_exchange([&](UdResolver::Parts parts) {
        exchanges_->connect(parts, peer, service.qualifier, timeout, data);
      });
    } else {
      begin_connection(DAT_EP_STATE_ACTIVE_CONNECTION_PENDING, peer, service, [&](Connectable& queue_pair) {
        if (timeout != DAT_TIMEOUT_INFINITE) {
          timer_.emplace(ia().thread(), std::chrono::microseconds(timeout),
                         [this, cause = text("timed out after {} ms", timeout / 1000)] {
                           const char* known = connection_->cause_of_delay();
                           on_ended(DAT_CONNECTION_EVENT_TIMED_OUT, known ? known : cause.c_str(), {});
                         });
        }
        return ia().cm().connect(queue_pair, peer, service.qualifier, data, *this);
      });
      ia().count(DCNT_IA_CM_REQ_TX);
    }
  } catch (const Error& error) {
    throw error.preventing(text("connect to {}, qualifier {}", peer.describe(), service.qualifier));
  }
  counters_[DCNT_EP_CONNECT].add();
}

void Endpoint::connect_like(const Endpoint& model, DAT_TIMEOUT timeout, PrivateData data) {
  model.require_state({DAT_EP_STATE_CONNECTED});
  require(model.active_, bad_argument(2),
          "the endpoint to copy accepted its connection, so it knows no service");
  connect(model.peer_, model.service_, timeout, data);
}

void Endpoint::accept(IncomingRequest& request, ServiceId service, PrivateData data) {
  if (is_datagram())
    return begin_exchange([&](UdResolver::Parts parts) { exchanges_->accept(parts, request, data); });
  begin_connection(DAT_EP_STATE_COMPLETION_PENDING, request.peer(), service,
                   [&](Connectable& queue_pair) { return request.accept(queue_pair, data, *this); });
  ia().count(DCNT_IA_CM_REP_TX);
}

void Endpoint::begin_exchange(const std::function<void(UdResolver::Parts)>& start) {
  auto& queue_pair = static_cast<DatagramQueuePair&>(*attached_.queue_pair);
  queue_pair.announce();
  {
    // From now on a datagram may come, whatever becomes of this exchange.
    const std::lock_guard guard(lock_);
    early_receives_.reset();
  }
  start({queue_pair, *zone_});
  set_state(DAT_EP_STATE_UNCONNECTED);  // A service point may have held it.
}

void Endpoint::begin_connection(DAT_EP_STATE state, const SocketAddress& peer, ServiceId service,
                                const std::function<std::unique_ptr<Connection>(Connectable&)>& start) {
  // All this comes first, since the manager may report before it returns.
  const DAT_EP_STATE previous = state_;
  active_ = state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
  service_ = service;
  ended_by_ = not_ended;
  broken_by_ = nullptr;
  {
    const std::lock_guard guard(lock_);
    state_ = state;
    peer_ = peer;
  }
  try {
    connection_ = start(static_cast<ConnectedQueuePair&>(*attached_.queue_pair));
  } catch (...) {
    timer_.reset();
    set_state(previous);
    throw;
  }
  const std::lock_guard guard(lock_);
  early_receives_.reset();
  peer_port_ = active_ ? service.name : peer.port();
  local_port_ = active_ ? connection_->local_port() : service.name;
}

void Endpoint::on_established(PrivateData data) noexcept {
  if (ended_by_ != not_ended) return;
  timer_.reset();
  private_data_.keep(data);
  if (active_) ia().count(DCNT_IA_CM_REP_RX);
  ia().count(active_ ? DCNT_IA_CM_RTU_TX : DCNT_IA_CM_RTU_RX);
  ia().count(active_ ? DCNT_IA_CM_ACTIVE_EST : DCNT_IA_CM_PASSIVE_EST);
  const std::lock_guard guard(lock_);
  state_ = DAT_EP_STATE_CONNECTED;
  connection_evd_->post(connection_event(DAT_CONNECTION_EVENT_ESTABLISHED, handle(), private_data_.bytes()),
                        private_data_events_);
  check_own_receives();
}

void Endpoint::on_ended(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept {
  if (ended_by_ != not_ended) return;
  if (!cause.empty()) log_end(cause);
  if (event == DAT_CONNECTION_EVENT_PEER_REJECTED) private_data_.keep(data);
  end_soon(event);
}

void Endpoint::on_failed_transfer(Opcode opcode, Status status) noexcept {
  if (status == DAT_DTO_ERR_FLUSHED) {
    // A datagram endpoint has no peer to tell it that the adapter has stopped its queue pair.
    if (is_datagram() && ended_by_ == not_ended) on_broken("the adapter has stopped the endpoint");
  } else if (!is_datagram() || opcode != Opcode::receive) {  // Anyone can send a datagram that is too long.
    on_broken(describe(status));
  }
}

void Endpoint::on_broken(const char* cause) noexcept {
  const char* none = nullptr;
  broken_by_.compare_exchange_strong(none, cause);
  end_soon(DAT_CONNECTION_EVENT_BROKEN);
}

void Endpoint::end_soon(DAT_EVENT_NUMBER event) noexcept {
  DAT_EVENT_NUMBER expected = not_ended;
  if (ended_by_.compare_exchange_strong(expected, event)) advance_.request();
}

void Endpoint::disconnect(DAT_CLOSE_FLAGS how) {
  if (is_datagram() || ending_ || state_ == DAT_EP_STATE_DISCONNECTED) return;  // Or the peer was first.
  require(has_connection(), wrong_state(state_), "the endpoint has no connection");
  if (how == DAT_CLOSE_GRACEFUL_FLAG && state_ == DAT_EP_STATE_DISCONNECT_PENDING) return;
  counters_[DCNT_EP_DISCONNECT].add();
  if (how == DAT_CLOSE_ABRUPT_FLAG || state_ != DAT_EP_STATE_CONNECTED) {
    return end_connection(DAT_CONNECTION_EVENT_DISCONNECTED);
  }

  // Nobody need be dequeuing, so this thread follows the requests to their end.
  streams_->requests.work.notify_on_retirement(&advance_);
  streams_->requests.evd->begin_collecting();
  {
    const std::lock_guard guard(lock_);
    state_ = DAT_EP_STATE_DISCONNECT_PENDING;
    const WorkQueue& requests = streams_->requests.work;
    if (ia().device().info().completes_before_arrival && requests.posted() != earlier_requests_) {
      post_marker(Opcode::read);
    } else if (requests.ends_silently()) {
      post_marker(Opcode::write);
    }
  }
  advance();
}

void Endpoint::advance() {
  report_soft_watermark();
  if (is_datagram() && ended_by_ != not_ended && state_ == DAT_EP_STATE_UNCONNECTED) return end_datagrams();
  if (!has_connection() || ending_) return;
  if (ended_by_ == DAT_CONNECTION_EVENT_DISCONNECTED) {
    // After one more look at the sockets. The peer may have finished other handshakes before it left this
    // connection, and programs that count their ESTABLISHED events need those first.
    timer_.emplace(ia().thread(), std::chrono::microseconds(0), [this] { end_connection(ended_by_); });
    return;
  }
  if (ended_by_ != not_ended) return end_connection(ended_by_);
  if (state_ != DAT_EP_STATE_DISCONNECT_PENDING) return;
  streams_->requests.evd->collect();
  if (streams_->requests.work.idle()) end_connection(DAT_CONNECTION_EVENT_DISCONNECTED);
}

void Endpoint::log_end(std::string_view cause) const noexcept {
  log(Log::warnings, "{}: connection {}{} port {}, qualifier {}: {}", ia().entry().info.ia_name,
      active_ ? "to " : "from ", peer_, peer_.port(), service_.qualifier, cause);
}

}  // namespace dapl
