#pragma once

#include <infiniband/verbs.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace dapl::adapters {

/// What a driver does with the inline size that ibv_create_qp asks for.
enum class InlineRule {
  refused_above,  ///< The create fails above max_inline.
  lowered,        ///< The driver grants at most max_inline, and refuses a longer post.
  ignored,        ///< The driver grants none, ignores IBV_SEND_INLINE, and reads the buffer after the post.
  in_blocks,      ///< Inline data, segments and depth share max_qp_wr blocks of 64 bytes.
};

/// An adapter and its driver. Where Soft-RoCE's own limit is the lower one, that holds.
struct Profile {
  std::string_view name;
  std::uint32_t vendor_id = 0;
  ibv_transport_type transport = IBV_TRANSPORT_IB;
  std::string_view ports = "ethernet:100";  ///< As in DAPL_TEST_PORTS; see ports.hpp.
  bool requires_grh = false;
  std::uint32_t max_message = 1U << 30U;

  int max_qp_wr = 32768;
  int max_sge = 30;
  int max_sge_rd = 30;
  int reads_in = 16;
  int reads_out = 16;
  InlineRule inline_rule = InlineRule::refused_above;
  std::uint32_t max_inline = 0;

  unsigned window_flags = 0;  ///< What ibv_query_device claims.
  bool reports_max_mw = false;
  bool allocates_windows = false;  ///< Those of the types that are claimed.
  bool has_atomics = true;
  bool has_datagrams = true;
  bool has_srqs = true;
  bool resizes_srqs = false;
  bool resizes_cqs = true;
  bool sends_last_wqe = true;

  bool inlines_first_segment_only = false;
  bool takes_empty_receive_segment_for_2_gib = false;

  [[nodiscard]] bool is_iwarp() const { return transport == IBV_TRANSPORT_IWARP; }
};

/// The profile that DAPL_TEST_PROFILE names.
const Profile& profile();

/// DAPL_TEST_LAST_WQE=first: only the process's first queue pair to owe IBV_EVENT_QP_LAST_WQE_REACHED sends
/// it.
bool sends_first_last_wqe_only();

/// DAPL_TEST_TCP=stalled: an iWARP send completes at once, but stays in the socket until a read follows it.
bool tcp_is_stalled();

/// DAPL_TEST_LOST: ucm's operations, a digit each. The first copy of each such message is lost.
std::string lost_ucm_operations();
/// DAPL_TEST_LOSS=failure: their sends fail, which stops the queue pair.
bool loses_by_failure();

/// DAPL_TEST_MPA_TIMEOUT_MS: for how long an unanswered iWARP connect holds up the destruction of its id and
/// its queue pair.
std::chrono::milliseconds mpa_timeout();

}  // namespace dapl::adapters
