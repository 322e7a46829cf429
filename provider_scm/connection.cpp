#include "provider_scm/connection.hpp"

#include <algorithm>

#include "common/sys/net/keep_alive.hpp"
#include "dapl/status/waits.hpp"

namespace dapl::scm {
namespace {

constexpr DAT_EVENT_NUMBER accept_failed = DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR;

constexpr const char* peer_left_during_lookup =
    "the peer gave up before the subnet administrator had answered our query for the path";

RejectReason reject_reason_for(const std::exception& error) {
  const auto* lookup = dynamic_cast<const sa::PathError*>(&error);
  if (lookup == nullptr) return RejectReason::cannot_connect;
  if (lookup->reason() == sa::PathFailure::no_path) return RejectReason::no_path;
  return lookup->reason() == sa::PathFailure::no_sa ? RejectReason::no_sa : RejectReason::no_mad_device;
}

std::string describe_reject(const Message& reject, DeviceKind own_device) {
  if (reject.extension && reject.extension->reject_reason == RejectReason::other_device)
    return device_mismatch(own_device, reject.device());
  return cm_header::describe_reject(reject.extension);
}

}  // namespace

void send_reject(Stream& stream, DeviceKind own_device, RejectReason reject_reason) noexcept {
  try {
    stream.send(
        {.operation = Operation::provider_reject, .extension = Extension{own_device, 0, reject_reason}});
  } catch (const std::bad_alloc&) {  // The peer then sees the stream close.
  }
}

std::string device_mismatch(DeviceKind own, DeviceKind peers) {
  const auto name = [](DeviceKind kind) {
    return kind == DeviceKind::soft ? "the software device" : "a verbs device";
  };
  return text("refused: this end has {} and the peer has {}; both need the same kind", name(own),
              name(peers));
}

SocketConnection::~SocketConnection() {
  if (established_ && stream_) stream_->send(dreq_message);
}

const char* SocketConnection::cause_of_delay() const {
  return awaits_path() ? "timed out: the subnet administrator has not answered the query for the path"
                       : nullptr;
}

WaitReason SocketConnection::wait_in_handshake() const {
  return awaits_path() ? status::waits_for::path : WaitReason{};
}

// The lookup times out before the passive side's wait for the RTU does.
void SocketConnection::after_lookup(const QueuePairAddress& peer, CmThread::Action step) {
  if (context_.paths == nullptr) return step();
  lookup_ = std::make_unique<sa::TimedPathLookup>(context_.thread, *context_.paths, peer.lid,
                                                  context_.handshake_timeout * 9 / 10, std::move(step));
}

QueuePairAddress SocketConnection::with_path(QueuePairAddress peer) {
  if (const auto lookup = std::move(lookup_)) peer.path = lookup->result();
  return peer;
}

void SocketConnection::establish(PrivateData data) noexcept {
  timer_.reset();
  // First, so that no completion of the software device can come before the event.
  observer_.on_established(data);
  attempt(DAT_CONNECTION_EVENT_BROKEN, [this] {
    if (stream_->hand_over(queue_pair_)) return stream_.reset();
    established_ = true;
    // Any byte, the end of the stream and a reset all count as a DREQ.
    stream_->when_readable([this](int error) {
      if (error == 0) return observer_.on_ended(DAT_CONNECTION_EVENT_DISCONNECTED, {}, {});
      end(DAT_CONNECTION_EVENT_BROKEN, host_is_silent);
    });
  });
}

void SocketConnection::end(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept {
  timer_.reset();
  lookup_.reset();
  stream_.reset();
  observer_.on_ended(event, cause, data);
}

ActiveConnection::ActiveConnection(const Context& context, Connectable& queue_pair, Observer& observer,
                                   const SocketAddress& peer, const Extension& extension, PrivateData data)
    : SocketConnection(context, queue_pair, observer),
      peer_(peer),
      request_(std::make_unique<Message>(Message{.operation = Operation::request,
                                                 .queue_pair = queue_pair.offer(),
                                                 .extension = extension,
                                                 .private_data = {data.begin(), data.end()}})),
      device_(extension.device) {
  start_connect();
}

const char* ActiveConnection::cause_of_delay() const {
  if (awaits_path() || context_.paths == nullptr || request_) return SocketConnection::cause_of_delay();
  return "timed out: the peer has not answered; it may be waiting for the subnet administrator";
}

WaitReason ActiveConnection::wait_in_handshake() const {
  return request_ ? status::waits_for::contact : SocketConnection::wait_in_handshake();
}

void ActiveConnection::connect_again_after(std::chrono::milliseconds delay) {
  stream_.reset();
  timer_.emplace(context_.thread, delay,
                 [this] { attempt(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, [this] { start_connect(); }); });
}

void ActiveConnection::start_connect() {
  bool is_busy = false;
  stream_ = Stream::connect_locally(context_, peer_, is_busy);
  if (stream_) return send_request();
  if (const auto delay = is_busy ? retry_.next_delay() : std::nullopt) return connect_again_after(*delay);

  stream_ = Stream::connect_to(context_, peer_);
  stream_->when_connected([this](int error) {
    attempt(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, [&] { on_tcp_connected(error); });
  });
}

void ActiveConnection::on_tcp_connected(int error) {
  if (error == ECONNREFUSED) {
    const auto delay = retry_.next_delay();
    if (!delay) return end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, "refused: nothing listens there");
    return connect_again_after(*delay);
  }
  if (error != 0) {
    return end(
        error == ECONNRESET ? DAT_CONNECTION_EVENT_NON_PEER_REJECTED : DAT_CONNECTION_EVENT_UNREACHABLE,
        system_reason(error));
  }

  // The listener may have come between the two attempts. It has its Unix socket first.
  bool is_busy = false;
  if (auto local = Stream::connect_locally(context_, peer_, is_busy)) stream_ = std::move(local);
  send_request();
}

void ActiveConnection::send_request() {
  request_->sender = stream_->local_address();
  stream_->send(*request_);
  request_.reset();
  stream_->read_message([this](const std::optional<Message>& answer, std::string_view problem) {
    if (stream_->has_lost_contact()) return end(DAT_CONNECTION_EVENT_UNREACHABLE, problem);
    if (!answer) return end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, problem);
    attempt(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, [&] { on_response(*answer); });
  });
}

