#include "dapl/core/event/cqe_translator.hpp"

#include "dapl/core/event/extension_event.hpp"

namespace dapl {
namespace {

void make_extension(DAT_EVENT& event, DAT_IB_EXT_TYPE type, DAT_IB_DTOS operation,
                    std::uint32_t immediate = 0) {
  DAT_DTO_COMPLETION_EVENT_DATA& data = event.event_data.dto_completion_event_data;
  event.event_number = static_cast<DAT_EVENT_NUMBER>(DAT_IB_DTO_EVENT);
  data.operation = static_cast<DAT_DTOS>(operation);
  DAT_IB_EXTENSION_EVENT_DATA extension = extension_of(type, DAT_OP_SUCCESS);
  std::memcpy(&extension.status, &data.status, sizeof extension.status);  // As the reference has it.
  extension.val.immed.data = immediate;
  set_extension(event, extension);
}

}  // namespace

[[gnu::noinline]] CqeResult CqeTranslator::retire_unusual(Wqe& wqe, DAT_EVENT& event) noexcept {
  if (wqe.has(Wqe::shared)) return static_cast<SharedWorkQueue*>(wqe.context)->retire(wqe, event);
  auto& self = *static_cast<CqeTranslator*>(wqe.context);
  const CqeResult result = self.translate(wqe, event);
  self.free_wqe(wqe);
  return result;
}

CqeResult CqeTranslator::translate(const Wqe& wqe, DAT_EVENT& event) noexcept {
  const auto status = static_cast<Status>(wqe.status);
  describe(wqe, event);
  DAT_DTO_COMPLETION_EVENT_DATA& data = event.event_data.dto_completion_event_data;
  data.status = status;
  if (wqe.has_failed()) data.transfered_length = 0;

  switch (wqe.opcode) {
    case Opcode::send:
    case Opcode::write:
    case Opcode::read:
      break;
    case Opcode::send_invalidate:
      data.operation = DAT_DTO_SEND;
      break;
    case Opcode::write_immediate:
      make_extension(event, DAT_IB_RDMA_WRITE_IMMED, DAT_IB_DTO_RDMA_WRITE_IMMED);
      break;
    case Opcode::fetch_add:
      make_extension(event, DAT_IB_FETCH_AND_ADD, DAT_IB_DTO_FETCH_ADD);
      break;
    case Opcode::compare_swap:
      make_extension(event, DAT_IB_CMP_AND_SWAP, DAT_IB_DTO_CMP_SWAP);
      break;
    case Opcode::send_datagram:
      make_extension(event, DAT_IB_UD_SEND, DAT_IB_DTO_SEND_UD);
      break;
    case Opcode::bind:
      if (!wqe.has_failed()) owner_.on_bound();
      event.event_number = DAT_RMR_BIND_COMPLETION_EVENT;
      event.event_data.rmr_completion_event_data = {
          .rmr_handle = wqe.rmr, .user_cookie = wqe.cookie, .status = status};
      break;
    default:
      translate_receive(wqe, event);
  }

  // A drain WR only probes a connection that is ending, and a peer that has gone may well refuse one.
  const bool is_drain_wr = wqe.has(Wqe::no_event) && wqe.opcode != Opcode::bind;
  if (wqe.has_failed() && !is_drain_wr) owner_.on_failed_transfer(wqe.opcode, status);
  if (wqe.has(Wqe::no_event)) return CqeResult::no_event;
  if (wqe.has_failed()) return CqeResult::event;
  if (wqe.has(Wqe::no_event_if_done)) return CqeResult::no_event;
  return wqe.has(DAT_COMPLETION_UNSIGNALLED_FLAG) ? CqeResult::unsignalled_event : CqeResult::event;
}

void CqeTranslator::translate_receive(const Wqe& wqe, DAT_EVENT& event) noexcept {
  if (datagrams_) make_extension(event, DAT_IB_UD_RECV, DAT_IB_DTO_RECV_UD);
  if (wqe.has_failed()) return;
  if (datagrams_) return count_received(DCNT_EP_RECV_UD, wqe);

  if (wqe.opcode == Opcode::received_write_immediate) {
    make_extension(event, DAT_IB_RDMA_WRITE_IMMED_DATA, DAT_IB_DTO_RECV_IMMED, wqe.immediate);
    return count_received(DCNT_EP_RECV_RDMA_IMM, wqe);
  }
  if (wqe.opcode == Opcode::received_send_immediate) {
    make_extension(event, DAT_IB_RECV_IMMED_DATA, DAT_IB_DTO_RECV_MSG_IMMED, wqe.immediate);
    return count_received(DCNT_EP_RECV_IMM, wqe);
  }
  if (wqe.opcode == Opcode::received_invalidate) {
    event.event_data.dto_completion_event_data.operation = DAT_DTO_RECEIVE_WITH_INVALIDATE;
    event.event_data.dto_completion_event_data.rmr_context = wqe.rkey;
    owner_.on_invalidated(wqe.rkey);
  }
  count_received(DCNT_EP_RECV, wqe);
}

}  // namespace dapl
