#include "dapl/verbs/port_counters.hpp"

#include <charconv>

#include "common/sys/text_file.hpp"
#include "common/util/text.hpp"

namespace dapl::verbs {
namespace {

struct CounterFile {
  DAT_IA_COUNTERS counter;
  const char* name;
};

constexpr std::array link_files = std::to_array<CounterFile>({
    {DCNT_IA_LNK_ERR_RCV, "port_rcv_errors"},
    {DCNT_IA_LNK_ERR_RCV_REM_PHYS, "port_rcv_remote_physical_errors"},
    {DCNT_IA_LNK_ERR_RCV_CONSTRAINT, "port_rcv_constraint_errors"},
    {DCNT_IA_LNK_ERR_XMT_DISCARDS, "port_xmit_discards"},
    {DCNT_IA_LNK_ERR_XMT_CONTRAINT, "port_xmit_constraint_errors"},
    {DCNT_IA_LNK_ERR_INTEGRITY, "local_link_integrity_errors"},
    {DCNT_IA_LNK_ERR_EXC_BUF_OVERRUN, "excessive_buffer_overrun_errors"},
    {DCNT_IA_LNK_WARN_RCV_SW_RELAY, "port_rcv_switch_relay_errors"},
    {DCNT_IA_LNK_WARN_XMT_WAIT, "port_xmit_wait"},
});

// Each driver has names of its own: those of mlx4, mlx5 and Soft-RoCE.
constexpr std::array diagnostic_files = std::to_array<CounterFile>({
    {DCNT_IA_DIAG_ERR_RQ_RAE, "rq_num_rae"},
    {DCNT_IA_DIAG_ERR_RQ_OOS, "rq_num_oos"},
    {DCNT_IA_DIAG_ERR_RQ_RIRE, "rq_num_rire"},
    {DCNT_IA_DIAG_ERR_SQ_RAE, "sq_num_rae"},
    {DCNT_IA_DIAG_ERR_SQ_OOS, "sq_num_oos"},
    {DCNT_IA_DIAG_ERR_SQ_RIRE, "sq_num_rire"},
    {DCNT_IA_DIAG_ERR_SQ_RREE, "sq_num_rree"},
    {DCNT_IA_DIAG_ERR_SQ_TREE, "sq_num_tree"},

    {DCNT_IA_DIAG_ERR_RQ_RAE, "resp_remote_access_errors"},
    {DCNT_IA_DIAG_ERR_RQ_OOS, "out_of_sequence"},
    {DCNT_IA_DIAG_ERR_SQ_RAE, "req_remote_access_errors"},
    {DCNT_IA_DIAG_ERR_SQ_OOS, "packet_seq_err"},
    {DCNT_IA_DIAG_ERR_SQ_RIRE, "req_remote_invalid_request"},

    {DCNT_IA_DIAG_ERR_RQ_OOS, "out_of_seq_request"},
    {DCNT_IA_DIAG_ERR_SQ_OOS, "rcvd_seq_err"},
    {DCNT_IA_DIAG_ERR_SQ_RREE, "retry_rnr_exceeded_err"},
    {DCNT_IA_DIAG_ERR_SQ_TREE, "retry_exceeded_err"},
});

PortCounters read_files(const std::string& folder, std::span<const CounterFile> files) {
  PortCounters counters;
  for (const CounterFile& file : files) {
    find_line(text("{}{}", folder, file.name).c_str(), [&](const std::string& line) {
      std::uint64_t value = 0;
      if (std::from_chars(line.data(), line.data() + line.size(), value).ec == std::errc())
        counters.emplace_back(file.counter, value);
      return true;
    });
  }
  return counters;
}

}  // namespace

PortCounters read_port_counters(const ibv_device& device, unsigned port, DAT_IA_COUNTER_TYPE group) {
  const std::string folder = text("{}/ports/{}", device.ibdev_path, port);
  if (group == DCNT_IA_LNK) return read_files(folder + "/counters/", link_files);
  if (group == DCNT_IA_DIAG) return read_files(folder + "/hw_counters/", diagnostic_files);
  return {};
}

}  // namespace dapl::verbs
