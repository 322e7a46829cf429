#include "mpi_bridge/provider/msg/endpoint.hpp"

#include <rdma/fi_cm.h>

#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "mpi_bridge/provider/msg/passive_endpoint.hpp"
#include "mpi_bridge/provider/post_calls.hpp"

namespace dapl::bridge::msg {
namespace {

constinit fi_ops_cm connection_operations = table<fi_ops_cm>([](fi_ops_cm& ops) {
  ops.getname = [](fid_t endpoint, void* address, std::size_t* size) {
    return at_boundary([&] { return copy_address(Endpoint::of(endpoint).name(), address, size); });
  };
  ops.getpeer = [](fid_ep* endpoint, void* address, std::size_t* size) {
    return at_boundary([&] { return copy_address(Endpoint::of(endpoint).peer(), address, size); });
  };
  ops.connect = [](fid_ep* endpoint, const void* address, const void* data, std::size_t size) {
    return at_boundary([&] { Endpoint::of(endpoint).connect(address, bytes_of(data, size)); });
  };
  ops.accept = [](fid_ep* endpoint, const void* data, std::size_t size) {
    return at_boundary([&] { Endpoint::of(endpoint).accept(bytes_of(data, size)); });
  };
  ops.shutdown = [](fid_ep* endpoint, std::uint64_t) {
    return at_boundary([&] { Endpoint::of(endpoint).shut_down(); });
  };
  ops.setname = unsupported;
  ops.listen = unsupported;
  ops.reject = unsupported;
  ops.join = unsupported;
});

}  // namespace

Endpoint* Endpoint::open(Domain& domain, const fi_info& info, void* context) {
  const auto endpoint = std::make_shared<Endpoint>(domain, info, context);
  endpoint->self_ = endpoint;
  return endpoint.get();
}

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : Object(context),
      domain_(&domain),
      transmit_{given(info.tx_attr).op_flags},
      receive_{given(info.rx_attr).op_flags},
      send_queue_(domain, domain.depth_for(given(info.tx_attr).size),
                  (given(info.tx_attr).msg_order & orders_after_read) != 0),
      recv_queue_(domain, domain.depth_for(given(info.rx_attr).size)),
      request_(info.handle),
      name_(PassiveEndpoint::is(info.handle)
                ? PassiveEndpoint::of(info.handle).name()
                : fabric().local_address(read_address(info.src_addr, info.src_addrlen))),
      peer_(read_address(info.dest_addr, info.dest_addrlen)) {
  ops = &endpoint_operations<Endpoint>;
  cm = &connection_operations;
  msg = &message_operations<Endpoint>;
  rma = &rma_operations<Endpoint>;
}

Endpoint::~Endpoint() {
  if (shared_receives_) shared_receives_->detach(handle_, recv_queue_);
}

SocketAddress Endpoint::name() const {
  if (name_.port() != 0 || handle_ == DAT_HANDLE_NULL) return name_;
  DAT_EP_PARAM connection{};
  check(dat_ep_query(handle_, DAT_EP_FIELD_LOCAL_PORT_QUAL, &connection), "learn the endpoint's port");
  return name_.with_port(static_cast<std::uint16_t>(connection.local_port_qual));
}

const SocketAddress& Endpoint::peer() const {
  require(peer_.has_value(), FI_ENOTCONN, "the endpoint has no peer");
  return *peer_;
}

int Endpoint::bind(fid_t queue, std::uint64_t flags) {
  require(handle_ == DAT_HANDLE_NULL, FI_EOPBADSTATE, "an endpoint takes its queues before it is enabled");
  if (SharedReceives::is(queue)) {
    SharedReceives& shared = SharedReceives::of(queue);
    require(&shared.domain() == &*domain_, FI_EDOMAIN, "the shared receive context is of another domain");
    require(!shared_receives_ && shared.depth() <= recv_queue_.depth(), FI_EINVAL,
            "an endpoint takes one shared receive context, of at most its own rx_attr->size");
    shared_receives_ = shared.shared_from_this();
    shared_in_use_ = UseRef(&shared);
    return 0;
  }
  if (!CompletionQueue::is(queue)) {
    events_ = EventQueue::acquire(queue, fabric());
    return 0;
  }
  CompletionQueue& completions = CompletionQueue::of(queue);
  require(&completions.domain() == &*domain_, FI_EDOMAIN, "the completion queue is of another domain");
  require((flags & (FI_TRANSMIT | FI_RECV)) != 0, FI_EBADFLAGS, "a completion queue needs a direction");
  for (const auto& [flag, direction] : {std::pair{FI_TRANSMIT, &transmit_}, {FI_RECV, &receive_}}) {
    if ((flags & flag) == 0) continue;
    require(!direction->completions, FI_EINVAL, "the endpoint has a completion queue for that already");
    direction->completions = UseRef(&completions);
    direction->selective = (flags & FI_SELECTIVE_COMPLETION) != 0;
  }
  return 0;
}

int Endpoint::control(int command, void* /*argument*/) {
  if (command != FI_ENABLE) return -FI_ENOSYS;
  enable();
  return 0;
}

void Endpoint::enable() {
  if (handle_ != DAT_HANDLE_NULL) return;
  require(static_cast<bool>(events_), FI_ENOEQ, "an endpoint needs an event queue");
  require(transmit_.completions || receive_.completions, FI_ENOCQ, "an endpoint needs a completion queue");
  // An endpoint that only sends, or only receives, needs only one CQ.
  if (!transmit_.completions) transmit_.completions = UseRef(receive_.completions.get());
  if (!receive_.completions) receive_.completions = UseRef(transmit_.completions.get());
  for (const auto& [direction, depth] :
       {std::pair{&transmit_, send_queue_.depth()}, {&receive_, recv_queue_.depth()}}) {
    direction->completions->reserve(depth - direction->reserved);
    direction->reserved = depth;
  }

  events_->attach(*this, [&](DAT_EVD_HANDLE events) {
    return handle_ = domain_->create_endpoint({receive_.completions->handle(), recv_queue_.depth()},
                                              {transmit_.completions->handle(), send_queue_.depth()}, events,
                                              max_segments,
                                              shared_receives_ ? shared_receives_->handle() : nullptr);
  });
  if (shared_receives_) shared_receives_->attach(handle_, recv_queue_);
  send_queue_.start(handle_, *transmit_.completions, transmit_.selective);
  recv_queue_.start(handle_, *receive_.completions, receive_.selective);
}

void Endpoint::connect(const void* address, Bytes data) {
  if (address != nullptr) peer_ = read_address(address, fabric().entry().address.size());
  require(peer_.has_value(), FI_EINVAL, "there is no address to connect to");
  enable();
  send_queue_.set_connecting(true);
  Bytes bytes = CmData{recv_queue_.cq_data_ring(), std::move(data)}.encode(fabric().entry().max_private_data);
  // No time limit: ofi_rxm accepts only when its rank next calls MPI, which may be hours away.
  check(dat_ep_common_connect(handle_, peer_->get(), DAT_TIMEOUT_INFINITE,
                              static_cast<DAT_COUNT>(bytes.size()), bytes.data()),
        text("connect to {}", peer_->describe()));
}

void Endpoint::accept(Bytes data) {
  const CqDataRing peer_ring = fabric().request(request_).cq_data_ring;
  enable();
  send_queue_.set_peer_ring(peer_ring);
  send_queue_.set_connecting(true);
  accepting_ = true;
  fabric().accept(request_, handle_, {recv_queue_.cq_data_ring(), std::move(data)});
  request_ = nullptr;
}

void Endpoint::shut_down() {
  require(handle_ != DAT_HANDLE_NULL, FI_EOPBADSTATE, "the endpoint is not enabled");
  send_queue_.set_connecting(false);
  check(dat_ep_disconnect(handle_, DAT_CLOSE_GRACEFUL_FLAG), "disconnect");
}

// The program takes an inject for sent. But it may still wait for a receive, and dat_ep_free would drop it.
bool Endpoint::linger() {
  dat_ep_disconnect(handle_, DAT_CLOSE_GRACEFUL_FLAG);
  const std::chrono::seconds limit(setting::bridge_linger.get());
  return events_->await([this] { return phase_ == Phase::ended; }, limit);
}

void Endpoint::close() {
  const Entry& entry = fabric().entry();
  send_queue_.stop();
  recv_queue_.stop();
  const bool finished = !send_queue_.last_is_unreported() || linger();
  if (handle_ != DAT_HANDLE_NULL) events_->detach(&fid, handle_, dat_ep_free);
  for (Direction* direction : {&transmit_, &receive_}) {
    if (direction->reserved > 0) direction->completions->release_when_drained(direction->reserved, self_);
    direction->completions = {};
  }
  events_ = {};
  shared_in_use_ = {};
  domain_ = {};  // A completion queue that keeps this endpoint keeps the domain too.
  const std::shared_ptr<Endpoint> last_reference = std::move(self_);
  if (!finished) fail_for_linger(entry);
}

std::optional<EventQueue::Event> Endpoint::translate(const DAT_EVENT& event) {
  const DAT_CONNECTION_EVENT_DATA& connection = event.event_data.connect_event_data;
  const auto cm_data = CmData::decode(connection.private_data, connection.private_data_size);
  const Bytes data = cm_data ? cm_data->data : Bytes{};
  const Phase before = std::exchange(phase_, Phase::ended);
  if (before == Phase::ended) return std::nullopt;

  if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
    if (accepting_ || cm_data) {
      if (!accepting_) send_queue_.set_peer_ring(cm_data->cq_data_ring);
      phase_ = Phase::connected;
      return {{.type = FI_CONNECTED, .owner = &fid, .data = data}};
    }
    dat_ep_disconnect(handle_, DAT_CLOSE_ABRUPT_FLAG);
  }
  send_queue_.set_connecting(false);
  if (before == Phase::connected) return {{.type = FI_SHUTDOWN, .owner = &fid}};
  return {
      {.owner = &fid, .data = data, .error = error_for(event.event_number), .reason = event.event_number}};
}

}  // namespace dapl::bridge::msg
