#include "mpi_bridge/provider/msg/passive_endpoint.hpp"

#include <rdma/fi_cm.h>

namespace dapl::bridge::msg {
namespace {

constinit fi_ops_cm listener_operations = table<fi_ops_cm>([](fi_ops_cm& ops) {
  ops.setname = [](fid_t endpoint, void* address, std::size_t size) {
    return at_boundary([&] { PassiveEndpoint::of(endpoint).set_name(read_address(address, size)); });
  };
  ops.getname = [](fid_t endpoint, void* address, std::size_t* size) {
    return at_boundary([&] { return copy_address(PassiveEndpoint::of(endpoint).name(), address, size); });
  };
  ops.listen = [](fid_pep* endpoint) { return at_boundary([&] { PassiveEndpoint::of(endpoint).listen(); }); };
  ops.reject = [](fid_pep* endpoint, fid_t request, const void* data, std::size_t size) {
    return at_boundary([&] { PassiveEndpoint::of(endpoint).fabric().reject(request, bytes_of(data, size)); });
  };
  ops.getpeer = unsupported;
  ops.connect = unsupported;
  ops.accept = unsupported;
  ops.shutdown = unsupported;
  ops.join = unsupported;
});

}  // namespace

PassiveEndpoint::Reservation::Reservation(const Fabric& fabric, SocketAddress& address)
    : requests_(fabric, 1, DAT_EVD_CR_FLAG, FI_WAIT_NONE),
      service_point_(fabric.listen(address, requests_.handle())) {}

PassiveEndpoint::Reservation::~Reservation() {
  service_point_.reset();
  for (DAT_EVENT event; requests_.take(event);)
    dat_cr_reject(event.event_data.cr_arrival_event_data.cr_handle, 0, nullptr);
}

PassiveEndpoint::PassiveEndpoint(Fabric& fabric, const fi_info& info, void* context)
    : Object(context), fabric_(&fabric), info_(copy_info(&info)) {
  ops = &endpoint_operations<PassiveEndpoint>;
  cm = &listener_operations;
  set_name(read_address(info.src_addr, info.src_addrlen));
}

int PassiveEndpoint::bind(fid_t queue, std::uint64_t /*flags*/) {
  require(!events_, FI_EINVAL, "the endpoint has an event queue already");
  events_ = EventQueue::acquire(queue, *fabric_);
  return 0;
}

void PassiveEndpoint::set_name(const std::optional<SocketAddress>& address) {
  require(service_point_ == DAT_HANDLE_NULL, FI_EOPBADSTATE, "the endpoint has its port already");
  address_ = fabric_->local_address(address);
  reservation_.reset();
}

const SocketAddress& PassiveEndpoint::name() {
  if (address_.port() == 0 && events_) listen();
  if (address_.port() == 0) reservation_.emplace(*fabric_, address_);
  return address_;
}

void PassiveEndpoint::listen() {
  require(static_cast<bool>(events_), FI_ENOEQ, "an endpoint needs an event queue to listen");
  if (service_point_ != DAT_HANDLE_NULL) return;
  reservation_.reset();
  events_->attach(*this, [this](DAT_EVD_HANDLE events) {
    return service_point_ = fabric_->listen(address_, events).release();
  });
}

void PassiveEndpoint::close() {
  if (service_point_ != DAT_HANDLE_NULL) events_->detach(&fid, service_point_, dat_csp_free);
  delete this;
}

std::optional<EventQueue::Event> PassiveEndpoint::translate(const DAT_EVENT& event) {
  DAT_CR_HANDLE handle = event.event_data.cr_arrival_event_data.cr_handle;
  DAT_CR_PARAM request{};
  check(dat_cr_query(handle, DAT_CR_FIELD_ALL, &request), "read a connection request");
  const auto peer = SocketAddress::copy_of(request.remote_ia_address_ptr);
  auto cm_data = CmData::decode(request.private_data, request.private_data_size);
  if (!peer || !cm_data) {
    log_info("rejected a DAT program that is not this bridge");
    return std::nullopt;
  }
  Info info = copy_info(info_.get());
  set_source(*info, address_);
  set_destination(*info, *peer);
  info->handle = fabric_->add_request({handle, cm_data->cq_data_ring});
  return {{.type = FI_CONNREQ, .owner = &fid, .data = std::move(cm_data->data), .info = std::move(info)}};
}

}  // namespace dapl::bridge::msg
