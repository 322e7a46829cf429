#include "provider_cma/connection.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "common/sys/fd_creation_guard.hpp"
#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "dapl/verbs/port.hpp"

namespace dapl::cma {
namespace {

// The InfiniBand CM's REJ reasons. iWARP gives a negative errno value instead.
constexpr int rej_invalid_service_id = 8;
constexpr int rej_consumer_defined = 28;

/// As an RNR retry count, 7 means no limit.
constexpr std::uint8_t max_retry_count = 7;

std::string reason_of(const Event& event) {
  return event.status < 0 ? system_reason(-event.status) : text("reason {}", event.status);
}

}  // namespace

ResolveSettings::ResolveSettings()
    : address{static_cast<int>(setting::address_timeout.get()), setting::address_tries.get()},
      route{static_cast<int>(setting::route_timeout.get()), setting::route_tries.get()},
      type_of_service(static_cast<std::uint8_t>(setting::type_of_service.get())) {}

std::uint16_t CmConnection::local_port() const {
  return id_ ? boost::endian::big_to_native(rdma_get_src_port(id_.get())) : 0;
}

void CmConnection::on_event(Event& event) {
  switch (event.type) {
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
      return end(DAT_CONNECTION_EVENT_BROKEN, "the RDMA device has been removed");
    // A bond has failed over. The queue pair may survive that, and breaks by itself if it does not.
    case RDMA_CM_EVENT_ADDR_CHANGE:
    case RDMA_CM_EVENT_TIMEWAIT_EXIT:
      return;
    default:
      break;
  }
  awaits_driver_ = false;
  if (!established_) return attempt([&] { on_handshake_event(event); });
  if (event.type == RDMA_CM_EVENT_DISCONNECTED) return reply_to_disconnect();
  // The passive side gave up at the last moment.
  if (event.type == RDMA_CM_EVENT_REJECTED) end(DAT_CONNECTION_EVENT_DISCONNECTED, {});
}

// On iWARP, stopping the queue pair would reset the TCP connection, and drop sends that have completed.
Connection::Closing CmConnection::close() noexcept {
  constexpr std::chrono::seconds disconnect_timeout{5};  // The peer's adapter replies, not its program.
  if (!queue_pair_.capabilities().is_iwarp) return Closing::done;
  if (awaits_driver_ && id_) {
    try {
      id_destroyer_.emplace(std::move(id_));
    } catch (const std::exception& error) {
      log(Log::warnings, "{}", cause_of(error));
    }
  }
  if (id_destroyer_) return id_destroyer_->is_done() ? Closing::done : Closing::under_way;
  if (!established_) return Closing::done;

  const auto now = std::chrono::steady_clock::now();
  if (!disconnect_deadline_) {
    if (rdma_disconnect(id_.get()) != 0) return Closing::done;
    disconnect_deadline_ = now + disconnect_timeout;
  }
  return now < *disconnect_deadline_ ? Closing::under_way : Closing::unanswered;
}

rdma_conn_param CmConnection::parameters(PrivateData data, std::uint8_t reads_in,
                                         std::uint8_t reads_out) const {
  return {.private_data = data.empty() ? nullptr : data.data(),
          .private_data_len = static_cast<std::uint8_t>(data.size()),
          .responder_resources = reads_in,
          .initiator_depth = reads_out,
          .flow_control = 1,
          .retry_count = max_retry_count,
          .rnr_retry_count = max_retry_count,
          .srq = queue_pair_.shares_receives() ? std::uint8_t{1} : std::uint8_t{0},
          .qp_num = queue_pair_.number()};
}

void CmConnection::make_queue_pair_ready(std::uint8_t reads_in, std::uint8_t reads_out) {
  // INIT again, since only now is the partition known.
  for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    int mask = 0;
    if (rdma_init_qp_attr(id_.get(), &attributes, &mask) != 0) {
      if (errno == EINVAL)
        throw Error(failure(DAT_INVALID_STATE), "the peer gave up before the connection was established");
      throw os_error("get the queue pair's attributes from rdma_cm");
    }
    attributes.max_dest_rd_atomic = reads_in;
    attributes.max_rd_atomic = reads_out;
    attributes.retry_cnt = std::min(attributes.retry_cnt, queue_pair_.capabilities().max_retries);
    channel_.apply_settings(attributes);
    queue_pair_.modify(attributes, mask);
  }
}

void CmConnection::establish(PrivateData data) noexcept {
  established_ = true;
  observer_.on_established(data);
}

void CmConnection::reply_to_disconnect() noexcept {
  rdma_disconnect(id_.get());
  established_ = false;
  end(DAT_CONNECTION_EVENT_DISCONNECTED, {});
}

