#include "dapltest/dat/listener.hpp"

namespace dapltest {
namespace {

DAT_RETURN reject(DAT_CR_HANDLE request) { return dat_cr_reject(request, 0, nullptr); }

DAT_CR_HANDLE request_in(const DAT_EVENT& arrival) {
  return arrival.event_data.cr_arrival_event_data.cr_handle;
}

}  // namespace

ConnectionRequest::ConnectionRequest(const DAT_EVENT& arrival) : request_(request_in(arrival), {reject}) {
  DAT_CR_PARAM parameters{};
  check(dat_cr_query(request_.get(), DAT_CR_FIELD_ALL, &parameters), "query a connection request");
  peer_ = Address(*parameters.remote_ia_address_ptr).to_string();
  if (parameters.private_data_size > 0) {
    private_data_.assign(static_cast<const char*>(parameters.private_data),
                         static_cast<std::size_t>(parameters.private_data_size));
  }
  has_endpoint_ = parameters.local_ep_handle != nullptr;
}

void ConnectionRequest::accept(DAT_EP_HANDLE endpoint) {
  check(dat_cr_accept(request_.get(), has_endpoint_ ? nullptr : endpoint, 0, nullptr), "accept a connection");
  static_cast<void>(request_.release());
}

Listener::Listener(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_COUNT backlog, DAT_EP_HANDLE reserved_for)
    : requests_(ia, backlog, DAT_EVD_CR_FLAG),
      service_point_(create_service_point(ia, qualifier, requests_.handle(), reserved_for)) {}

Listener::~Listener() {
  service_point_.reset();
  DAT_EVENT arrival{};
  while (dat_evd_dequeue(requests_.handle(), &arrival) == DAT_SUCCESS) reject(request_in(arrival));
}

std::optional<ConnectionRequest> Listener::try_take() {
  const auto arrival = requests_.try_take();
  if (!arrival) return std::nullopt;
  return ConnectionRequest(*arrival);
}

ConnectionRequest Listener::take(const WaitOptions& wait) {
  return ConnectionRequest(requests_.take(wait, "a connection request"));
}

}  // namespace dapltest
