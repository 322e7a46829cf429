#include "dapl/verbs/queue_pair.hpp"

#include <algorithm>

#include "dapl/verbs/memory.hpp"

namespace dapl::verbs {
namespace {

void begin_rdma(Wqe& wqe, ibv_wr_opcode opcode, ibv_send_wr& request) {
  begin_request(wqe, opcode, request);
  request.wr.rdma = {.remote_addr = wqe.remote_address, .rkey = wqe.rkey};
}

}  // namespace

VerbsQueuePair::VerbsQueuePair(DeviceContext& device, const QueuePairSpec& spec)
    : reads_in_(spec.reads_in), reads_out_(spec.reads_out), qp_(device, spec, IBV_QPT_RC) {}

bool VerbsQueuePair::post_request(Wqe& wqe) noexcept {
  ibv_sge no_sink;
  ibv_send_wr request;
  switch (wqe.opcode) {
    case Opcode::send:
      begin_request(wqe, IBV_WR_SEND, request);
      break;
    case Opcode::send_invalidate:
      begin_request(wqe, IBV_WR_SEND_WITH_INV, request);
      request.send_flags |= IBV_SEND_FENCE;  // An earlier read may still need the key.
      request.invalidate_rkey = wqe.rkey;
      break;
    case Opcode::write:
      begin_rdma(wqe, IBV_WR_RDMA_WRITE, request);
      break;
    case Opcode::write_immediate:
      begin_rdma(wqe, IBV_WR_RDMA_WRITE_WITH_IMM, request);
      request.imm_data = wqe.immediate;  // Not in network order, as the reference sends it.
      break;
    case Opcode::read:
      begin_rdma(wqe, IBV_WR_RDMA_READ, request);
      if (wqe.length == 0 && capabilities().is_iwarp) {  // iWARP's request names one sink, even for nothing.
        no_sink = {};
        request.sg_list = &no_sink;
        request.num_sge = 1;
      }
      return qp_.post(request);
    case Opcode::fetch_add:
      begin_request(wqe, IBV_WR_ATOMIC_FETCH_AND_ADD, request);
      request.wr.atomic = {
          .remote_addr = wqe.remote_address, .compare_add = wqe.atomic.operand, .swap = 0, .rkey = wqe.rkey};
      return qp_.post(request);
    case Opcode::compare_swap:
      begin_request(wqe, IBV_WR_ATOMIC_CMP_AND_SWP, request);
      request.wr.atomic = {.remote_addr = wqe.remote_address,
                           .compare_add = wqe.atomic.expected,
                           .swap = wqe.atomic.operand,
                           .rkey = wqe.rkey};
      return qp_.post(request);
    default:
      return false;
  }
  return qp_.post_payload(wqe, request);
}

std::uint32_t VerbsQueuePair::post_bind(Wqe& wqe, MemoryWindow& window, const MemoryRegion* region,
                                        const MrAttr& mr_attr) {
  ibv_send_wr request{};
  begin_request(wqe, IBV_WR_BIND_MW, request);
  return static_cast<VerbsWindow&>(window).post_bind(qp_.get(), request, region, mr_attr);
}

QueuePairAddress VerbsQueuePair::offer() {
  QueuePairAddress own = qp_.address();
  own.reads_in = reads_in_;
  return own;
}

QueuePairAddress VerbsQueuePair::answer(const QueuePairAddress& offer) {
  QueuePairAddress own = this->offer();
  own.mtu_code = static_cast<std::uint8_t>(connect_to(offer));
  return own;
}

void VerbsQueuePair::confirm(const QueuePairAddress& answer) {
  // Both ends must have the same MTU, and the peer's is fixed by now.
  const ibv_mtu agreed = smaller_mtu(qp_.port().usable_state().mtu, answer.mtu_code);
  if (const ibv_mtu mtu = connect_to(answer); mtu != agreed) {
    throw Error(failure(DAT_INVALID_PARAMETER),
                text("the path's MTU is {}, but the peer has chosen a larger one; give it DAPL_IB_SL=auto "
                     "too, or set DAPL_IB_MTU={}",
                     bytes_of_mtu(mtu), bytes_of_mtu(mtu)));
  }
}

ibv_mtu VerbsQueuePair::connect_to(const QueuePairAddress& peer) {
  const PathSettings& settings = qp_.port().settings();
  const PathAttributes path = settings.attributes_for(peer, qp_.port().usable_state().mtu);

  ibv_qp_attr receiving{};
  receiving.qp_state = IBV_QPS_RTR;
  receiving.path_mtu = path.mtu;
  receiving.dest_qp_num = peer.number;
  receiving.rq_psn = IbvQueuePair::initial_psn;
  receiving.max_dest_rd_atomic = reads_in_;
  receiving.min_rnr_timer = settings.rnr_timer;
  receiving.ah_attr = qp_.port().path_to(peer);
  modify(receiving, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

  ibv_qp_attr sending{};
  sending.qp_state = IBV_QPS_RTS;
  sending.sq_psn = IbvQueuePair::initial_psn;
  sending.timeout = path.ack_timer;
  sending.retry_cnt = settings.ack_retry.value_or(capabilities().max_retries);
  sending.rnr_retry = settings.rnr_retry;
  sending.max_rd_atomic = std::clamp<std::uint8_t>(peer.reads_in, 1, reads_out_);
  modify(sending, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                      IBV_QP_MAX_QP_RD_ATOMIC);
  return receiving.path_mtu;
}

}  // namespace dapl::verbs
