// The calls that post on an endpoint. They do not throw, and the devices let no cancellation act, so they
// need no shield.

#include "dapl/api/boundary.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl::api {
namespace {

template <Opcode opcode>
[[gnu::noinline]] DAT_RETURN post_any_message(Endpoint& endpoint, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                              DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  const PostArguments arguments{count, segments, cookie, flags, 5};
  if (opcode == Opcode::receive) return with_cause(endpoint.recv_queue().post(arguments));
  WorkRequest wr{.opcode = opcode};
  return with_cause(endpoint.send_queue().post(wr, arguments));
}

template <Opcode opcode>
auto& queue_for(Endpoint& endpoint) {
  if constexpr (opcode == Opcode::receive) {
    return endpoint.recv_queue();
  } else {
    return endpoint.send_queue();
  }
}

template <Opcode opcode>
[[gnu::flatten]] DAT_RETURN ep_post_message(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                            DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return with_cause(not_a<Endpoint>);
  if (count != 1 || segments == nullptr || flags != DAT_COMPLETION_DEFAULT_FLAG)
    return post_any_message<opcode>(*endpoint, count, segments, cookie, flags);
  auto& queue = queue_for<opcode>(*endpoint);
  if (!queue.try_fast_post(*segments))
    return post_any_message<opcode>(*endpoint, 1, segments, cookie, DAT_COMPLETION_DEFAULT_FLAG);
  return with_cause(queue.finish_fast_post(*segments, cookie));
}

DAT_RETURN ep_post_send_with_invalidate(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                        DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
                                        DAT_BOOLEAN invalidate, DAT_RMR_CONTEXT key) {
  if (invalidate == DAT_FALSE) return ep_post_message<Opcode::send>(handle, count, segments, cookie, flags);
  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (!endpoint->ia().device().info().has_endpoint_windows) return failure(DAT_MODEL_NOT_SUPPORTED);
  WorkRequest wr{.opcode = Opcode::send_invalidate, .rkey = key};
  return endpoint->send_queue().post(wr, {count, segments, cookie, flags, 5});
}

template <Opcode opcode>
DAT_RETURN ep_post_rdma(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                        DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote, DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (remote == nullptr) return bad_argument(5);
  WorkRequest wr = rdma_request(opcode, *remote);
  return endpoint->send_queue().post(wr, {count, segments, cookie, flags, 6});
}

DAT_RETURN ep_post_rdma_read_to_rmr(DAT_EP_HANDLE handle, const DAT_RMR_TRIPLET* local, DAT_DTO_COOKIE cookie,
                                    const DAT_RMR_TRIPLET* remote, DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (local == nullptr) return bad_argument(2);
  if (remote == nullptr) return bad_argument(4);
  return endpoint->send_queue().post_read_to_rmr(rdma_request(Opcode::read, *remote), *local,
                                                 {0, nullptr, cookie, flags, 5});
}

}  // namespace

void add_transfer_calls(DAT_PROVIDER& table) {
  table.ep_post_recv_func = ep_post_message<Opcode::receive>;
  table.ep_post_send_func = ep_post_message<Opcode::send>;
  table.ep_post_send_with_invalidate_func = recording_cause<ep_post_send_with_invalidate>;
  table.ep_post_rdma_write_func = recording_cause<ep_post_rdma<Opcode::write>>;
  table.ep_post_rdma_read_func = recording_cause<ep_post_rdma<Opcode::read>>;
  table.ep_post_rdma_read_to_rmr_func = recording_cause<ep_post_rdma_read_to_rmr>;
}

}  // namespace dapl::api
