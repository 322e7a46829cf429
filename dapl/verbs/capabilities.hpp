#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "dapl/verbs/driver_calls.hpp"

namespace dapl::verbs {

/// What an adapter and its driver can really do. ibv_query_device says too much for some, too little for
/// others, and nothing of several of these; so they are tried.
struct Capabilities {
  /// The deepest queues of a queue pair that has `usual_segments`.
  std::uint32_t max_depth;
  /// Of a shallow queue pair, and no more than DAPL_MAX_INLINE.
  std::uint32_t max_inline;
  bool resizes_cq;
  bool has_type_1_windows;
  bool has_type_2_windows;
  bool has_datagrams;
  /// A queue pair with an SRQ gives IBV_EVENT_QP_LAST_WQE_REACHED once it is stopped.
  bool reports_last_wqe;

  /// A send finds a receive or breaks the connection, and completes when TCP has taken it. A read's sink
  /// needs the remote write right. The error state resets the connection, and a pending connect cannot be
  /// given up.
  bool is_iwarp;

  /// By the vendor, from the sources of rdma-core's drivers.
  DriverCalls driver;

  // Soft-RoCE's quirks, which only traffic would show:

  bool shares_across_domains;  // Soft-RoCE checks an SRQ receive in the queue pair's PD.
  std::uint8_t max_retries;    // Soft-RoCE takes 7 for endless, so no connection would time out.

  static constexpr std::uint32_t usual_segments = 4;
};

/// Probes the capabilities once in a process for each device, before anything else reads the context's
/// events.
Capabilities capabilities_of(ibv_context* context, const ibv_device_attr& device, std::uint8_t port);

/// With as much of `wanted.cap.max_inline_data` as the adapter has at that depth, which is then stored there.
/// Null, with errno set, if it fails even with none.
ibv_qp* create_queue_pair(ibv_pd* domain, ibv_qp_init_attr& wanted);

}  // namespace dapl::verbs
