#pragma once

#include <infiniband/verbs.h>

#include <span>

#include "common/util/no_cancellation.hpp"

/// The verbs of the data path, which run on the consumer's thread and under our locks. A driver may meet a
/// cancellation point in any of them: it rings its doorbell with write(), or prints a failed CQE.
namespace dapl::verbs::driver {

inline bool post_send(ibv_qp* queue_pair, ibv_send_wr& request) noexcept {
  const NoCancellation no_cancellation;
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(queue_pair, &request, &refused) == 0;
}

inline bool post_recv(ibv_qp* queue_pair, ibv_recv_wr& receive) noexcept {
  const NoCancellation no_cancellation;
  ibv_recv_wr* refused = nullptr;
  return ibv_post_recv(queue_pair, &receive, &refused) == 0;
}

inline bool post_srq_recv(ibv_srq* queue, ibv_recv_wr& receive) noexcept {
  const NoCancellation no_cancellation;
  ibv_recv_wr* refused = nullptr;
  return ibv_post_srq_recv(queue, &receive, &refused) == 0;
}

inline int poll_cq(ibv_cq* queue, std::span<ibv_wc> entries) noexcept {
  const NoCancellation no_cancellation;
  return ibv_poll_cq(queue, static_cast<int>(entries.size()), entries.data());
}

inline void req_notify_cq(ibv_cq* queue, bool solicited_only) noexcept {
  const NoCancellation no_cancellation;
  ibv_req_notify_cq(queue, solicited_only ? 1 : 0);
}

}  // namespace dapl::verbs::driver
