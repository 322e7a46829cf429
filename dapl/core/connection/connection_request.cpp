#include "dapl/core/connection/connection_request.hpp"

#include "common/util/error.hpp"
#include "dapl/core/connection/service_point.hpp"
#include "dapl/status/waits.hpp"

namespace dapl {

ConnectionRequest::ConnectionRequest(IaContext& ia, ObjectTable& objects,
                                     std::unique_ptr<IncomingRequest>& request, ServiceId service)
    : Object(handle_type, ia),
      objects_(objects),
      request_(std::move(request)),
      service_(service),
      peer_(request_->peer()),
      peer_port_(peer_.port()) {
  private_data_.assign(request_->private_data());
}

ConnectionRequest::~ConnectionRequest() {
  if (held_ == nullptr) return;
  held_->is_tentative() ? objects_.destroy(*held_) : held_->connection().set_state(DAT_EP_STATE_UNCONNECTED);
}

void ConnectionRequest::hold(Endpoint& endpoint, DAT_EP_STATE state) noexcept {
  held_ = &endpoint;
  endpoint.connection().set_state(state);
}

void ConnectionRequest::accept(Endpoint* endpoint, PrivateData data) {
  constexpr DAT_RETURN wrong_endpoint = failure(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);
  if (held_ != nullptr) {
    require(endpoint == nullptr || endpoint == held_, wrong_endpoint,
            "the request has an endpoint of its own");
    endpoint = held_;
  } else {
    require(endpoint != nullptr, wrong_endpoint, "the request needs an endpoint");
    endpoint->require_state({DAT_EP_STATE_UNCONNECTED});
  }
  require(endpoint->is_datagram() == request_->is_datagram(), wrong_endpoint,
          "only one of the request and the endpoint is for datagrams");
  endpoint->connection().require_connectable();
  endpoint->connection().accept(*request_, service_, data);
  held_ = nullptr;
  ia().count(DCNT_IA_SP_CR_ACCEPTED);
}

void ConnectionRequest::reject(PrivateData data) {
  request_->reject(data);
  ia().count(DCNT_IA_SP_CR_REJECTED);
  ia().count(DCNT_IA_CM_USER_REJ_TX);
}

void ConnectionRequest::hand_off(ServicePoint& service_point) {
  const ServicePoint::Outcome outcome = service_point.offer(request_);
  require(outcome != ServicePoint::Outcome::used_up, bad_argument(2),
          "that service point has had its request");
  require(outcome != ServicePoint::Outcome::backlog_full,
          failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD), "that service point's EVD is full");
}

DAT_CR_PARAM ConnectionRequest::query() {
  const std::span<std::byte> data = private_data_.bytes();
  return {.remote_ia_address_ptr = peer_.get(),
          .remote_port_qual = peer_port_,
          .private_data_size = static_cast<DAT_COUNT>(data.size()),
          .private_data = data.data(),
          .local_ep_handle = held_ != nullptr ? held_->handle() : DAT_HANDLE_NULL};
}

status::Connection ConnectionRequest::status() const {
  constexpr WaitReason wait = status::waits_for::own_accept;
  return {.id = serial(),
          .state = "requested",
          .role = "passive",
          .peer = request_->peer().host(),
          .qualifier = service_.name,
          .waits_for = wait.id,
          .cause = wait.cause};
}

}  // namespace dapl
