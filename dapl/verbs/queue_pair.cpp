#include "dapl/verbs/queue_pair.hpp"

#include <algorithm>

#include "dapl/verbs/memory.hpp"

namespace dapl::verbs {

VerbsQueuePair::VerbsQueuePair(DeviceContext& device, const QueuePairSpec& spec)
    : reads_in_(spec.reads_in), reads_out_(spec.reads_out), qp_(device, spec, IBV_QPT_RC) {}

bool VerbsQueuePair::post_request(const WorkRequest& wr) {
  if (wr.opcode != Opcode::send || wr.solicited || wr.fenced) return post_any_request(wr);
  ibv_send_wr request;
  begin_request(wr, request);
  request.opcode = IBV_WR_SEND;
  return qp_.post_payload(wr, request);
}

[[gnu::noinline]] bool VerbsQueuePair::post_any_request(const WorkRequest& wr) {
  ibv_sge no_sink{};
  ibv_send_wr request;
  begin_request(wr, request);
  request.wr.rdma = {.remote_addr = wr.remote_address, .rkey = wr.rkey};
  const unsigned message_flags = wr.solicited ? unsigned{IBV_SEND_SOLICITED} : 0;
  switch (wr.opcode) {
    case Opcode::send:
      request.opcode = IBV_WR_SEND;
      request.send_flags |= message_flags;
      break;
    case Opcode::write:
      request.opcode = IBV_WR_RDMA_WRITE;
      break;
    case Opcode::read:
      request.opcode = IBV_WR_RDMA_READ;
      if (wr.length > 0 || !capabilities().is_iwarp) return qp_.post_in_place(wr, request);
      request.sg_list = &no_sink;  // iWARP's request names one sink, even for nothing.
      request.num_sge = 1;
      return qp_.post(request);
    case Opcode::send_invalidate:
      request.opcode = IBV_WR_SEND_WITH_INV;
      request.send_flags |= message_flags | IBV_SEND_FENCE;  // An earlier read may still need the key.
      request.invalidate_rkey = wr.rkey;
      break;
    case Opcode::write_immediate:
      request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
      request.send_flags |= message_flags;
      request.imm_data = wr.operands->immediate;  // Not in network order, as the reference sends it.
      break;
    case Opcode::fetch_add:
      request.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
      request.wr.atomic = {
          .remote_addr = wr.remote_address, .compare_add = wr.operands->operand, .swap = 0, .rkey = wr.rkey};
      return qp_.post(request);
    case Opcode::compare_swap:
      request.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
      request.wr.atomic = {.remote_addr = wr.remote_address,
                           .compare_add = wr.operands->expected,
                           .swap = wr.operands->operand,
                           .rkey = wr.rkey};
      return qp_.post(request);
    default:
      return false;
  }
  return qp_.post_payload(wr, request);
}

std::uint32_t VerbsQueuePair::post_bind(const WorkRequest& wr, MemoryWindow& window,
                                        const MemoryRegion* region, const MrAttr& mr_attr) {
  ibv_send_wr request{};
  begin_request(wr, request);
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
  receiving.ah_attr = qp_.path_to(peer);
  modify(receiving, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

  ibv_qp_attr sending{};
  sending.qp_state = IBV_QPS_RTS;
  sending.sq_psn = IbvQueuePair::initial_psn;
  sending.timeout = path.ack_timer;
  sending.retry_cnt = settings.ack_retry;
  sending.rnr_retry = settings.rnr_retry;
  sending.max_rd_atomic = std::clamp<std::uint8_t>(peer.reads_in, 1, reads_out_);
  modify(sending, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                      IBV_QP_MAX_QP_RD_ATOMIC);
  return receiving.path_mtu;
}

}  // namespace dapl::verbs
