#include "dapl/core/connection/service_point.hpp"

#include "common/util/error.hpp"
#include "dapl/core/connection/connection_request.hpp"
#include "dapl/core/endpoint/endpoint_attributes.hpp"
#include "dapl/core/event/extension_event.hpp"

namespace dapl {

ServicePoint::ServicePoint(DAT_HANDLE_TYPE type, IaContext& ia, Tables tables, ServiceId service, Evd& evd)
    : Object(type, ia), tables_(tables), service_(service), evd_(&evd) {
  // With the error class, unlike for a qualifier that somebody else has; as in the reference.
  if (tables_.service_points.contains(service.qualifier)) {
    throw Error(failure(DAT_CONN_QUAL_IN_USE),
                text("cannot listen on qualifier {}: this IA does already", service.qualifier));
  }
  listener_ = ia.cm().listen(service.qualifier, *this);
  tables_.service_points.emplace(service.qualifier, this);
  ia.count(DCNT_IA_CM_LISTEN);
}

ServicePoint::~ServicePoint() { tables_.service_points.erase(service_.qualifier); }

status::Listener ServicePoint::status() const {
  return {.id = serial(),
          .type = type() == DAT_HANDLE_TYPE_PSP   ? "psp"
                  : type() == DAT_HANDLE_TYPE_RSP ? "rsp"
                                                  : "csp",
          .qualifier = service_.name,
          .port = ia().cm().port_for(service_.qualifier)};
}

void ServicePoint::on_request(std::unique_ptr<IncomingRequest> request) {
  ia().count(request->is_datagram() ? DCNT_IA_CM_AH_REQ_RX : DCNT_IA_CM_REQ_RX);
  const Outcome outcome = offer(request);
  if (outcome != Outcome::taken) ia().count(DCNT_IA_CM_ERR_REJ_TX);
  if (outcome != Outcome::backlog_full) return;
  ia().count(DCNT_IA_CM_ERR_REQ_FULLQ);
  log(Log::warnings, "{}: refused {} on qualifier {}: the EVD for requests is full", entry_name(),
      request->peer(), service_.qualifier);
}

const char* ServicePoint::entry_name() const noexcept { return ia().name(); }

ServicePoint::Outcome ServicePoint::offer(std::unique_ptr<IncomingRequest>& request) {
  if (is_used_up()) return Outcome::used_up;
  if (!evd_->has_room()) return Outcome::backlog_full;
  const bool datagram = request->is_datagram();
  DAT_EVENT event{};
  event.event_number = DAT_CONNECTION_REQUEST_EVENT;
  event.event_data.cr_arrival_event_data = {.sp_handle = {handle()},
                                            .local_ia_address_ptr = ia().address(),
                                            .conn_qual = service_.name,
                                            .cr_handle = adopt(request).handle(),
                                            .truncate_flag = DAT_FALSE};
  if (datagram) {
    event.event_number = static_cast<DAT_EVENT_NUMBER>(DAT_IB_UD_CONNECTION_REQUEST_EVENT);
    set_extension(event, extension_of(DAT_IB_UD_CONNECT_REQUEST, DAT_OP_SUCCESS));
  }
  ia().count(DCNT_IA_SP_CR);
  evd_->post(event);
  return Outcome::taken;
}

ConnectionRequest& ServicePoint::adopt(std::unique_ptr<IncomingRequest>& request) {
  return objects().create<ConnectionRequest>(objects(), request, service_);
}

void on_any_port(const IaContext& ia, const std::function<void(std::uint16_t port)>& create) {
  const PortRange& ports = ia.cm().info().automatic_ports;
  ports.take_one(failure(DAT_CONN_QUAL_UNAVAILABLE), [&](std::uint16_t port) {
    try {
      create(port);
      return true;
    } catch (const Error& error) {
      if (DAT_GET_TYPE(error.code()) != DAT_CONN_QUAL_IN_USE) throw;
      return false;
    }
  });
}

ConnectionRequest& Psp::adopt(std::unique_ptr<IncomingRequest>& request) {
  if (flags_ != DAT_PSP_PROVIDER_FLAG) return ServicePoint::adopt(request);
  DAT_EP_ATTR attributes = granted_attributes(nullptr, *ia().hca(), 1);
  if (request->is_datagram()) {
    attributes.service_type = datagram_service;
    attributes.max_message_size = ia().device().info().mtu;
  }
  auto& endpoint = objects().create<Endpoint>(Endpoint::Resources{}, attributes);
  try {
    ConnectionRequest& made = ServicePoint::adopt(request);
    made.hold(endpoint, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING);
    return made;
  } catch (...) {
    objects().destroy(endpoint);
    throw;
  }
}

DAT_PSP_PARAM Psp::query() const {
  return {.ia_handle = ia().consumer_handle(),
          .conn_qual = service().qualifier,
          .evd_handle = evd_handle(),
          .psp_flags = flags_};
}

Rsp::Rsp(IaContext& ia, Tables tables, DAT_CONN_QUAL qualifier, Evd& evd, Endpoint& endpoint)
    : ServicePoint(handle_type, ia, tables, {qualifier, qualifier}, evd),
      endpoint_handle_(endpoint.handle()),
      reserved_(&endpoint) {
  endpoint.connection().set_state(DAT_EP_STATE_RESERVED);
}

Rsp::~Rsp() {
  if (reserved_ != nullptr) reserved_->connection().set_state(DAT_EP_STATE_UNCONNECTED);
}

DAT_RSP_PARAM Rsp::query() const {
  return {.ia_handle = ia().consumer_handle(),
          .conn_qual = service().qualifier,
          .evd_handle = evd_handle(),
          .ep_handle = endpoint_handle_};
}

ConnectionRequest& Rsp::adopt(std::unique_ptr<IncomingRequest>& request) {
  ConnectionRequest& made = ServicePoint::adopt(request);
  made.hold(*std::exchange(reserved_, nullptr), DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
  return made;
}

DAT_CSP_PARAM Csp::query() {
  return {.ia_handle = ia().consumer_handle(),
          .comm = &comm_,
          .address_ptr = address_.get(),
          .evd_handle = evd_handle()};
}

}  // namespace dapl
