#include "dapl/verbs/datagram_queue_pair.hpp"

namespace dapl::verbs {
namespace {

class VerbsAddressHandle final : public AddressHandle {
 public:
  VerbsAddressHandle(ibv_pd* domain, ibv_ah_attr path) : handle_(ibv_create_ah(domain, &path)) {
    if (!handle_) throw os_error("create an address handle");
  }

  [[nodiscard]] ibv_ah* get() const { return handle_.get(); }

 private:
  OwnedAh handle_;
};

}  // namespace

void activate_datagram_qp(ibv_qp* queue_pair) {
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_RTR;
  modify(queue_pair, attributes, IBV_QP_STATE);
  attributes.qp_state = IBV_QPS_RTS;
  attributes.sq_psn = IbvQueuePair::initial_psn;
  modify(queue_pair, attributes, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

bool VerbsDatagramQueuePair::post_request(Wqe& wqe) noexcept {
  ibv_send_wr request;
  begin_request(wqe, IBV_WR_SEND, request);
  request.send_flags &= ~unsigned{IBV_SEND_FENCE};  // There are no reads to wait for.
  request.wr.ud = {.ah = static_cast<const VerbsAddressHandle*>(wqe.ah)->get(),
                   .remote_qpn = wqe.qpn,
                   .remote_qkey = ud_qkey};
  return qp_.post_payload(wqe, request);
}

QueuePairAddress VerbsDatagramQueuePair::activate() {
  QueuePairAddress own = qp_.address();
  own.is_datagram = true;
  if (!ready_) {
    activate_datagram_qp(qp_.get());
    qp_.note_ready_to_receive();
    ready_ = true;
  }
  return own;
}

std::unique_ptr<AddressHandle> VerbsDatagramQueuePair::create_address_handle(const QueuePairAddress& peer) {
  return std::make_unique<VerbsAddressHandle>(qp_.get()->pd, qp_.port().path_to(peer));
}

}  // namespace dapl::verbs
