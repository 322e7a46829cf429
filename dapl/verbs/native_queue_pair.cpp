#include "dapl/verbs/native_queue_pair.hpp"

#include <algorithm>
#include <bit>

#include "dapl/verbs/completion_queue.hpp"
#include "dapl/verbs/memory.hpp"
#include "dapl/verbs/shared_queue.hpp"

namespace dapl::verbs {
namespace {

/// What two of our own ends tell each other beyond what the reference does.
struct Details {
  std::array<std::uint8_t, 16> best_gid;
  std::uint8_t best_gid_type;
  std::uint8_t needs_grh;
  std::array<std::uint8_t, 14> reserved;
};

bool needs_grh(const QueuePairAddress& peer) {
  return peer.details && std::bit_cast<Details>(*peer.details).needs_grh != 0;
}

VerbsCompletionQueue& cq_of(const QueuePairSpec::Queue& queue) {
  return static_cast<VerbsCompletionQueue&>(queue.completions);
}

/// Our source GID and the peer's. The rule is symmetric, so both ends come to the same pair.
std::pair<Port::Gid, Port::Gid> choose_gids(const Port::State& own, const QueuePairAddress& peer) {
  if (peer.details) {
    const auto details = std::bit_cast<Details>(*peer.details);
    const Port::Gid best{.bytes = details.best_gid, .index = 0, .type = details.best_gid_type};
    if (best.type == own.best_gid.type && best.is_ipv4() == own.best_gid.is_ipv4())
      return {own.best_gid, best};
  }
  return {own.first_gid, {.bytes = peer.gid, .index = 0, .type = own.first_gid.type}};
}

}  // namespace

NativeQueuePair::NativeQueuePair(DeviceContext& device, const QueuePairSpec& spec, ibv_qp_type type)
    : device_(device), observer_(spec.observer), max_inline_(device.max_inline) {
  // No query gives the inline limit, which also depends on the depth.
  constexpr std::uint32_t least_useful_inline = 32;
  for (;; max_inline_ = max_inline_ > least_useful_inline ? std::bit_floor(max_inline_ - 1) : 0) {
    ibv_qp_init_attr wanted{};
    wanted.qp_context = this;
    wanted.send_cq = cq_of(spec.requests).get();
    wanted.recv_cq = cq_of(spec.receives).get();
    wanted.srq = spec.shared != nullptr ? static_cast<VerbsSharedQueue*>(spec.shared)->get() : nullptr;
    wanted.cap = {.max_send_wr = spec.requests.depth,
                  .max_recv_wr = std::max(spec.receives.depth, 1U),
                  .max_send_sge = std::max(spec.requests.segments, 1U),
                  .max_recv_sge = std::max(spec.receives.segments, 1U),
                  .max_inline_data = max_inline_};
    wanted.qp_type = type;
    queue_pair_.reset(ibv_create_qp(static_cast<VerbsDomain&>(spec.domain).get(), &wanted));
    if (queue_pair_) break;
    if (max_inline_ == 0) throw pinning_error("create a queue pair", errno, DAT_RESOURCE_TEP);
  }

  ibv_qp_attr initial{};
  initial.qp_state = IBV_QPS_INIT;
  initial.pkey_index = port().partition_index();
  initial.port_num = port().number();
  initial.qkey = datagram_key;
  initial.qp_access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  if (device.has_atomics) initial.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
  modify(initial, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                      (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
  cq_of(spec.requests).watch_for_failures();
}

void NativeQueuePair::stop() noexcept {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_ERR;
  refused_to_stop_ = ibv_modify_qp(get(), &attributes, IBV_QP_STATE) != 0;
}

QueuePair::Drain NativeQueuePair::drain() const noexcept {
  if (refused_to_stop_) return QueuePair::Drain::device_lost;
  const bool may_hold_receive = get()->srq != nullptr && could_receive_ && !reached_last_wqe_;
  return may_hold_receive && device_.awaits_last_wqe ? QueuePair::Drain::flushing : QueuePair::Drain::done;
}

void NativeQueuePair::modify(ibv_qp_attr& attributes, int mask) {
  if (const int error = ibv_modify_qp(queue_pair_.get(), &attributes, mask)) {
    throw os_error(attributes.qp_state == IBV_QPS_RTR ? "set the queue pair's path to the peer"
                                                      : "change the queue pair's state",
                   error);
  }
  if (attributes.qp_state == IBV_QPS_RTR) could_receive_ = true;
}

QueuePairAddress NativeQueuePair::address() const {
  const Port::State& port = device_.port.usable_state();
  const Details details{.best_gid = port.best_gid.bytes,
                        .best_gid_type = port.best_gid.type,
                        .needs_grh = port.needs_grh,
                        .reserved = {}};
  return {.number = get()->qp_num,
          .lid = port.lid,
          .gid = port.first_gid.bytes,
          .mtu_code = static_cast<std::uint8_t>(port.mtu),
          .details = std::bit_cast<QueuePairAddress::Details>(details)};
}

ibv_ah_attr NativeQueuePair::path_to(const QueuePairAddress& peer) const {
  const Port::State& port = device_.port.usable_state();
  const PathSettings& settings = device_.port.settings();
  const PathAttributes attributes = settings.attributes_for(peer, port.mtu);
  ibv_ah_attr path{};
  path.dlid = peer.lid;
  path.sl = attributes.service_level;
  path.static_rate = attributes.rate_code;
  path.port_num = device_.port.number();
  if (port.needs_grh || needs_grh(peer)) {
    const auto [source, destination] = choose_gids(port, peer);
    path.is_global = 1;
    std::ranges::copy(destination.bytes, path.grh.dgid.raw);
    path.grh.sgid_index = source.index;
    path.grh.hop_limit = settings.hop_limit;
    path.grh.traffic_class = settings.traffic_class;
  }
  return path;
}

void NativeQueuePair::on_error(ibv_qp* queue_pair, const char* cause) noexcept {
  static_cast<NativeQueuePair*>(queue_pair->qp_context)->observer_.on_broken(cause);
}

void NativeQueuePair::on_last_wqe(ibv_qp* queue_pair) noexcept {
  static_cast<NativeQueuePair*>(queue_pair->qp_context)->reached_last_wqe_ = true;
}

}  // namespace dapl::verbs
