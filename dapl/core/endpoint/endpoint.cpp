// An endpoint's parts and their replacement. Its transfers, its connection and its end have files of their
// own.

#include "dapl/core/endpoint/endpoint.hpp"

#include <netinet/in.h>

#include <algorithm>

#include "common/util/error.hpp"
#include "dapl/core/endpoint/endpoint_attributes.hpp"

namespace dapl {
namespace {

Evd::NotifyMode waking_for(DAT_COMPLETION_FLAGS flags, bool receives) {
  if (receives && (flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG) != 0) return Evd::NotifyMode::when_solicited;
  return (flags & DAT_COMPLETION_UNSIGNALLED_FLAG) != 0 ? Evd::NotifyMode::unless_unsignalled
                                                        : Evd::NotifyMode::always;
}

std::unique_ptr<Evd> make_unread_evd(Ia& ia, DAT_COUNT depth) {
  return std::make_unique<Evd>(ia, depth + DAT_COUNT{QueuePair::internal_requests}, DAT_EVD_DTO_FLAG);
}

constexpr DAT_EP_PARAM_MASK named_attribute_fields =
    DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR | DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR |
    DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR | DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR;

/// What can change while the queues and the queue pair stay.
constexpr DAT_EP_PARAM_MASK fields_beside_queues =
    named_attribute_fields | DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE |
    DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE | DAT_EP_FIELD_EP_ATTR_QOS | DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW;

}  // namespace

Endpoint::Stream::Stream(Endpoint& endpoint, Evd* consumers_evd, DAT_COUNT depth, DAT_COUNT shared_depth,
                         Evd::NotifyMode waking)
    : unread_evd(consumers_evd != nullptr ? nullptr : make_unread_evd(endpoint.ia(), depth)),
      evd(consumers_evd != nullptr ? *consumers_evd : *unread_evd, waking,
          std::int64_t{depth} + shared_depth + QueuePair::internal_requests),
      work(endpoint.translator_, static_cast<std::uint32_t>(depth)) {}

Endpoint::Streams::Streams(Endpoint& endpoint, Parts parts, const DAT_EP_ATTR& attributes)
    : receives(endpoint, parts.receive_evd, endpoint.srq_ ? 0 : attributes.max_recv_dtos,
               endpoint.srq_ ? endpoint.ia().device().info().max_srq_depth : 0,
               // An SRQ's receives always wake.
               endpoint.srq_ ? Evd::NotifyMode::always : waking_for(attributes.recv_completion_flags, true)),
      requests(endpoint, parts.request_evd, attributes.max_request_dtos, 0,
               waking_for(attributes.request_completion_flags, false)) {}

Endpoint::Endpoint(Ia& ia, Parts parts, const DAT_EP_ATTR& attributes, Srq* srq)
    : Object(handle_type, ia),
      max_message_size_(is_datagram_service(attributes) ? ia.device().info().mtu
                                                        : ia.device().info().max_message_size),
      srq_(srq),
      translator_(*this, handle(), is_datagram_service(attributes), counters_),
      advance_(ia.thread(), [this] { advance(); }),
      attributes_(attributes),
      zone_(parts.zone),
      connection_evd_(parts.connection_evd),
      streams_(std::make_unique<Streams>(*this, parts, attributes)),
      attached_(attach(parts.zone, *streams_, attributes)) {
  attributes_.srq_soft_hw =
      DAT_HW_DEFAULT;  // Clients leave it uninitialised, and modify what they have queried.
  if (is_datagram_service(attributes))
    exchanges_.emplace(ia, handle(), connection_evd_, private_data_events_);
}

Endpoint::~Endpoint() {
  while (!shut_down()) drain_backoff_.pause();  // Whoever frees one that has had traffic drains it first.
  if (connection_evd_) connection_evd_->forget_private_data(private_data_events_);
  log_counters(ia().entry().info.ia_name, handle_type, counters_);
}

Endpoint::Attached Endpoint::attach(const Pz* zone, const Streams& streams, const DAT_EP_ATTR& attributes) {
  if (srq_) {
    require(streams.receives.consumers_evd() != nullptr,
            failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_RECV),
            "an endpoint with an SRQ needs an EVD for receives");
    require(zone == nullptr || zone == &srq_->zone() || ia().device().info().shares_across_domains,
            failure(DAT_MODEL_NOT_SUPPORTED),
            "on this device, an endpoint must be in its SRQ's protection zone");
  }
  if (zone == nullptr) return {};

