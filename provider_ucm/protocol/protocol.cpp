#include "provider_ucm/protocol/protocol.hpp"

#include "common/util/error.hpp"
#include "common/util/settings.hpp"

namespace dapl::ucm {
namespace {

// Three series of time-outs, the pauses for a listener, and three lengths of time-wait.
static_assert(TimerQueue::max_delays >= 3 * setting::most_ucm_tries + 6 + 3);

/// The core's hold on a CmId.
class CmIdUse : NonCopyable {
 public:
  CmIdUse() = default;
  ~CmIdUse() {
    if (id) id->release();
  }

  std::shared_ptr<CmId> id;
};

class UcmConnection final : public Connection {
 public:
  [[nodiscard]] std::uint16_t local_port() const override { return use.id->local_port(); }

  CmIdUse use;
};

class UcmRequest final : public IncomingRequest {
 public:
  UcmRequest(const Message& request, const UcmAddress& peer)
      : peer_(IaAddress(peer).with_port(request.sender.port)),
        private_data_(request.private_data),
        is_datagram_(request.sender.queue_pair.is_datagram) {}

  [[nodiscard]] IaAddress peer() const override { return peer_; }
  [[nodiscard]] PrivateData private_data() const override {
    return {private_data_.data(), private_data_.size()};
  }
  [[nodiscard]] bool is_datagram() const override { return is_datagram_; }

  std::unique_ptr<Connection> accept(Connectable& queue_pair, PrivateData data,
                                     Connection::Observer& observer) override {
    auto connection = std::make_unique<UcmConnection>();
    connection->use.id = std::move(use.id);
    connection->use.id->accept(queue_pair, data, observer);
    return connection;
  }

  void reject(PrivateData data) override { use.id->reject(data); }

  CmIdUse use;

 private:
  IaAddress peer_;
  decltype(Message::private_data) private_data_;
  bool is_datagram_;
};

}  // namespace

class Protocol::PortListener final : public Listener {
 public:
  PortListener(Protocol& protocol, DAT_CONN_QUAL own_qualifier, Observer& own_observer)
      : qualifier(own_qualifier), observer(own_observer), protocol_(protocol) {
    const std::uint16_t port = port_of(qualifier);
    if (port != 0 && protocol.listeners_.emplace(port, this).second) return;
    const IaAddress own(protocol.transport_.ia_address_of(protocol.transport_.address()));
    throw cannot_listen(own.with_port(port), qualifier, port == 0 ? 0 : EADDRINUSE);
  }
  ~PortListener() override { protocol_.listeners_.erase(port_of(qualifier)); }

  const DAT_CONN_QUAL qualifier;
  Observer& observer;

 private:
  Protocol& protocol_;
};

Protocol::Protocol(const Options& options, Transport& transport, Alarm& alarm,
                   ConnectionManager::Observer& observer, std::uint32_t first_id)
    : options_(options),
      transport_(transport),
      alarm_(alarm),
      observer_(observer),
      last_id_(first_id),
      last_port_(static_cast<std::uint16_t>(first_id)),
      timers_(options.tick) {
  connections_.reserve(std::min(options.initial_connections, options.max_connections));
}

std::unique_ptr<Listener> Protocol::listen(DAT_CONN_QUAL qualifier, Listener::Observer& observer) {
  return std::make_unique<PortListener>(*this, qualifier, observer);
}

std::unique_ptr<Connection> Protocol::connect(Connectable& queue_pair, const UcmAddress& peer,
                                              DAT_CONN_QUAL qualifier, PrivateData data,
                                              Connection::Observer& observer) {
  constexpr DAT_RETURN malformed = failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED);
  require(port_of(qualifier) != 0, malformed, "nobody can listen on that port");
  if (!is_ordinary_qpn(peer.qpn) || peer.lid > last_unicast_lid)
    throw Error(malformed, "that is no ucm address; the peer gets its own from dat_ia_query");
  QueuePairAddress peer_cm = transport_.resolve(peer);

  const Message::End receiver{
      .port = port_of(qualifier),
      .cm_qpn = peer.qpn,
      .queue_pair = {.lid = peer_cm.lid, .gid = peer.gid, .is_datagram = true, .details = std::nullopt}};
  Message request{
      .operation = Operation::request,
      .sender = {free_port_to(receiver), transport_.address().number, next_id(), queue_pair.offer()},
      .receiver = receiver,
      .extension = Extension{DeviceKind::verbs, qualifier},
      .private_data = {data.begin(), data.end()}};
  const ConnectionKey key = ConnectionKey::active(receiver, request.sender.port);
  auto connection = std::make_unique<UcmConnection>();
  connection->use.id = add(key, std::move(request), std::move(peer_cm));
  connection->use.id->connect(queue_pair, observer);
  return connection;
}

// The reference tells connections apart by their ports alone, so a listener's is not taken.
std::uint16_t Protocol::free_port_to(const Message::End& peer) {
  for (unsigned tries = 0; tries <= UINT16_MAX; ++tries) {
    if (++last_port_ == 0 || listeners_.contains(last_port_)) continue;
    const auto holder = connections_.find(ConnectionKey::active(peer, last_port_));
    if (holder == connections_.end()) return last_port_;
    if (!holder->second->is_in_time_wait()) continue;
    connections_.erase(holder);
    return last_port_;
  }
  throw Error(failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE),
              "each port has a listener, or a connection to that service", FailureCause::shortage);
}

std::uint32_t Protocol::next_id() noexcept {
  last_id_ = last_id_ % INT32_MAX + 1;
  return last_id_;
}

