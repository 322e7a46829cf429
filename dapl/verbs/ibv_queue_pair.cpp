#include "dapl/verbs/ibv_queue_pair.hpp"

#include <algorithm>

#include "common/util/copy_few.hpp"
#include "common/util/settings.hpp"
#include "dapl/verbs/memory.hpp"
#include "dapl/verbs/srq.hpp"

namespace dapl::verbs {
namespace {

CqShare share_of(const QueuePairSpec::Queue& queue, bool from_srq) {
  // A queue pair that stops flushes at most the one shared receive that it holds.
  return static_cast<VerbsCompletionQueue&>(queue.completions).share(from_srq ? 1 : queue.depth(), from_srq);
}

Error cannot_create(const ibv_qp_cap& wanted, int error) {
  // Each is within its own limit, but on mlx5 and others the two together size the queue.
  if (error != EINVAL) return pinning_error("create a queue pair", error, DAT_RESOURCE_TEP);
  return {failure(DAT_MODEL_NOT_SUPPORTED),
          text("the adapter has no queue pair for {} requests of {} segments and {} receives of {}",
               wanted.max_send_wr, wanted.max_send_sge, wanted.max_recv_wr, wanted.max_recv_sge)};
}

}  // namespace

void modify(ibv_qp* queue_pair, ibv_qp_attr& attributes, int mask) {
  if (const int error = ibv_modify_qp(queue_pair, &attributes, mask)) {
    throw os_error(attributes.qp_state == IBV_QPS_RTR ? "set the queue pair's path to the peer"
                                                      : "change the queue pair's state",
                   error);
  }
}

IbvQueuePair::IbvQueuePair(DeviceContext& device, const QueuePairSpec& spec, ibv_qp_type type)
    : device_(device),
      observer_(spec.observer),
      driver_(device.capabilities.driver),
      small_size_(device.small_size),
      requests_cq_(share_of(spec.requests, false)),
      receives_cq_(share_of(spec.receives, spec.srq != nullptr)) {
  ibv_pd* domain = static_cast<VerbsDomain&>(spec.domain).get();
  ibv_qp_init_attr wanted{};
  wanted.qp_context = this;
  wanted.send_cq = requests_cq_.queue.get();
  wanted.recv_cq = receives_cq_.queue.get();
  wanted.srq = spec.srq != nullptr ? static_cast<VerbsSrq*>(spec.srq)->get() : nullptr;
  wanted.cap = {.max_send_wr = spec.requests.depth(),
                .max_recv_wr = std::max(spec.receives.depth(), 1U),
                .max_send_sge = std::max(spec.request_segments, 1U),
                .max_recv_sge = std::max(spec.receives.wqes.size().segments, 1U),
                .max_inline_data = device.capabilities.max_inline};
  wanted.qp_type = type;
  queue_pair_.reset(create_queue_pair(domain, wanted));
  if (!queue_pair_) throw cannot_create(wanted.cap, errno);
  max_inline_ = wanted.cap.max_inline_data;
  if (max_inline_ < small_size_) bounce_.emplace(domain, spec.requests.depth(), small_size_);

  ibv_qp_attr initial{};
  initial.qp_state = IBV_QPS_INIT;
  initial.pkey_index = port().partition_index();
  initial.port_num = port().number();
  initial.qkey = ud_qkey;
  initial.qp_access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  if (device.has_atomics) initial.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
  modify(initial, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                      (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
  requests_cq_.queue.watch_for_failures();
}

// Inline data is gathered here too: of several segments, some releases of irdma's driver send only the first.
[[gnu::noinline]] bool IbvQueuePair::post_copy(Wqe& wqe, ibv_send_wr& request) noexcept {
  if (wqe.length == 0) return post(request);
  std::array<std::byte, setting::greatest_inline> gathered;
  const bool fits_inline = wqe.length <= max_inline_;
  std::byte* place = fits_inline ? gathered.data() : bounce_->slot();
  ibv_sge copy{.addr = reinterpret_cast<std::uintptr_t>(place),
               .length = wqe.length,
               .lkey = fits_inline ? 0 : bounce_->lkey()};
  for (const Sge& segment : wqe.segments()) {
    const std::byte* source = bytes_at(segment.virtual_address);
    const std::size_t size = segment.segment_length;
    if (size <= few_bytes) {
      copy_few(place, source, size);
    } else {
      std::memcpy(place, source, size);
    }
    place += size;
  }
  request.sg_list = &copy;
  request.num_sge = 1;
  if (fits_inline) request.send_flags |= IBV_SEND_INLINE;
  const bool posted = post(request);
  request.sg_list = nullptr;
  if (posted && !fits_inline) bounce_->advance();
  return posted;
}

bool IbvQueuePair::has_stopped() const noexcept {
  const NoCancellation no_cancellation;
  ibv_qp_attr attributes{};
  ibv_qp_init_attr unused{};
  // On iWARP, SQD and SQE are steps of the connection's end.
  return ibv_query_qp(get(), &attributes, IBV_QP_STATE, &unused) != 0 || attributes.qp_state == IBV_QPS_ERR ||
         (capabilities().is_iwarp &&
          (attributes.qp_state == IBV_QPS_SQD || attributes.qp_state == IBV_QPS_SQE));
}

void IbvQueuePair::stop() noexcept {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_ERR;
  refused_to_stop_ = ibv_modify_qp(get(), &attributes, IBV_QP_STATE) != 0;
}

QueuePair::Drain IbvQueuePair::drain() const noexcept {
  if (refused_to_stop_) return QueuePair::Drain::device_lost;
  const bool may_hold_receive = get()->srq != nullptr && could_receive_ && !reached_last_wqe_;
  return may_hold_receive && device_.reports_last_wqe ? QueuePair::Drain::flushing : QueuePair::Drain::done;
}

void IbvQueuePair::modify(ibv_qp_attr& attributes, int mask) {
  verbs::modify(get(), attributes, mask);
  if (attributes.qp_state == IBV_QPS_RTR) could_receive_ = true;
}

void IbvQueuePair::on_error(ibv_qp* queue_pair, const char* cause) noexcept {
  static_cast<IbvQueuePair*>(queue_pair->qp_context)->observer_.on_broken(cause);
}

void IbvQueuePair::on_last_wqe(ibv_qp* queue_pair) noexcept {
  auto& self = *static_cast<IbvQueuePair*>(queue_pair->qp_context);
  self.reached_last_wqe_ = true;
  self.device_.reports_last_wqe = true;
}

}  // namespace dapl::verbs