  const auto request_segments = std::max(attributes.max_rdma_read_iov, attributes.max_rdma_write_iov);
  const QueuePairSpec spec{
      .domain = zone->domain(),
      .requests = {streams.requests.evd->completion_queue(),
                   streams.requests.work.depth() + QueuePair::internal_requests,
                   static_cast<std::uint32_t>(request_segments)},
      .receives = {streams.receives.evd->completion_queue(), streams.receives.work.depth(),
                   srq_ ? 0 : static_cast<std::uint32_t>(attributes.max_recv_iov)},
      .shared = srq_ ? &srq_->queue() : nullptr,
      // Hardware serves one read even where none was asked for, and clients lean on that.
      .reads_in = static_cast<std::uint8_t>(std::max(attributes.max_rdma_read_in, 1)),
      .reads_out = static_cast<std::uint8_t>(std::max(attributes.max_rdma_read_out, 1)),
      .lock = lock_,
      .observer = *this};
  Attached attached;
  if (is_datagram_service(attributes)) {
    attached.queue_pair = ia().device().create_datagram_queue_pair(spec);
  } else {
    attached.queue_pair = ia().device().create_queue_pair(spec);
  }
  if (srq_) attached.membership = {*srq_, attached.queue_pair->number(), translator_};
  return attached;
}

Endpoint::Parts Endpoint::parts() const {
  return {.zone = zone_.get(),
          .receive_evd = streams_->receives.consumers_evd(),
          .request_evd = streams_->requests.consumers_evd(),
          .connection_evd = connection_evd_.get()};
}

void Endpoint::modify(DAT_EP_PARAM_MASK changed, Parts parts, const DAT_EP_ATTR& attributes) {
  require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING, DAT_EP_STATE_RESERVED,
                 DAT_EP_STATE_PASSIVE_CONNECTION_PENDING});
  if ((changed & DAT_EP_FIELD_PZ_HANDLE) != 0)
    require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING});
  if ((changed & named_attribute_fields) != 0) require_state({DAT_EP_STATE_UNCONNECTED});
  require(
      !exchanges_ || exchanges_->empty() || (parts.zone == zone_.get() && parts.connection_evd != nullptr),
      failure(DAT_INVALID_STATE), "the endpoint's address exchanges need its zone and a connection EVD");

  if ((changed & ~fields_beside_queues) != 0) replace_queues(parts, attributes);
  UseRef<Evd> connection_evd(parts.connection_evd);
  {
    const std::lock_guard guard(lock_);
    attributes_ = attributes;
    std::swap(connection_evd_, connection_evd);
  }
  // Events of an earlier connection may be left there.
  if (connection_evd && connection_evd.get() != parts.connection_evd)
    connection_evd->forget_private_data(private_data_events_);
  if ((changed & DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW) != 0) set_watermarks(attributes.srq_soft_hw, std::nullopt);
}

// The new ones are made whole before the old ones go, so a failure changes nothing.
void Endpoint::replace_queues(Parts parts, const DAT_EP_ATTR& attributes) {
  constexpr DAT_RETURN in_the_way = failure(DAT_INVALID_STATE);
  // Declared before the guard: whichever end up here are destroyed without the lock.
  UseRef<Pz> zone(parts.zone);
  auto streams = std::make_unique<Streams>(*this, parts, attributes);
  Attached attached = attach(parts.zone, *streams, attributes);

  const std::lock_guard guard(lock_);
  require(early_receives_.has_value(), in_the_way, "the endpoint has had an address exchange");
  require(early_receives_->empty() || attributes.recv_completion_flags == attributes_.recv_completion_flags,
          in_the_way, "the flags of receives cannot change while one is posted");
  WorkQueue& receives = streams->receives.work;
  for (const EarlyReceive& receive : *early_receives_) {
    const PostArguments arguments{static_cast<DAT_COUNT>(receive.segments.size()), receive.segments.data(),
                                  receive.cookie, receive.flags, 0};
    WorkRequest work{.opcode = Opcode::receive};
    require(attached.queue_pair && !receives.full() &&
                arguments.put_segments(attributes.max_recv_iov, work) == DAT_SUCCESS,
            in_the_way, "the receives that are posted would not fit");
    receives.prepare(work, arguments.cookie, arguments.report(work.opcode));
    require(attached.queue_pair->post_receive(work), device_refused, "the device refuses a posted receive");
    receives.commit();
  }
  attributes_ = attributes;
  std::swap(zone_, zone);
  std::swap(streams_, streams);
  earlier_requests_ = 0;
  std::swap(attached_, attached);
}

