#include "dapl/core/endpoint/endpoint.hpp"

#include <netinet/in.h>

#include <algorithm>

#include "common/util/prefetch.hpp"
#include "dapl/core/endpoint/endpoint_attributes.hpp"

namespace dapl {
namespace {

constexpr DAT_EP_PARAM_MASK named_attribute_fields =
    DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR | DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR |
    DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR | DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR;

/// What can change while the queues and the queue pair stay.
constexpr DAT_EP_PARAM_MASK fields_beside_queues =
    named_attribute_fields | DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE |
    DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE | DAT_EP_FIELD_EP_ATTR_QOS | DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW;

}  // namespace

Endpoint::Endpoint(IaContext& ia, Resources resources, const DAT_EP_ATTR& attributes, Srq* srq)
    : Object(handle_type, ia),
      context_(*this, *this, attributes, srq),
      recv_queue_(context_, resources.receive_evd, *this),
      send_queue_(context_, resources.request_evd),
      connection_(context_, send_queue_, recv_queue_) {
  // Clients leave this field uninitialised, and modify what they have queried.
  context_.attributes.srq_soft_hw = DAT_HW_DEFAULT;
  context_.zone = UseRef(resources.zone);
  context_.connection_evd = UseRef(resources.connection_evd);
  context_.attached = create_queue_pair(resources.zone, send_queue_.queue(), recv_queue_.queue(), attributes);
}

Endpoint::~Endpoint() {
  // Whoever frees an endpoint that has had traffic drains it first, so this loop does not wait for a peer.
  for (Backoff backoff; !connection_.shut_down();) backoff.pause();
  if (context_.connection_evd) connection_.forget_private_data_on(*context_.connection_evd);
  log_counters(ia().name(), handle_type, context_.counters);
}

AttachedQp Endpoint::create_queue_pair(const Pz* zone, DtoQueue& requests, DtoQueue& receives,
                                       const DAT_EP_ATTR& attributes) {
  Srq* srq = context_.srq.get();
  if (srq != nullptr) {
    require(receives.consumers_evd() != nullptr, failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_RECV),
            "an endpoint with an SRQ needs an EVD for receives");
    require(zone == nullptr || zone == &srq->zone() || ia().device().info().shares_across_domains,
            failure(DAT_MODEL_NOT_SUPPORTED),
            "on this device, an endpoint must be in its SRQ's protection zone");
  }
  if (zone == nullptr) return {};

  const QueuePairSpec spec{
      .domain = zone->domain(),
      .requests = {requests.wqes(), requests.evd().cq()},
      .receives = {receives.wqes(), receives.evd().cq()},
      .srq = srq != nullptr ? &srq->queue() : nullptr,
      .request_segments = request_segments(attributes),
      // Hardware serves one read even where none was asked for, and clients lean on that.
      .reads_in = static_cast<std::uint8_t>(std::max(attributes.max_rdma_read_in, 1)),
      .reads_out = static_cast<std::uint8_t>(std::max(attributes.max_rdma_read_out, 1)),
      .lock = context_.lock,
      .observer = *this,
      .core_memory = {std::span(memory_of(*this).data(), memory_of(connection_).data()), memory_of(requests),
                      memory_of(receives), memory_of(*static_cast<const HandleSlot*>(handle()))}};
  AttachedQp attached;
  if (is_datagram_service(attributes)) {
    attached.queue_pair = ia().device().create_datagram_queue_pair(spec);
  } else {
    attached.queue_pair = ia().device().create_queue_pair(spec);
  }
  if (srq != nullptr) attached.membership = {*srq, attached.queue_pair->number(), receives.translator()};
  return attached;
}

Endpoint::Resources Endpoint::resources() const {
  return {.zone = context_.zone.get(),
          .receive_evd = recv_queue_.queue().consumers_evd(),
          .request_evd = send_queue_.queue().consumers_evd(),
          .connection_evd = context_.connection_evd.get()};
}