std::shared_ptr<CmId> Protocol::add(const ConnectionKey& key, Message outgoing, QueuePairAddress peer_cm) {
  if (connections_.size() >= options_.max_connections) {
    if (in_time_wait_.empty()) {
      throw Error(failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE),
                  text("the HCA has {} connections, which is the limit (see {})", connections_.size(),
                       setting::ucm_max_bits.name()),
                  FailureCause::shortage);
    }
    forget(in_time_wait_.front());
  }
  auto id = std::make_shared<CmId>(*this, key, std::move(outgoing), std::move(peer_cm));
  connections_.emplace(key, id);
  return id;
}

void Protocol::on_datagram(std::span<const std::byte> datagram) noexcept {
  const auto decoded = decode(datagram);
  const auto* message = std::get_if<Message>(&decoded);
  if (message == nullptr) return drop(*std::get_if<const char*>(&decoded));
  if (message->receiver.cm_qpn != transport_.address().number) return drop("it is for another queue pair");
  if (message->operation == Operation::request) return on_request(*message);

  if (message->operation == Operation::dreq) answer(*message, Operation::drep);
  if (CmId* id = find(*message)) return id->receive(*message);
  if (message->operation == Operation::reply) answer(*message, Operation::provider_reject);
}

void Protocol::drop(const char* cause) noexcept {
  count(DCNT_IA_CM_ERR_UNEXPECTED);
  log(Log::connections, "QPN {}: dropped a datagram: {}", transport_.address().number, cause);
}

CmId* Protocol::find(const Message& message) const {
  const auto owner_at = [&](const ConnectionKey& key) {
    const auto found = connections_.find(key);
    return found != connections_.end() && found->second->owns(message) ? found->second.get() : nullptr;
  };
  CmId* id = nullptr;
  if (message.operation != Operation::reply)
    id = owner_at(ConnectionKey::passive(message.sender, message.receiver.port));
  if (id == nullptr && message.operation != Operation::rtu)
    id = owner_at(ConnectionKey::active(message.sender, message.receiver.port));
  return id;
}

void Protocol::on_request(const Message& request) noexcept {
  const auto known = connections_.find(ConnectionKey::passive(request.sender, request.receiver.port));
  if (known != connections_.end()) {
    if (!known->second->is_superseded_by(request)) return known->second->receive(request);
    connections_.extract(known).mapped()->supersede();
  }

  const auto found = listeners_.find(request.receiver.port);
  if (found == listeners_.end()) return answer(request, Operation::provider_reject);
  const PortListener& listener = *found->second;
  const char* entry_name = listener.observer.entry_name();
  const IaAddress peer(transport_.ia_address_of(request.reply_address()));
  if (request.extension && request.extension->qualifier != listener.qualifier) {
    log(Log::warnings, "{}: connection from {}, qualifier {}: refused: it is for {}, which has the same port",
        entry_name, peer, listener.qualifier, request.extension->qualifier);
    return answer(request, Operation::provider_reject, RejectReason::other_qualifier);
  }
  try {
    deliver(request, listener.observer);
  } catch (const std::exception& error) {
    log(Log::errors, "{}: refused {}: {}", entry_name, peer, cause_of(error));
    answer(request, Operation::provider_reject, RejectReason::cannot_connect);
  }
}

void Protocol::deliver(const Message& request, Listener::Observer& observer) {
  auto incoming = std::make_unique<UcmRequest>(request, transport_.ia_address_of(request.reply_address()));
  Message outgoing = answer_to(request, Operation::reply);
  outgoing.sender.id = next_id();
  incoming->use.id = add(ConnectionKey::passive(request.sender, request.receiver.port), std::move(outgoing),
                         request.reply_address());
  observer.on_request(std::move(incoming));
}

Message Protocol::answer_to(const Message& message, Operation operation) const {
  Message answer{.operation = operation,
                 .sender = message.receiver,
                 .receiver = message.sender,
                 .extension = Extension{DeviceKind::verbs, 0}};
  answer.sender.queue_pair = transport_.address();
  answer.sender.queue_pair.number = 0;
  // By this type, the reference chooses between a connection's events and a datagram endpoint's.
  answer.sender.queue_pair.is_datagram = message.sender.queue_pair.is_datagram;
  return answer;
}

void Protocol::answer(const Message& message, Operation operation, RejectReason reason) noexcept {
  Message outgoing = answer_to(message, operation);
  outgoing.extension->reject_reason = reason;
  send(message.reply_address(), outgoing);
}

void Protocol::send(const QueuePairAddress& peer_cm, const Message& message) noexcept {
  const Datagram datagram = encode(message);
  transport_.send(peer_cm, {datagram.data(), datagram.size()});
}

void Protocol::start_timer(CmId& id, Clock::duration delay) noexcept {
  set_alarm_by(timers_.start(id, now(), delay));
}

void Protocol::start_time_wait(CmId& id, Clock::duration delay) noexcept {
  id.ClosingHook::unlink();
  in_time_wait_.push_back(id);
  start_timer(id, delay);
}

void Protocol::forget(const CmId& id) noexcept {
  const ConnectionKey key = id.key();
  connections_.erase(key);
}

// An alarm is not put back when its timer is cancelled, as most are: it then rings once for nothing.
void Protocol::set_alarm_by(Clock::time_point time) noexcept {
  if (time < alarm_time_) alarm_.set_alarm(alarm_time_ = time);
}

void Protocol::on_alarm() noexcept {
  alarm_time_ = Clock::time_point::max();
  timers_.run_due(now());
  if (const auto next = timers_.next_due()) set_alarm_by(*next);
}

}  // namespace dapl::ucm
