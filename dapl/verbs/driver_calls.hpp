#pragma once

#include <infiniband/verbs.h>

#include <span>

#include "common/util/no_cancellation.hpp"

namespace dapl::verbs {

/// The verbs of the data path, which run on the consumer's thread and under our locks. A driver may meet a
/// cancellation point in them: it rings its doorbell with write(), or prints a failed CQE. Holding a
/// cancellation off takes two atomic operations, so that is left out where a driver is known to meet none.
struct DriverCalls {
  bool post_send_is_cancellable = true;
  bool post_recv_is_cancellable = true;
  bool poll_cq_is_cancellable = true;

  bool post_send(ibv_qp* queue_pair, ibv_send_wr& request) const noexcept {
    ibv_send_wr* refused;
    return shielded_if(post_send_is_cancellable,
                       [&] { return ibv_post_send(queue_pair, &request, &refused); }) == 0;
  }

  bool post_recv(ibv_qp* queue_pair, ibv_recv_wr& receive) const noexcept {
    ibv_recv_wr* refused;
    return shielded_if(post_recv_is_cancellable,
                       [&] { return ibv_post_recv(queue_pair, &receive, &refused); }) == 0;
  }

  bool post_srq_recv(ibv_srq* queue, ibv_recv_wr& receive) const noexcept {
    ibv_recv_wr* refused;
    return shielded_if(post_recv_is_cancellable,
                       [&] { return ibv_post_srq_recv(queue, &receive, &refused); }) == 0;
  }

  int poll_cq(ibv_cq* queue, std::span<ibv_wc> entries) const noexcept {
    return shielded_if(poll_cq_is_cancellable,
                       [&] { return ibv_poll_cq(queue, static_cast<int>(entries.size()), entries.data()); });
  }

  static void req_notify_cq(ibv_cq* queue, bool solicited_only) noexcept {
    const NoCancellation no_cancellation;
    ibv_req_notify_cq(queue, solicited_only ? 1 : 0);
  }

 private:
  static int shielded_if(bool cancellable, const auto& call) noexcept {
    if (!cancellable) return call();
    const NoCancellation no_cancellation;
    return call();
  }
};

}  // namespace dapl::verbs
