#include "test/adapters/preload/posts.hpp"

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "test/adapters/preload/async_events.hpp"
#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/memory.hpp"
#include "test/adapters/preload/profile.hpp"
#include "test/adapters/preload/queue_pairs.hpp"

namespace dapl::adapters {
namespace {

/// No region has this key, so the transfer fails as the adapter's would.
constexpr std::uint32_t invalid_key = 0xffffffff;

std::vector<ibv_sge> segments_of(const auto& work) { return {work.sg_list, work.sg_list + work.num_sge}; }

void point_at(auto& work, std::vector<ibv_sge>& segments) {
  work.next = nullptr;
  work.sg_list = segments.data();
  work.num_sge = static_cast<int>(segments.size());
}

template <typename Work>
int post_each(Work* list, Work** refused, auto post) {
  for (Work* work = list; work != nullptr; work = work->next) {
    if (const int error = post(*work)) {
      *refused = work;
      return error;
    }
  }
  return 0;
}

// providers/cxgb4/qp.c
bool refuses_posts(Locked& state, ibv_qp* queue_pair) {
  return profile().is_iwarp() && is_in_error(state, queue_pair);
}

bool has_opcode(ibv_wr_opcode opcode) {
  switch (opcode) {
    case IBV_WR_ATOMIC_CMP_AND_SWP:
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      return profile().has_atomics;
    case IBV_WR_SEND_WITH_IMM:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      return !profile().is_iwarp();
    case IBV_WR_BIND_MW:
      return profile().allocates_windows;
    default:
      return true;
  }
}

bool fits(const HeldRequest& work, const ibv_qp_cap& granted) {
  const std::size_t count = work.segments.size();
  if (count > granted.max_send_sge) return false;
  if (work.request.opcode == IBV_WR_RDMA_READ) return std::cmp_less_equal(count, profile().max_sge_rd);
  const auto add = [](std::uint64_t sum, const ibv_sge& segment) { return sum + segment.length; };
  return (work.request.send_flags & IBV_SEND_INLINE) == 0 ||
         std::accumulate(work.segments.begin(), work.segments.end(), std::uint64_t{0}, add) <=
             granted.max_inline_data;
}

void apply_iwarp_read_rules(Locked& state, const ibv_pd* domain, HeldRequest& read) {
  read.request.send_flags &= ~unsigned{IBV_SEND_FENCE};  // providers/cxgb4/qp.c
  for (ibv_sge& sink : read.segments) {                  // The response is a remote write: core/rw.c
    if (sink.length > 0 && !allows_remote_write(state, domain, sink.lkey)) sink.lkey = invalid_key;
  }
}

int give_to_driver(ibv_qp* queue_pair, HeldRequest& work) {
  point_at(work.request, work.segments);
  ibv_send_wr* refused = nullptr;
  return driver().ops.post_send(queue_pair, &work.request, &refused);
}

int post_to_stalled_socket(ibv_qp* queue_pair, QueuePairState& known, HeldRequest& work) {
  if (work.request.opcode == IBV_WR_SEND) {
    HeldRequest placeholder{work.request, {}};  // An empty write, for the sake of its completion.
    placeholder.request.opcode = IBV_WR_RDMA_WRITE;
    work.request.send_flags &= ~unsigned{IBV_SEND_SIGNALED};
    known.in_socket.push_back(std::move(work));
    return give_to_driver(queue_pair, placeholder);
  }
  for (; work.request.opcode == IBV_WR_RDMA_READ && !known.in_socket.empty(); known.in_socket.pop_front()) {
    if (const int error = give_to_driver(queue_pair, known.in_socket.front())) return error;
  }
  return give_to_driver(queue_pair, work);
}

void lose_ucm_message_once(QueuePairState& known, HeldRequest& work) {
  constexpr std::uint32_t header_size = 148;
  constexpr std::size_t name_size = 16;  // The version, the operation, both ports and both QPNs.
  const std::string operations = lost_ucm_operations();
  if (operations.empty() || work.segments.size() != 1 || work.segments.front().length < header_size) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::string name(reinterpret_cast<const char*>(work.segments.front().addr), name_size);
  const auto operation = static_cast<unsigned char>(name[3]);
  const bool is_lost = operations.find(std::to_string(operation)) != std::string::npos;
  if (!name.starts_with(std::string_view("\0\x09\0", 3)) || !is_lost) return;
  if (!known.lost.insert(name).second) return;
  if (loses_by_failure()) {
    work.segments.front().lkey = invalid_key;
  } else {
    work.request.wr.ud.remote_qkey ^= 1U;  // The receiver drops it, and the sender cannot tell.
  }
  std::fprintf(stderr, "adapter profile: lost operation %u\n", operation);
}

int post_request(Locked& state, ibv_qp* queue_pair, const ibv_send_wr& request) {
  QueuePairState& known = state->queue_pairs.at(queue_pair);
  HeldRequest work{request, segments_of(request)};
  const bool reads_later = profile().inline_rule == InlineRule::ignored;
  if (reads_later) work.request.send_flags &= ~unsigned{IBV_SEND_INLINE};
  if (!has_opcode(request.opcode) || !fits(work, known.granted) || refuses_posts(state, queue_pair))
    return EINVAL;
  if ((request.send_flags & IBV_SEND_INLINE) != 0 && profile().inlines_first_segment_only)
    work.segments.resize(std::min<std::size_t>(work.segments.size(), 1));
  if (request.opcode == IBV_WR_RDMA_READ && profile().is_iwarp())
    apply_iwarp_read_rules(state, queue_pair->pd, work);
  if (queue_pair->qp_type == IBV_QPT_UD) lose_ucm_message_once(known, work);
  if (tcp_is_stalled()) return post_to_stalled_socket(queue_pair, known, work);

  // Only a queue pair that is ready is sure to take the request later.
  if (!reads_later || queue_pair->state != IBV_QPS_RTS) return give_to_driver(queue_pair, work);
  if (known.held.size() >= known.granted.max_send_wr) return ENOMEM;
  if (known.held.empty()) start_timer(state, queue_pair->context);
  known.held.push_back(std::move(work));
  return 0;
}

/// To the adapter a length of 0 means 2 GiB, and providers/mlx4/qp.c makes up for that only in sends.
std::vector<ibv_sge> scatter_list_of(const ibv_recv_wr& receive) {
  std::vector<ibv_sge> segments = segments_of(receive);
  for (ibv_sge& segment : segments) {
    if (segment.length == 0 && profile().takes_empty_receive_segment_for_2_gib)
      segment = {.addr = segment.addr, .length = 1U << 30U, .lkey = invalid_key};
  }
  return segments;
}

template <typename Queue>
int post_receive(int (*post)(Queue*, ibv_recv_wr*, ibv_recv_wr**), Queue* queue, ibv_recv_wr receive,
                 std::vector<ibv_sge> segments) {
  point_at(receive, segments);
  ibv_recv_wr* refused = nullptr;
  return post(queue, &receive, &refused);
}

}  // namespace

int post_send(ibv_qp* queue_pair, ibv_send_wr* requests, ibv_send_wr** refused) {
  Locked state;
  return post_each(requests, refused,
                   [&](const ibv_send_wr& request) { return post_request(state, queue_pair, request); });
}

int post_recv(ibv_qp* queue_pair, ibv_recv_wr* receives, ibv_recv_wr** refused) {
  Locked state;
  const std::uint32_t most = state->queue_pairs.at(queue_pair).granted.max_recv_sge;
  return post_each(receives, refused, [&](const ibv_recv_wr& receive) {
    if (std::cmp_greater(receive.num_sge, most) || refuses_posts(state, queue_pair)) return EINVAL;
    return post_receive(driver().ops.post_recv, queue_pair, receive, scatter_list_of(receive));
  });
}

int post_srq_recv(ibv_srq* queue, ibv_recv_wr* receives, ibv_recv_wr** refused) {
  Locked state;
  return post_each(receives, refused, [&](const ibv_recv_wr& receive) {
    if (receive.num_sge > profile().max_sge) return EINVAL;
    std::vector<ibv_sge> segments = scatter_list_of(receive);
    mirror_for_other_domain(state, queue, segments);
    return post_receive(driver().ops.post_srq_recv, queue, receive, std::move(segments));
  });
}

void release_held_requests(Locked& state, const ibv_context* context) {
  if (profile().inline_rule != InlineRule::ignored) return;
  for (auto& [queue_pair, known] : state->queue_pairs) {
    if (queue_pair->context != context) continue;
    for (; !known.held.empty(); known.held.pop_front()) {
      if (const int error = give_to_driver(queue_pair, known.held.front()))
        die("Soft-RoCE refuses a request that was held back, with error " + std::to_string(error));
    }
  }
}

}  // namespace dapl::adapters
