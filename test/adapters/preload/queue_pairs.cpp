#include "test/adapters/preload/queue_pairs.hpp"

#include <algorithm>
#include <bit>

#include "test/adapters/preload/addressing.hpp"
#include "test/adapters/preload/async_events.hpp"
#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/iwarp.hpp"
#include "test/adapters/preload/memory.hpp"
#include "test/adapters/preload/ports.hpp"
#include "test/adapters/preload/posts.hpp"
#include "test/adapters/preload/profile.hpp"

namespace dapl::adapters {
namespace {

constexpr std::uint32_t soft_roce_max_inline = 512;

bool exceeds(std::uint32_t value, int most) { return value > static_cast<std::uint32_t>(most); }

std::uint32_t round_up(std::uint32_t value, std::uint32_t unit) { return (value + unit - 1) / unit * unit; }

// providers/mlx5/verbs.c: mlx5_calc_sq_size
std::optional<std::uint32_t> inline_in_blocks(const ibv_qp_init_attr& wanted) {
  constexpr std::uint32_t block = 64;
  constexpr std::uint32_t segment = 16;
  constexpr std::uint32_t inline_header = 4;
  constexpr std::uint32_t largest_wqe = 1024;
  const ibv_qp_cap& cap = wanted.cap;
  if (cap.max_inline_data > largest_wqe) return std::nullopt;
  const std::uint32_t overhead = wanted.qp_type == IBV_QPT_UD ? 64 : 192;  // On RC, room for a bind.
  const std::uint32_t inlined = cap.max_inline_data > 0 ? inline_header + cap.max_inline_data : 0;
  const std::uint32_t wqe = round_up(overhead + std::max({cap.max_send_sge * segment, inlined, 1U}), block);
  if (wqe > largest_wqe || exceeds(std::bit_ceil(cap.max_send_wr * wqe) / block, profile().max_qp_wr))
    return std::nullopt;
  return std::max(cap.max_inline_data, std::min(wqe - overhead - inline_header, soft_roce_max_inline));
}

/// The inline size that the driver grants, or nullopt if the create fails.
std::optional<std::uint32_t> granted_inline(const ibv_qp_init_attr& wanted) {
  const std::uint32_t asked = wanted.cap.max_inline_data;
  switch (profile().inline_rule) {
    case InlineRule::refused_above:
      return asked <= profile().max_inline ? std::optional(asked) : std::nullopt;
    case InlineRule::lowered:
      return std::min(asked, profile().max_inline);
    case InlineRule::in_blocks:
      return inline_in_blocks(wanted);
    default:
      return 0;
  }
}

bool is_within_limits(const ibv_qp_init_attr& wanted) {
  const auto fits = [](std::uint32_t depth, std::uint32_t segments) {
    return !exceeds(depth, profile().max_qp_wr) && !exceeds(segments, profile().max_sge);
  };
  return fits(wanted.cap.max_send_wr, wanted.cap.max_send_sge) &&
         (wanted.srq != nullptr || fits(wanted.cap.max_recv_wr, wanted.cap.max_recv_sge));
}

/// Returns 0 or an errno value.
int translate_attributes(ibv_context* context, ibv_qp_attr& attributes, int mask) {
  const auto sets = [mask](int field) { return (mask & field) != 0; };
  if ((sets(IBV_QP_MAX_DEST_RD_ATOMIC) && exceeds(attributes.max_dest_rd_atomic, profile().reads_in)) ||
      (sets(IBV_QP_MAX_QP_RD_ATOMIC) && exceeds(attributes.max_rd_atomic, profile().reads_out)) ||
      (sets(IBV_QP_PORT) && find_port(context, attributes.port_num) == nullptr)) {
    return EINVAL;
  }
  attributes.port_num = real_port;
  constexpr std::uint8_t max_finite_retries = 6;  // Only Soft-RoCE treats 7 as infinite.
  attributes.retry_cnt = std::min(attributes.retry_cnt, max_finite_retries);
  if (profile().is_iwarp()) attributes.rnr_retry = 0;  // sw/siw/siw_qp_rx.c
  return sets(IBV_QP_AV) ? translate_path(context, attributes.ah_attr) : 0;
}

}  // namespace

bool is_in_error(Locked& state, ibv_qp* queue_pair) {
  if (state->queue_pairs.at(queue_pair).in_error) return true;
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  return DAPL_REAL(ibv_query_qp)(queue_pair, &attributes, IBV_QP_STATE, &initial) == 0 &&
         attributes.qp_state == IBV_QPS_ERR;
}

void on_error_state(Locked& state, ibv_qp* queue_pair) {
  const auto found = state->queue_pairs.find(queue_pair);
  if (found == state->queue_pairs.end() || std::exchange(found->second.in_error, true)) return;
  if (queue_pair->srq == nullptr || !profile().sends_last_wqe) return;
  if (state->last_wqe_events++ == 0 || !sends_first_last_wqe_only())
    raise_event(state, queue_pair, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void move_to_error(Locked& state, ibv_qp* queue_pair) {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_ERR;
  modify_qp(state, queue_pair, attributes, IBV_QP_STATE);
}

int modify_qp(Locked& state, ibv_qp* queue_pair, ibv_qp_attr attributes, int mask) {
  const std::uint8_t port = attributes.port_num;
  if (const int error = translate_attributes(queue_pair->context, attributes, mask)) return error;
  release_held_requests(state, queue_pair->context);
  if (const int error = DAPL_REAL(ibv_modify_qp)(queue_pair, &attributes, mask)) return error;
  QueuePairState& known = state->queue_pairs.at(queue_pair);
  if ((mask & IBV_QP_PORT) != 0) known.port = port;
  if ((mask & IBV_QP_STATE) == 0) return 0;
  if (attributes.qp_state == IBV_QPS_RESET) known.in_error = false;
  if (attributes.qp_state == IBV_QPS_ERR) on_error_state(state, queue_pair);
  return 0;
}

DAPL_INTERPOSED ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  if (qp_init_attr->qp_type == IBV_QPT_UD && !profile().has_datagrams) return refuse(EOPNOTSUPP);
  if (!is_within_limits(*qp_init_attr)) return refuse(EINVAL);
  const std::optional<std::uint32_t> max_inline = granted_inline(*qp_init_attr);
  if (!max_inline) return refuse(EINVAL);

  ibv_qp_cap granted = qp_init_attr->cap;
  granted.max_inline_data = *max_inline;
  ibv_qp_init_attr wanted = *qp_init_attr;
  wanted.cap = granted;
  Locked state;
  const KernelAsyncFd swap(state, pd->context);
  ibv_qp* queue_pair = DAPL_REAL(ibv_create_qp)(pd, &wanted);
  if (queue_pair == nullptr) return nullptr;
  state->queue_pairs[queue_pair].granted = qp_init_attr->cap = granted;
  return queue_pair;
}

DAPL_INTERPOSED int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  Locked state;
  return modify_qp(state, qp, *attr, attr_mask);
}

DAPL_INTERPOSED int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask, ibv_qp_init_attr* init_attr) {
  if (const int error = DAPL_REAL(ibv_query_qp)(qp, attr, attr_mask, init_attr)) return error;
  const Locked state;
  const QueuePairState& known = state->queue_pairs.at(qp);
  attr->cap = init_attr->cap = known.granted;
  attr->port_num = attr->ah_attr.port_num = known.port;
  return 0;
}