void CmConnection::end(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept {
  release_id();
  observer_.on_ended(event, cause, data);
}

// During the handshake, destroying the id makes the kernel reject the peer.
void CmConnection::release_id() noexcept {
  if (std::exchange(established_, false)) channel_.disconnect(std::move(id_));
  id_.reset();
}

ActiveConnection::ActiveConnection(Channel& channel, Connectable& queue_pair, Observer& observer,
                                   const ResolveSettings& settings, const Id& bound_id,
                                   const SocketAddress& own, const SocketAddress& peer, Bytes request)
    : CmConnection(channel, queue_pair, observer),
      settings_(settings),
      bound_id_(bound_id),
      own_(own),
      peer_(peer),
      request_(std::move(request)) {
  resolve_address();
}

// Each try takes a new id, since a failed id cannot be reused.
void ActiveConnection::resolve_address() {
  id_ = channel_.create_id(*this);
  std::uint8_t type_of_service = settings_.type_of_service;
  if (type_of_service != 0 && rdma_set_option(id_.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &type_of_service,
                                              sizeof type_of_service) != 0) {
    throw os_error("set the type of service");
  }
  const FdCreationGuard creating_fds;
  if (rdma_resolve_addr(id_.get(), own_.get(), peer_.get(), settings_.address.timeout_ms) == 0) return;
  const int error = errno;
  if (error == ENOMEM) throw os_error("resolve the peer's address", error);
  throw Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE),
              local_port_fault_or(text("no route to it from {}: {}", own_, system_reason(error))));
}

void ActiveConnection::resolve_route() {
  const NoFork no_fork;
  if (rdma_resolve_route(id_.get(), settings_.route.timeout_ms) == 0) return;
  const int error = errno;
  end(DAT_CONNECTION_EVENT_UNREACHABLE,
      local_port_fault_or(text("cannot resolve the route: {}", system_reason(error))));
}

void ActiveConnection::send_request() {
  rdma_conn_param wanted = parameters(request_, queue_pair_.reads_in(), queue_pair_.reads_out());
  if (rdma_connect(id_.get(), &wanted) != 0) throw os_error("send the request");
  awaits_driver_ = true;
}

bool ActiveConnection::should_retry(const Event& event, const ResolveSettings::Step& step,
                                    std::string_view goal) {
  if (event.status == -ETIMEDOUT && ++failures_ < step.tries) return true;
  end(DAT_CONNECTION_EVENT_UNREACHABLE,
      local_port_fault_or(text("cannot resolve {}: {}", goal, reason_of(event))));
  return false;
}

std::string ActiveConnection::local_port_fault_or(const std::string& cause) const {
  ibv_port_attr port{};
  if (!bound_id_ || ibv_query_port(bound_id_->verbs, bound_id_->port_num, &port) != 0) return cause;
  const std::string fault = verbs::inactivity(*bound_id_->verbs, bound_id_->port_num, port.state);
  return fault.empty() ? cause : fault;
}

void ActiveConnection::on_handshake_event(Event& event) {
  switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      failures_ = 0;
      return resolve_route();
    case RDMA_CM_EVENT_ADDR_ERROR:
      if (should_retry(event, settings_.address, "the peer's address")) resolve_address();
      return;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      failures_ = 0;
      return send_request();
    case RDMA_CM_EVENT_ROUTE_ERROR:
      if (should_retry(event, settings_.route, "the route")) resolve_route();
      return;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
      make_queue_pair_ready(queue_pair_.reads_in(), std::min(queue_pair_.reads_out(), event.initiator_depth));
      if (rdma_establish(id_.get()) != 0) throw os_error("finish the handshake");
      return establish(event.private_data());
    case RDMA_CM_EVENT_ESTABLISHED:  // iWARP, whose kernel driver has made the queue pair ready.
      return establish(event.private_data());
    case RDMA_CM_EVENT_REJECTED:
      return on_rejected(event);
    default:
      return end(DAT_CONNECTION_EVENT_UNREACHABLE,
                 local_port_fault_or(text("the peer does not answer: {}", reason_of(event))));
  }
}

void ActiveConnection::on_rejected(const Event& event) {
  if (event.status == rej_consumer_defined || event.status < 0) {
    if (const auto data = decode_reject(event.private_data()))
      return end(DAT_CONNECTION_EVENT_PEER_REJECTED, {}, *data);
  }
  if (event.status == rej_consumer_defined) {
    return end(failure_event(),
               "refused: the peer's service point is full, reserved, closing, or for another qualifier");
  }
  if (event.status != rej_invalid_service_id && event.status >= 0)
    return end(failure_event(), text("refused: {}", reason_of(event)));

  const auto delay = retry_.next_delay();
  if (!delay) return end(failure_event(), "refused: nothing listens there");
  id_.reset();
  retry_timer_.emplace(channel_.thread(), *delay, [this] { attempt([this] { resolve_address(); }); });
}

void PassiveConnection::accept(Event& request, PrivateData data) noexcept {
  id_ = std::move(request.request);
  id_->context = static_cast<Channel::Handler*>(this);
  attempt([&] {
    // The request's depths are as this side sees them.
    const std::uint8_t reads_in = std::min(queue_pair_.reads_in(), request.responder_resources);
    const std::uint8_t reads_out = std::min(queue_pair_.reads_out(), request.initiator_depth);
    make_queue_pair_ready(reads_in, reads_out);
    rdma_conn_param granted = parameters(data, reads_in, reads_out);
    if (rdma_accept(id_.get(), &granted) != 0) throw os_error("send the reply");
    awaits_driver_ = true;
  });
}

void PassiveConnection::on_handshake_event(Event& event) {
  if (event.type != RDMA_CM_EVENT_ESTABLISHED && event.type != RDMA_CM_EVENT_DISCONNECTED) {
    return end(failure_event(), "the peer gave up before the connection was established");
  }
  // A peer that disconnects was connected, even if its RTU was lost.
  establish({});
  if (event.type == RDMA_CM_EVENT_DISCONNECTED) reply_to_disconnect();
}

}  // namespace dapl::cma
