// The end of an endpoint's queue pair: its connection is closed, it is stopped, drains while the CM thread
// serves the others, and is destroyed. Only then is the rest of its work flushed, and the end of the
// connection reported.

#include "common/util/error.hpp"
#include "dapl/core/endpoint/endpoint.hpp"
#include "dapl/core/memory/rmr.hpp"

namespace dapl {
namespace {

/// An adapter flushes within microseconds, and needs no peer for it. After this long it has failed.
constexpr std::chrono::seconds longest_flush{5};

/// For an end that this side's consumer did not ask for.
void count_end(Ia& ia, DAT_EVENT_NUMBER event) {
  if (event == DAT_CONNECTION_EVENT_DISCONNECTED) return ia.count(DCNT_IA_CM_DREQ_RX);
  if (event == DAT_CONNECTION_EVENT_PEER_REJECTED) return ia.count(DCNT_IA_CM_USER_REJ_RX);
  ia.count(DCNT_IA_CM_ERR);
  if (event == DAT_CONNECTION_EVENT_NON_PEER_REJECTED) ia.count(DCNT_IA_CM_ERR_REFUSED);
  if (event == DAT_CONNECTION_EVENT_TIMED_OUT) ia.count(DCNT_IA_CM_ERR_TIMEOUT);
}

}  // namespace

void Endpoint::end_connection(DAT_EVENT_NUMBER event) noexcept {
  ending_ = {.chosen = ended_by_ == not_ended,
             .could_receive = state_ != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING};
  end_soon(event);  // The first cause wins.
  if (state_ == DAT_EP_STATE_DISCONNECT_PENDING) {
    streams_->requests.work.notify_on_retirement(nullptr);
    streams_->requests.evd->end_collecting();
  }
  drain_backoff_ = {};
  drain();
}

void Endpoint::end_datagrams() noexcept {
  if (const char* cause = broken_by_)
    log(Log::warnings, "{}: datagram endpoint: {}", ia().entry().info.ia_name, cause);
  set_state(DAT_EP_STATE_DISCONNECT_PENDING);
  begin_drain();
  drain();
}

bool Endpoint::shut_down() noexcept {
  if (has_connection()) {
    if (!ending_) end_connection(DAT_CONNECTION_EVENT_DISCONNECTED);
  } else if (attached_.queue_pair) {
    ended_by_ = DAT_CONNECTION_EVENT_DISCONNECTED;
    exchanges_.reset();
    set_state(DAT_EP_STATE_DISCONNECT_PENDING);
    begin_drain();
  }
  return drain();
}

void Endpoint::begin_drain() noexcept {
  if (!attached_.queue_pair) return;
  auto& [receives, requests] = *streams_;
  const std::lock_guard guard(lock_);
  const std::size_t outstanding = requests.work.outstanding() + receives.work.outstanding() + 1;
  for (Stream* stream : {&requests, &receives}) {
    if (!stream->work.idle()) stream->evd->make_room(outstanding);
  }
  attached_.queue_pair->stop();
  // A datagram is not sent either, now that the queue pair has stopped.
  if (requests.work.ends_silently()) post_marker(is_datagram() ? Opcode::send_datagram : Opcode::write);
  draining_ = {.attached = std::move(attached_),
               .markers_route = std::move(last_route_),
               .to_flush = requests.work.up_to_signalled(requests.work.posted() - requests.refused),
               .overdue = Clock::now() + longest_flush};
}

bool Endpoint::drain() noexcept {
  if (!ending_ && !draining_) return true;
  if (!connection_is_closed() || !device_is_done()) {
    timer_.emplace(ia().thread(), drain_backoff_.next(), [this] { drain(); });
    return false;
  }
  timer_.reset();
  finish_drain();
  return true;
}

bool Endpoint::connection_is_closed() noexcept {
  if (!has_connection()) return true;
  const Connection::Closing progress = connection_->close();
  if (progress == Connection::Closing::under_way) return false;
  if (progress == Connection::Closing::unanswered) on_broken("the peer has not answered the disconnect");
  begin_drain();
  connection_.reset();
  return true;
}

bool Endpoint::device_is_done() noexcept {
  using Drain = QueuePair::Drain;
  const auto now = Clock::now();  // First, so that a pause of this process does not make the device late.
  std::unique_lock guard(lock_);
  const Drain progress = draining_->attached.queue_pair->drain();
  guard.unlock();
  if (progress == Drain::peer_copies) {
    draining_->overdue = now + longest_flush;
    return false;
  }

  // Only the device's own flush tells which suppressed requests had succeeded.
  const Stream& requests = streams_->requests;
  const auto is_flushed = [&] {
    return requests.work.has_retired(draining_->to_flush) || requests.evd->has_overflowed();
  };
  if (!is_flushed()) requests.evd->collect();
  if (progress == Drain::done && is_flushed()) return true;
  if (progress == Drain::device_lost || ia().hca()->has_failed()) return true;
  if (now < draining_->overdue) return false;
  constexpr const char* cause = "the adapter has not flushed a stopped queue pair";
  log(Log::errors, "{}: {} in {} s", ia().entry().info.ia_name, cause, longest_flush.count());
  on_broken(cause);
  return true;
}

void Endpoint::finish_drain() noexcept {
  auto& [receives, requests] = *streams_;
  Rmr::on_connection_ended(*this);
  receives.evd->collect();  // Some drivers drop what is left when the queue pair goes.
  draining_->attached.queue_pair.reset();
  requests.evd->collect();
  receives.evd->collect();
  draining_.reset();

  const std::optional<Ending> ending = std::exchange(ending_, std::nullopt);
  const DAT_EVENT_NUMBER event = ending ? account_for(*ending) : not_ended;
  {
    const std::lock_guard guard(lock_);
    state_ = DAT_EP_STATE_DISCONNECTED;
    early_receives_.reset();
    flush_streams();  // Every completion of the device has retired, so what is left never ended.
    if (ending) {
      const bool has_data = event == DAT_CONNECTION_EVENT_PEER_REJECTED;
      connection_evd_->post(
          connection_event(event, handle(), has_data ? private_data_.bytes() : std::span<std::byte>()),
          private_data_events_);
    }
  }
  if (exchanges_) exchanges_->cancel();
}

// Returns the event for the consumer.
DAT_EVENT_NUMBER Endpoint::account_for(Ending ending) noexcept {
  DAT_EVENT_NUMBER event = ended_by_;
  // A failed transfer may come to light only now, after the peer has hung up because of it.
  if (const char* cause = broken_by_) {
    log_end(cause);
    event = DAT_CONNECTION_EVENT_BROKEN;
  }
  ending.chosen ? ia().count(DCNT_IA_CM_DREQ_TX) : count_end(ia(), event);
  // It says that the endpoint has taken its last receive. Programs wait for it, and not every device gives
  // it.
  if (srq_ && (ending.could_receive || event == DAT_CONNECTION_EVENT_DISCONNECTED))
    ia().report(DAT_ASYNC_ERROR_EP_BROKEN, handle(), DAT_EP_OTHER_ERROR);
  return event;
}

}  // namespace dapl
