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

[[gnu::noinline]] CqeResult CqeTranslator::translate_unusual(const Wqe& wqe, const Completion& completion,
                                                             DAT_EVENT& event) noexcept {
  DAT_DTO_COMPLETION_EVENT_DATA& data = event.event_data.dto_completion_event_data;
  const bool failed = completion.status != DAT_DTO_SUCCESS;
  if (failed) data.transfered_length = 0;

  switch (wqe.opcode) {
    case Opcode::receive:
      translate_receive(completion, event);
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
      if (!failed) ++binds_succeeded_;
      event.event_number = DAT_RMR_BIND_COMPLETION_EVENT;
      event.event_data.rmr_completion_event_data = {
          .rmr_handle = wqe.rmr, .user_cookie = wqe.cookie, .status = completion.status};
      break;
    default:
      break;
  }

  using Report = Wqe::Report;
  // A drain WR only probes a connection that is ending, and a peer that has gone may well refuse one.
  const bool is_drain_wr = wqe.report == Report::nothing && wqe.opcode != Opcode::bind;
  if (failed && !is_drain_wr) owner_.on_failed_transfer(wqe.opcode, completion.status);
  if (wqe.report == Report::nothing) return CqeResult::no_event;
  if (failed || wqe.report == Report::event) return CqeResult::event;
  return wqe.report == Report::unsignalled_event ? CqeResult::unsignalled_event : CqeResult::no_event;
}

void CqeTranslator::translate_receive(const Completion& completion, DAT_EVENT& event) noexcept {
  if (datagrams_) make_extension(event, DAT_IB_UD_RECV, DAT_IB_DTO_RECV_UD);
  if (completion.status != DAT_DTO_SUCCESS) return;
  if (datagrams_) return count_received(DCNT_EP_RECV_UD, completion);

  DAT_DTO_COMPLETION_EVENT_DATA& data = event.event_data.dto_completion_event_data;
  switch (completion.recv_kind) {
    case Completion::RecvKind::written_immediate:
      make_extension(event, DAT_IB_RDMA_WRITE_IMMED_DATA, DAT_IB_DTO_RECV_IMMED, completion.imm_or_rkey);
      return count_received(DCNT_EP_RECV_RDMA_IMM, completion);
    case Completion::RecvKind::sent_immediate:
      make_extension(event, DAT_IB_RECV_IMMED_DATA, DAT_IB_DTO_RECV_MSG_IMMED, completion.imm_or_rkey);
      return count_received(DCNT_EP_RECV_IMM, completion);
    case Completion::RecvKind::invalidated_key:
      data.operation = DAT_DTO_RECEIVE_WITH_INVALIDATE;
      data.rmr_context = completion.imm_or_rkey;
      owner_.on_invalidated(completion.imm_or_rkey);
      [[fallthrough]];
    case Completion::RecvKind::message:
      return count_received(DCNT_EP_RECV, completion);
  }
}

}  // namespace dapl
