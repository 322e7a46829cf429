#pragma once

#include "dapl/api/boundary.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

/// The posts and the dequeue, which are compiled for each device. They do not throw, and the devices let no
/// cancellation act, so they need no shield.
namespace dapl::api {

template <typename Device>
[[gnu::flatten]] DAT_RETURN ep_post_send(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                         DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find_in_slot<Endpoint>(handle);
  if (endpoint == nullptr) return record_cause_of(not_a<Endpoint>);
  return with_cause(
      endpoint->send_queue().post<Device>(Opcode::send, {count, segments, cookie, flags, 5}, [](Wqe&) {}));
}

template <typename Device, Opcode opcode>
[[gnu::flatten]] DAT_RETURN ep_post_rdma(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                         DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote,
                                         DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find_in_slot<Endpoint>(handle);
  if (endpoint == nullptr) return record_cause_of(not_a<Endpoint>);
  if (remote == nullptr) return record_cause_of(bad_argument(5));
  return with_cause(endpoint->send_queue().post<Device>(
      opcode, {count, segments, cookie, flags, 6}, [remote](Wqe& wqe) { set_remote_memory(wqe, *remote); }));
}

template <typename Device>
[[gnu::flatten]] DAT_RETURN ep_post_recv(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                         DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find_in_slot<Endpoint>(handle);
  if (endpoint == nullptr) return record_cause_of(not_a<Endpoint>);
  // A receive's other flags mean nothing, and clients pass what they pass to a send.
  const unsigned unsignalled = flags & DAT_COMPLETION_UNSIGNALLED_FLAG;
  return with_cause(endpoint->recv_queue().post<Device>({count, segments, cookie, unsignalled, 5}));
}

template <typename Device>
[[gnu::flatten]] DAT_RETURN srq_post_recv(DAT_SRQ_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                          DAT_DTO_COOKIE cookie) {
  auto* srq = find_in_slot<Srq>(handle);
  if (srq == nullptr) return record_cause_of(not_a<Srq>);
  return with_cause(srq->post<Device>({count, segments, cookie, DAT_COMPLETION_DEFAULT_FLAG, 0}));
}

template <typename Device>
[[gnu::flatten]] DAT_RETURN evd_dequeue(DAT_EVD_HANDLE handle, DAT_EVENT* event) {
  auto* evd = find_in_slot<Evd>(handle);
  if (evd == nullptr) return record_cause_of(not_a<Evd>);
  if (event == nullptr) return record_cause_of(bad_argument(2));
  return with_cause(evd->dequeue<Device>(*event));
}

/// `Device` is as AnyDevice.
template <typename Device>
void add_data_path_of(DAT_PROVIDER& table) {
  table.ep_post_send_func = ep_post_send<Device>;
  table.ep_post_rdma_write_func = ep_post_rdma<Device, Opcode::write>;
  table.ep_post_rdma_read_func = ep_post_rdma<Device, Opcode::read>;
  table.ep_post_recv_func = ep_post_recv<Device>;
  table.srq_post_recv_func = srq_post_recv<Device>;
  table.evd_dequeue_func = evd_dequeue<Device>;
}

/// Each provider defines this, for the device that its open_backend makes of `words`.
void add_data_path(DAT_PROVIDER& table, const DeviceString& words);

}  // namespace dapl::api
