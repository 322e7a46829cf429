#include "datinfo/check/endpoint.hpp"

#include <algorithm>

namespace dapl::datinfo::check {
namespace {

constexpr DAT_COUNT connection_events = 8;

}  // namespace

Endpoint::Endpoint(const Ia& ia, const DAT_EP_ATTR& attributes, DAT_SRQ_HANDLE srq, DAT_PZ_HANDLE zone)
    : receives(ia.create_evd(attributes.max_recv_dtos, DAT_EVD_DTO_FLAG)),
      requests(ia.create_evd(attributes.max_request_dtos, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG)),
      connections(ia.create_evd(connection_events, DAT_EVD_CONNECTION_FLAG)) {
  if (zone == DAT_HANDLE_NULL) zone = ia.zone();
  if (srq == DAT_HANDLE_NULL) {
    expect_success(dat_ep_create(ia.get(), zone, receives, requests, connections, &attributes, &handle),
                   "dat_ep_create");
  } else {
    expect_success(
        dat_ep_create_with_srq(ia.get(), zone, receives, requests, connections, srq, &attributes, &handle),
        "dat_ep_create_with_srq");
  }
}

void Endpoint::receive(Segments into, std::uint64_t cookie) const {
  expect_success(
      dat_ep_post_recv(handle, into.count(), into.data(), {.as_64 = cookie}, DAT_COMPLETION_DEFAULT_FLAG),
      "dat_ep_post_recv");
}

void Endpoint::send(Segments from, std::uint64_t cookie, unsigned flags) const {
  expect_success(dat_ep_post_send(handle, from.count(), from.data(), {.as_64 = cookie},
                                  static_cast<DAT_COMPLETION_FLAGS>(flags)),
                 "dat_ep_post_send");
}

void Endpoint::write(Segments from, DAT_RMR_TRIPLET to, std::uint64_t cookie, unsigned flags) const {
  expect_success(dat_ep_post_rdma_write(handle, from.count(), from.data(), {.as_64 = cookie}, &to,
                                        static_cast<DAT_COMPLETION_FLAGS>(flags)),
                 "dat_ep_post_rdma_write");
}

void Endpoint::read(Segments into, DAT_RMR_TRIPLET from, std::uint64_t cookie) const {
  expect_success(dat_ep_post_rdma_read(handle, into.count(), into.data(), {.as_64 = cookie}, &from,
                                       DAT_COMPLETION_DEFAULT_FLAG),
                 "dat_ep_post_rdma_read");
}

Listener::Listener(const Ia& ia, DAT_PSP_FLAGS flags)
    : address(ia.limits().ia_address_ptr), requests(ia.create_evd(connection_events, DAT_EVD_CR_FLAG)) {
  DAT_PSP_HANDLE service_point = DAT_HANDLE_NULL;
  expect_success(dat_psp_create_any(ia.get(), &qualifier, requests, flags, &service_point),
                 "dat_psp_create_any");
}

DAT_RETURN Listener::connect(const Endpoint& from, Bytes data, DAT_QOS qos, DAT_CONNECT_FLAGS flags) const {
  // The connect times out before our wait does, so that the provider logs the cause.
  return dat_ep_connect(from.handle, address, qualifier, event_timeout * 9 / 10,
                        static_cast<DAT_COUNT>(data.size()), const_cast<std::uint8_t*>(data.data()), qos,
                        flags);
}

DAT_CR_HANDLE Listener::request_from(const Endpoint& from, Bytes data, unsigned event) const {
  expect_success(connect(from, data), "dat_ep_connect");
  return expect_event(requests, event).event_data.cr_arrival_event_data.cr_handle;
}

void establish(const Ia& ia, const Endpoint& active, const Endpoint& passive) {
  expect_success(dat_cr_accept(Listener(ia).request_from(active), passive.handle, 0, nullptr),
                 "dat_cr_accept");
  expect_event(active.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
  expect_event(passive.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

Connection::Connection(const Ia& ia, const DAT_EP_ATTR& of_active, const DAT_EP_ATTR& of_passive)
    : active(ia, of_active), passive(ia, of_passive) {
  establish(ia, active, passive);
  fence();
}

void Connection::send(Segments from, Segments into) const {
  std::size_t length = 0;
  for (const DAT_LMR_TRIPLET& segment : from) length += segment.segment_length;
  passive.receive(std::move(into));
  active.send(std::move(from));
  expect_completion(active.requests, 0, "a send");
  expect_received(passive.receives, 0, length);
}

void Connection::write(Segments from, DAT_RMR_TRIPLET to) const {
  active.write(std::move(from), to);
  expect_completion(active.requests, 0, "an RDMA write");
  fence();
}

void Connection::read(Segments into, DAT_RMR_TRIPLET from) const {
  active.read(std::move(into), from);
  expect_completion(active.requests, 0, "an RDMA read");
}

}  // namespace dapl::datinfo::check