void ActiveConnection::on_response(const Message& answer) {
  if (answer.operation == Operation::consumer_reject)
    return end(DAT_CONNECTION_EVENT_PEER_REJECTED, {}, answer.private_data);
  if (answer.operation != Operation::reply) {
    return end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, describe_reject(answer, device_));
  }
  if (answer.device() != device_) {
    return end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, device_mismatch(device_, answer.device()));
  }
  after_lookup(answer.queue_pair,
               [this, answer] { attempt(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, [&] { confirm(answer); }); });
  // Stream::hand_over cancels this wait.
  if (awaits_path())
    stream_->when_readable(
        [this](int) { end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED, peer_left_during_lookup); });
}

void ActiveConnection::confirm(const Message& reply) {
  try {
    queue_pair_.confirm(with_path(reply.queue_pair));
  } catch (const sa::PathError& error) {
    return end(DAT_CONNECTION_EVENT_UNREACHABLE, error.what());
  }
  stream_->send(rtu_message);
  establish(reply.private_data);
}

void PassiveConnection::accept(std::unique_ptr<Stream> stream, const Message& request,
                               PrivateData data) noexcept {
  stream_ = std::move(stream);
  attempt(accept_failed, [&] {
    // Before the reply, so that a peer that leaves meanwhile is noticed.
    stream_->read_rtu([this](const std::optional<ShortMessage>& rtu) {
      if (awaits_path()) return end(accept_failed, peer_left_during_lookup);
      // The RTU's version field is only an echo.
      if (rtu && std::ranges::equal(std::span(*rtu).last<2>(), std::span(rtu_message).last<2>()))
        return establish({});
      end(accept_failed, "the peer gave up before the connection was established");
    });
    Message reply{.operation = Operation::reply,
                  .sender = stream_->local_address(),
                  .extension = request.extension,
                  .private_data = {data.begin(), data.end()}};
    after_lookup(request.queue_pair, [this, request, reply = std::move(reply)] {
      attempt(accept_failed, [&] { send_reply(request, reply); });
    });
  });
}

void PassiveConnection::send_reply(const Message& request, Message reply) {
  try {
    // Before the reply is sent: the peer's first transfer can overtake its RTU.
    reply.queue_pair = queue_pair_.answer(with_path(request.queue_pair));
  } catch (const std::exception& error) {
    send_reject(*stream_, request.device(), reject_reason_for(error));
    throw;
  }
  stream_->send(reply);
  timer_.emplace(context_.thread, context_.handshake_timeout, [this] {
    end(accept_failed, "the peer did not finish the handshake in time (see DAPL_SCM_HANDSHAKE_TIMEOUT_MS)");
  });
}

}  // namespace dapl::scm
