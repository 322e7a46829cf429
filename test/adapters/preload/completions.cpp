#include "test/adapters/preload/completions.hpp"

#include <cstring>
#include <span>

#include "test/adapters/preload/async_events.hpp"
#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/posts.hpp"
#include "test/adapters/preload/profile.hpp"
#include "test/adapters/preload/queue_pairs.hpp"

namespace dapl::adapters {
namespace {

/// Soft-RoCE passes on the kernel's flags, whose bits are libibverbs' only for the first two.
unsigned translated_flags(unsigned flags) {
  constexpr unsigned kernels_with_invalidate = 1U << 2U;
  return (flags & (IBV_WC_GRH | IBV_WC_WITH_IMM)) |
         ((flags & kernels_with_invalidate) != 0 ? unsigned{IBV_WC_WITH_INV} : 0);
}

/// Only four fields of a failed completion are defined: libibverbs/man/ibv_poll_cq.3
void poison_undefined_fields(ibv_wc& entry) {
  const ibv_wc real = entry;
  std::memset(&entry, 0xaf, sizeof entry);  // Each flag is set, and the opcode looks like a receive's.
  entry.wr_id = real.wr_id;
  entry.status = real.status;
  entry.qp_num = real.qp_num;
  entry.vendor_err = real.vendor_err;
}

int take_remaining(std::deque<ibv_wc>& left, int room, ibv_wc* entries) {
  int count = 0;
  for (; count < room && !left.empty(); left.pop_front()) entries[count++] = left.front();
  return count;
}

}  // namespace

int poll_cq(ibv_cq* queue, int room, ibv_wc* entries) {
  Locked state;
  release_held_requests(state, queue->context);
  const auto dead = state->overrun.find(queue);
  const int count = dead != state->overrun.end() ? take_remaining(dead->second, room, entries)
                                                 : driver().ops.poll_cq(queue, room, entries);
  for (ibv_wc& entry : std::span(entries, static_cast<std::size_t>(std::max(count, 0)))) {
    entry.wc_flags = translated_flags(entry.wc_flags);
    if (entry.status == IBV_WC_SUCCESS) continue;
    poison_undefined_fields(entry);
    // The queue pair may have been reset since, and a datagram one survives a failed receive.
    ibv_qp* queue_pair = state.queue_pair(queue->context->device, entry.qp_num);
    if (queue_pair != nullptr && queue_pair->srq != nullptr && is_in_error(state, queue_pair))
      on_error_state(state, queue_pair);
  }
  return count;
}

bool on_overrun(Locked& state, ibv_cq* queue) {
  const auto [dead, is_new] = state->overrun.try_emplace(queue);
  if (!is_new) return false;
  ibv_wc entry{};
  while (std::ssize(dead->second) < queue->cqe && driver().ops.poll_cq(queue, 1, &entry) == 1)
    dead->second.push_back(entry);
  for (const auto& [queue_pair, known] : state->queue_pairs) {
    if (known.in_error || (queue_pair->send_cq != queue && queue_pair->recv_cq != queue)) continue;
    raise_event(state, queue_pair, IBV_EVENT_QP_FATAL);
    move_to_error(state, queue_pair);
  }
  return true;
}

DAPL_INTERPOSED ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context,
                                      ibv_comp_channel* channel, int comp_vector) {
  Locked state;
  const KernelAsyncFd swap(state, context);
  ibv_cq* queue = DAPL_REAL(ibv_create_cq)(context, cqe, cq_context, channel, comp_vector);
  state->overrun.erase(queue);  // A destroyed CQ may have had the same address.
  return queue;
}

DAPL_INTERPOSED int ibv_resize_cq(ibv_cq* cq, int cqe) {
  return profile().resizes_cqs ? DAPL_REAL(ibv_resize_cq)(cq, cqe) : EOPNOTSUPP;
}

}  // namespace dapl::adapters