void Endpoint::reset() {
  require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_DISCONNECTED});
  if (state_ == DAT_EP_STATE_UNCONNECTED) return;
  // A new one, so that no late packet of the old connection can reach the next.
  Attached attached = attach(zone_.get(), *streams_, attributes_);
  const std::lock_guard guard(lock_);
  ended_by_ = not_ended;
  broken_by_ = nullptr;
  attached_ = std::move(attached);
  early_receives_.emplace();
  earlier_requests_ = streams_->requests.work.posted();
  streams_->requests.refused = streams_->receives.refused = 0;
  binds_posted_ = translator_.binds_succeeded();
  state_ = DAT_EP_STATE_UNCONNECTED;
}

DAT_EP_PARAM Endpoint::query() {
  DAT_IA_HANDLE ia_handle = ia().consumer_handle();
  DAT_IA_ADDRESS_PTR local_address = ia().attributes().address();
  const std::lock_guard guard(lock_);
  return {.ia_handle = ia_handle,
          .ep_state = state_,
          .comm = {.domain = local_address->sa_family,
                   .type = is_datagram() ? SOCK_DGRAM : SOCK_STREAM,
                   .protocol = is_datagram() ? IPPROTO_UDP : IPPROTO_TCP},
          .local_ia_address_ptr = local_address,
          .local_port_qual = local_port_,
          .remote_ia_address_ptr = peer_.get(),
          .remote_port_qual = peer_port_,
          .pz_handle = handle_of(zone_),
          .recv_evd_handle = handle_of(streams_->receives.consumers_evd()),
          .request_evd_handle = handle_of(streams_->requests.consumers_evd()),
          .connect_evd_handle = handle_of(connection_evd_),
          .srq_handle = handle_of(srq_),
          .ep_attr = attributes_};
}

void Endpoint::require_state(std::initializer_list<DAT_EP_STATE> allowed) const {
  require(std::ranges::find(allowed, state_) != allowed.end(), wrong_state(state_),
          "the endpoint is in the wrong state for this call");
}

void Endpoint::set_state(DAT_EP_STATE state) noexcept {
  const std::lock_guard guard(lock_);
  state_ = state;
  if (is_datagram() && ended_by_ != not_ended)
    advance_.request();  // It failed while a service point held it.
}

DAT_RETURN Endpoint::wrong_state(DAT_EP_STATE state) noexcept {
  const auto subtype = [state] {
    switch (state) {
      case DAT_EP_STATE_UNCONNECTED:
        return DAT_INVALID_STATE_EP_UNCONNECTED;
      case DAT_EP_STATE_RESERVED:
        return DAT_INVALID_STATE_EP_RESERVED;
      case DAT_EP_STATE_PASSIVE_CONNECTION_PENDING:
        return DAT_INVALID_STATE_EP_PASSCONNPENDING;
      case DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING:
        return DAT_INVALID_STATE_EP_TENTCONNPENDING;
      case DAT_EP_STATE_ACTIVE_CONNECTION_PENDING:
        return DAT_INVALID_STATE_EP_ACTCONNPENDING;
      case DAT_EP_STATE_COMPLETION_PENDING:
        return DAT_INVALID_STATE_EP_COMPLPENDING;
      case DAT_EP_STATE_CONNECTED:
        return DAT_INVALID_STATE_EP_CONNECTED;
      case DAT_EP_STATE_DISCONNECT_PENDING:
        return DAT_INVALID_STATE_EP_DISCPENDING;
      case DAT_EP_STATE_DISCONNECTED:
        return DAT_INVALID_STATE_EP_DISCONNECTED;
      default:
        return DAT_NO_SUBTYPE;
    }
  }();
  return failure(DAT_INVALID_STATE, subtype);
}

}  // namespace dapl
