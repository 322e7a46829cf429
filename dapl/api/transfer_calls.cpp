// The posts that name an RMR. They are rare, and so reach the device by a virtual call.

#include "dapl/api/boundary.hpp"
#include "dapl/core/endpoint/endpoint.hpp"

namespace dapl::api {
namespace {

DAT_RETURN ep_post_send_with_invalidate(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                        DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
                                        DAT_BOOLEAN invalidate, DAT_RMR_CONTEXT key) {
  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  const Opcode opcode = invalidate == DAT_FALSE ? Opcode::send : Opcode::send_invalidate;
  if (opcode == Opcode::send_invalidate && !endpoint->ia().device().info().has_endpoint_windows)
    return failure(DAT_MODEL_NOT_SUPPORTED);
  return endpoint->send_queue().post<AnyDevice>(opcode, {count, segments, cookie, flags, 5},
                                                [key](Wqe& wqe) { wqe.rkey = key; });
}

DAT_RETURN ep_post_rdma_read_to_rmr(DAT_EP_HANDLE handle, const DAT_RMR_TRIPLET* local, DAT_DTO_COOKIE cookie,
                                    const DAT_RMR_TRIPLET* remote, DAT_COMPLETION_FLAGS flags) {
  auto* endpoint = find<Endpoint>(handle);
  if (endpoint == nullptr) return not_a<Endpoint>;
  if (local == nullptr) return bad_argument(2);
  if (remote == nullptr) return bad_argument(4);
  return endpoint->send_queue().post_read_to_rmr(*remote, *local, {0, nullptr, cookie, flags, 5});
}

}  // namespace

void add_transfer_calls(DAT_PROVIDER& table) {
  table.ep_post_send_with_invalidate_func = recording_cause<ep_post_send_with_invalidate>;
  table.ep_post_rdma_read_to_rmr_func = recording_cause<ep_post_rdma_read_to_rmr>;
}

}  // namespace dapl::api