void Endpoint::modify(DAT_EP_PARAM_MASK changed, Resources resources, const DAT_EP_ATTR& attributes) {
  require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING, DAT_EP_STATE_RESERVED,
                 DAT_EP_STATE_PASSIVE_CONNECTION_PENDING});
  if ((changed & DAT_EP_FIELD_PZ_HANDLE) != 0)
    require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING});
  if ((changed & named_attribute_fields) != 0) require_state({DAT_EP_STATE_UNCONNECTED});
  const UdResolver* resolver = connection_.ud_resolver();
  require(resolver == nullptr || resolver->empty() ||
              (resources.zone == context_.zone.get() && resources.connection_evd != nullptr),
          failure(DAT_INVALID_STATE),
          "the endpoint's address resolutions need its zone and a connection EVD");

  if ((changed & ~fields_beside_queues) != 0) replace_queues(resources, attributes);
  UseRef<Evd> connection_evd(resources.connection_evd);
  {
    const std::lock_guard guard(context_.lock);
    context_.attributes = attributes;
    std::swap(context_.connection_evd, connection_evd);
  }
  // Events of an earlier connection may be left on the old EVD.
  if (connection_evd && connection_evd.get() != resources.connection_evd)
    connection_.forget_private_data_on(*connection_evd);
  if ((changed & DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW) != 0)
    recv_queue_.set_watermarks(attributes.srq_soft_hw, std::nullopt);
}

// The new queues are made whole before the old ones go, so a failure changes nothing.
void Endpoint::replace_queues(Resources resources, const DAT_EP_ATTR& attributes) {
  // Declared before the guard: whichever end up in these variables are destroyed without the lock.
  UseRef<Pz> zone(resources.zone);
  std::unique_ptr<DtoQueue> receives = recv_queue_.make_queue(resources.receive_evd, attributes);
  std::unique_ptr<DtoQueue> requests = send_queue_.make_queue(resources.request_evd, attributes);
  AttachedQp attached = create_queue_pair(resources.zone, *requests, *receives, attributes);

  const std::lock_guard guard(context_.lock);
  require(!context_.has_had_peer, failure(DAT_INVALID_STATE), "the endpoint has begun to resolve addresses");
  recv_queue_.repost(*receives, attached.queue_pair.get(), attributes);
  context_.attributes = attributes;
  std::swap(context_.zone, zone);
  recv_queue_.swap_queue(receives);
  send_queue_.swap_queue(requests);
  std::swap(context_.attached, attached);
}

void Endpoint::reset() {
  require_state({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_DISCONNECTED});
  if (context_.state == DAT_EP_STATE_UNCONNECTED) return;
  // A new queue pair, so that no late packet of the old connection can reach the next.
  AttachedQp attached =
      create_queue_pair(context_.zone.get(), send_queue_.queue(), recv_queue_.queue(), context_.attributes);
  const std::lock_guard guard(context_.lock);
  connection_.reset();
  context_.attached = std::move(attached);
  send_queue_.reset();
  recv_queue_.queue().reset();
}

DAT_EP_PARAM Endpoint::query() {
  DAT_EP_PARAM parameters{};
  parameters.ia_handle = ia().consumer_handle();
  parameters.local_ia_address_ptr = ia().address();
  parameters.comm = {.domain = parameters.local_ia_address_ptr->sa_family,
                     .type = is_datagram() ? SOCK_DGRAM : SOCK_STREAM,
                     .protocol = is_datagram() ? IPPROTO_UDP : IPPROTO_TCP};
  parameters.srq_handle = handle_of(context_.srq);

  const std::lock_guard guard(context_.lock);
  const Resources now = resources();
  parameters.ep_state = context_.state;
  parameters.pz_handle = handle_of(now.zone);
  parameters.recv_evd_handle = handle_of(now.receive_evd);
  parameters.request_evd_handle = handle_of(now.request_evd);
  parameters.connect_evd_handle = handle_of(now.connection_evd);
  parameters.ep_attr = context_.attributes;
  connection_.describe(parameters);
  return parameters;
}

Endpoint::Activity Endpoint::activity() {
  const std::lock_guard guard(context_.lock);
  // A WQE that has completed is not outstanding, whether or not its event has been dequeued.
  return {.state = context_.state,
          .receives_idle = recv_queue_.is_idle(),
          .requests_idle = send_queue_.queue().is_idle()};
}

}  // namespace dapl