DAPL_INTERPOSED int ibv_destroy_qp(ibv_qp* qp) {
  {
    Locked state;
    await_pending_connect(state, qp);
    if (auto known = state->queue_pairs.extract(qp)) drop_mirrors(known.mapped());
    retire_events(state, qp);
  }
  return DAPL_REAL(ibv_destroy_qp)(qp);  // Unlocked: it waits for the kernel's events to be acknowledged.
}

DAPL_INTERPOSED ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
  if (!profile().has_srqs) return refuse(EOPNOTSUPP);
  const ibv_srq_attr& wanted = srq_init_attr->attr;
  if (exceeds(wanted.max_wr, profile().max_qp_wr - 1) || exceeds(wanted.max_sge, profile().max_sge))
    return refuse(EINVAL);
  Locked state;
  const KernelAsyncFd swap(state, pd->context);
  return DAPL_REAL(ibv_create_srq)(pd, srq_init_attr);
}

DAPL_INTERPOSED int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask) {
  if ((srq_attr_mask & IBV_SRQ_MAX_WR) != 0 &&
      (!profile().resizes_srqs || exceeds(srq_attr->max_wr, profile().max_qp_wr - 1))) {
    return EINVAL;
  }
  return DAPL_REAL(ibv_modify_srq)(srq, srq_attr, srq_attr_mask);
}

}  // namespace dapl::adapters
