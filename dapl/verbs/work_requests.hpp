#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>

#include "dapl/device/wqe.hpp"

/// WQEs as libibverbs takes them. A work request's id is the address of its WQE.
namespace dapl::verbs {

// A WQE's segments go to the driver as they are.
static_assert(sizeof(Sge) == sizeof(ibv_sge) && offsetof(Sge, virtual_address) == offsetof(ibv_sge, addr) &&
              offsetof(Sge, segment_length) == offsetof(ibv_sge, length) &&
              offsetof(Sge, lmr_context) == offsetof(ibv_sge, lkey));

/// We advertise no more, whatever the adapter has.
constexpr std::uint16_t max_sges = 128;

/// Sets what an ibv_send_wr and an ibv_recv_wr have alike.
void point_at(Wqe& wqe, auto& work_request) {
  work_request.wr_id = reinterpret_cast<std::uintptr_t>(&wqe);
  work_request.next = nullptr;
  work_request.sg_list = reinterpret_cast<ibv_sge*>(wqe.first_segment());
  work_request.num_sge = static_cast<int>(wqe.segment_count);
}

/// For the lowest four of DAT's completion flags.
inline constexpr auto send_flags = [] {
  std::array<std::uint8_t, 16> table{};
  for (unsigned flags = 0; flags < table.size(); ++flags) {
    if ((flags & DAT_COMPLETION_SUPPRESS_FLAG) == 0) table[flags] |= IBV_SEND_SIGNALED;
    if ((flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG) != 0) table[flags] |= IBV_SEND_SOLICITED;
    if ((flags & DAT_COMPLETION_BARRIER_FENCE_FLAG) != 0) table[flags] |= IBV_SEND_FENCE;
  }
  return table;
}();

/// Sets what every request has, and no more: the driver reads only what the opcode needs.
inline void begin_request(Wqe& wqe, ibv_wr_opcode opcode, ibv_send_wr& request) {
  const bool is_message =
      opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_INV || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  const unsigned ignored = is_message ? 0 : unsigned{DAT_COMPLETION_SOLICITED_WAIT_FLAG};
  point_at(wqe, request);
  request.opcode = opcode;
  request.send_flags = send_flags[wqe.flags & ~ignored & (send_flags.size() - 1)];
  request.imm_data = 0;
}

}  // namespace dapl::verbs
