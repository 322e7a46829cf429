#include "dapl/core/object/counters.hpp"

#include <algorithm>

#include "common/util/error.hpp"

namespace dapl {
namespace {

// clang-format off
constexpr std::array ia_names{
    "PZ_CREATE", "PZ_FREE", "LMR_CREATE", "LMR_FREE", "RMR_CREATE", "RMR_FREE", "PSP_CREATE",
    "PSP_CREATE_ANY", "PSP_FREE", "RSP_CREATE", "RSP_FREE", "EVD_CREATE", "EVD_FREE", "EP_CREATE",
    "EP_FREE", "SRQ_CREATE", "SRQ_FREE", "SP_CR", "SP_CR_ACCEPTED", "SP_CR_REJECTED", "MEM_ALLOC",
    "MEM_ALLOC_DATA", "MEM_FREE", "ASYNC_ERROR", "ASYNC_QP_ERROR", "ASYNC_CQ_ERROR", "CM_LISTEN",
    "CM_REQ_TX", "CM_REQ_RX", "CM_REP_TX", "CM_REP_RX", "CM_RTU_TX", "CM_RTU_RX", "CM_USER_REJ_TX",
    "CM_USER_REJ_RX", "CM_ACTIVE_EST", "CM_PASSIVE_EST", "CM_AH_REQ_TX", "CM_AH_REQ_RX", "CM_AH_RESOLVED",
    "CM_DREQ_TX", "CM_DREQ_RX", "CM_DREP_TX", "CM_DREP_RX", "CM_MRA_TX", "CM_MRA_RX", "CM_REQ_FULLQ_POLL",
    "CM_ERR", "CM_ERR_REQ_FULLQ", "CM_ERR_REQ_DUP", "CM_ERR_REQ_RETRY", "CM_ERR_REP_DUP",
    "CM_ERR_REP_RETRY", "CM_ERR_RTU_DUP", "CM_ERR_RTU_RETRY", "CM_ERR_REFUSED", "CM_ERR_RESET",
    "CM_ERR_TIMEOUT", "CM_ERR_REJ_TX", "CM_ERR_REJ_RX", "CM_ERR_DREQ_DUP", "CM_ERR_DREQ_RETRY",
    "CM_ERR_DREP_DUP", "CM_ERR_DREP_RETRY", "CM_ERR_MRA_DUP", "CM_ERR_MRA_RETRY", "CM_ERR_UNEXPECTED",
    "LNK_ERR_RCV", "LNK_ERR_RCV_REM_PHYS", "LNK_ERR_RCV_CONSTRAINT", "LNK_ERR_XMT_DISCARDS",
    "LNK_ERR_XMT_CONTRAINT", "LNK_ERR_INTEGRITY", "LNK_ERR_EXC_BUF_OVERRUN", "LNK_WARN_RCV_SW_RELAY",
    "LNK_WARN_XMT_WAIT", "DIAG_ERR_RQ_RAE", "DIAG_ERR_RQ_OOS", "DIAG_ERR_RQ_RIRE", "DIAG_ERR_RQ_UDSDPRD",
    "DIAG_ERR_SQ_RAE", "DIAG_ERR_SQ_OOS", "DIAG_ERR_SQ_RIRE", "DIAG_ERR_SQ_RREE", "DIAG_ERR_SQ_TREE",
};
constexpr std::array endpoint_names{
    "CONNECT", "DISCONNECT", "POST_SEND", "POST_SEND_DATA", "POST_SEND_UD", "POST_SEND_UD_DATA",
    "POST_RECV", "POST_RECV_DATA", "POST_WRITE", "POST_WRITE_DATA", "POST_WRITE_IMM", "POST_WRITE_IMM_DATA",
    "POST_READ", "POST_READ_DATA", "POST_CMP_SWAP", "POST_FETCH_ADD", "RECV", "RECV_DATA", "RECV_UD",
    "RECV_UD_DATA", "RECV_IMM", "RECV_IMM_DATA", "RECV_RDMA_IMM", "RECV_RDMA_IMM_DATA",
};
constexpr std::array evd_names{
    "WAIT", "WAIT_BLOCKED", "WAIT_NOTIFY", "DEQUEUE", "DEQUEUE_FOUND", "DEQUEUE_NOT_FOUND", "DEQUEUE_POLL",
    "DEQUEUE_POLL_FOUND", "CONN_CALLBACK", "DTO_CALLBACK",
};
// clang-format on
static_assert(ia_names.size() == DCNT_IA_ALL_COUNTERS && endpoint_names.size() == DCNT_EP_ALL_COUNTERS &&
              evd_names.size() == DCNT_EVD_ALL_COUNTERS);

std::string name_of(DAT_HANDLE_TYPE kind, std::size_t index) {
  if (kind == DAT_HANDLE_TYPE_IA) return text("DCNT_IA_{}", ia_names.at(index));
  if (kind == DAT_HANDLE_TYPE_EP) return text("DCNT_EP_{}", endpoint_names.at(index));
  return text("DCNT_EVD_{}", evd_names.at(index));
}

}  // namespace

std::uint64_t Counter::read(bool reset) noexcept {
  for (std::uint64_t start = at_reset_;;) {
    const std::uint64_t now = total();
    if (!reset || at_reset_.compare_exchange_weak(start, now)) return now - start;
  }
}

std::string describe_counters(DAT_HANDLE_TYPE kind, std::span<Counter> counters, std::size_t index,
                              bool reset) {
  const bool all = index == counters.size();
  std::string lines;
  for (std::size_t one = 0; one < counters.size(); ++one) {
    if (!all && one != index) continue;
    const std::uint64_t value = counters[one].read(reset);
    if (!all || value != 0) lines += text("{} = {}\n", name_of(kind, one), value);
  }
  return lines;
}

void log_counters(const char* entry_name, DAT_HANDLE_TYPE kind, std::span<Counter> counters) noexcept {
  if (!Log::for_provider().is_enabled(Log::counters)) return;
  try {
    std::string lines = describe_counters(kind, counters, counters.size(), false);
    if (lines.empty()) lines = "nothing counted;";
    std::ranges::replace(lines, '\n', ';');
    lines.pop_back();
    log(Log::counters, "{}: {}", entry_name, lines);
  } catch (const std::bad_alloc&) {  // The failure cannot be logged either.
  }
}

}  // namespace dapl
