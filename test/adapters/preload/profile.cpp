// Files in providers/ are rdma-core's; those in hw/, sw/ and core/ are in Linux's drivers/infiniband/.
// Where firmware decides a limit, the profile has a plausible one.

#include "test/adapters/preload/profile.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "test/adapters/preload/interpose.hpp"

namespace dapl::adapters {
namespace {

constexpr unsigned both_window_types = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

// providers/mlx5/verbs.c, hw/mlx5/main.c
constexpr Profile mlx5{.name = "mlx5",
                       .vendor_id = 0x02c9,
                       .ports = "infiniband:100",
                       .inline_rule = InlineRule::in_blocks,
                       .window_flags = both_window_types,
                       .reports_max_mw = true,
                       .allocates_windows = true};

// A virtual function's port has IBV_QPF_GRH_REQUIRED: hw/mlx5/main.c, core/verbs.c
constexpr Profile mlx5_vf = [] {
  Profile function = mlx5;
  function.name = "mlx5-vf";
  function.requires_grh = true;
  return function;
}();

// First a switch in switchdev mode, with a port for each function and no GID (hw/mlx5/ib_rep.c). Then a
// device whose best port is its third.
constexpr Profile crowded = [] {
  Profile host = mlx5;
  host.name = "crowded";
  host.ports =
      "rxe1=255*ethernet:200:no-gid "
      "rxe0=ethernet:200,infiniband:56,infiniband:100,infiniband:200:down,infiniband:100";
  return host;
}();

// providers/mlx4/verbs.c and qp.c; hw/mlx4/main.c sets the window flags, but never max_mw.
constexpr Profile mlx4{.name = "mlx4",
                       .vendor_id = 0x02c9,
                       .ports = "infiniband:56",
                       .max_qp_wr = 16351,
                       .max_sge = 32,
                       .reads_out = 128,
                       .max_inline = 1024,
                       .window_flags = both_window_types,
                       .allocates_windows = true,
                       .takes_empty_receive_segment_for_2_gib = true};

// hw/hfi1/verbs.c, sw/rdmavt/qp.c
constexpr Profile hfi1{.name = "hfi1",
                       .vendor_id = 0x1175,
                       .ports = "infiniband:100",
                       .max_message = 1U << 31U,
                       .max_qp_wr = 16383,
                       .max_sge = 96,
                       .max_sge_rd = 96,
                       .reads_out = 255,
                       .inline_rule = InlineRule::ignored,
                       .resizes_srqs = true};

// providers/hns/hns_roce_u_verbs.c and hns_roce_u.c, hw/hns/hns_roce_hw_v2.h
constexpr Profile hns{.name = "hns",
                      .vendor_id = 0x19e5,
                      .max_message = 1U << 31U,
                      .max_sge = 64,
                      .max_sge_rd = 64,
                      .reads_in = 128,
                      .reads_out = 128,
                      .inline_rule = InlineRule::lowered,
                      .max_inline = 32,
                      .resizes_cqs = false};

// hw/bnxt_re/ib_verbs.c and qplib_sp.c claim windows, but providers/bnxt_re/main.c has no alloc_mw.
constexpr Profile bnxt_re{.name = "bnxt_re",
                          .vendor_id = 0x14e4,
                          .max_sge = 6,
                          .max_sge_rd = 6,
                          .reads_in = 126,
                          .reads_out = 126,
                          .max_inline = 96,
                          .window_flags = both_window_types,
                          .reports_max_mw = true};

// An E810 in RoCE mode (hw/irdma/verbs.c), with providers/irdma/uverbs.c of rdma-core 39.0.
constexpr Profile irdma_39{.name = "irdma-39",
                           .vendor_id = 0x8086,
                           .max_message = (1U << 31U) - 1,
                           .max_qp_wr = 4063,
                           .max_sge = 13,
                           .max_sge_rd = 13,
                           .reads_in = 127,
                           .reads_out = 255,
                           .max_inline = 101,
                           .window_flags = IBV_DEVICE_MEM_WINDOW,
                           .reports_max_mw = true,
                           .allocates_windows = true,
                           .has_atomics = false,
                           .has_srqs = false,
                           .sends_last_wqe = false,
                           .inlines_first_segment_only = true};

// hw/qedr/verbs.c; providers/qedr/qelr_main.c has no create_ah, resize_cq or alloc_mw.
constexpr Profile qedr{.name = "qedr",
                       .vendor_id = 0x1077,
                       .max_qp_wr = 32767,
                       .max_sge = 4,
                       .max_sge_rd = 4,
                       .max_inline = 256,
                       .reports_max_mw = true,
                       .has_datagrams = false,
                       .resizes_cqs = false,
                       .sends_last_wqe = false};

// Chelsio's (hw/cxgb4/provider.c, providers/cxgb4/qp.c), with the inline size of sw/siw/siw_verbs.c.
constexpr Profile iwarp{.name = "iwarp",
                        .vendor_id = 0x1425,
                        .transport = IBV_TRANSPORT_IWARP,
                        .max_message = UINT32_MAX,
                        .max_qp_wr = 8192,
                        .max_sge = 4,
                        .max_sge_rd = 1,
                        .reads_in = 32,
                        .reads_out = 32,
                        .max_inline = 80,
                        .window_flags = IBV_DEVICE_MEM_WINDOW,
                        .has_atomics = false,
                        .has_datagrams = false,
                        .resizes_cqs = false,
                        .sends_last_wqe = false};

constexpr std::array profiles{mlx5, mlx5_vf, crowded, mlx4, hfi1, hns, bnxt_re, irdma_39, qedr, iwarp};

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

const Profile* find_profile(const std::string& name) {
  if (const auto* found = std::ranges::find(profiles, name, &Profile::name); found != profiles.end())
    return found;
  std::string names;
  for (const Profile& one : profiles) (names += ' ') += one.name;
  die("DAPL_TEST_PROFILE is \"" + name + "\", which is none of" + names);
}

}  // namespace

const Profile& profile() {
  static const Profile& chosen = *find_profile(variable("DAPL_TEST_PROFILE"));
  return chosen;
}

bool sends_first_last_wqe_only() { return variable("DAPL_TEST_LAST_WQE") == "first"; }

bool tcp_is_stalled() { return profile().is_iwarp() && variable("DAPL_TEST_TCP") == "stalled"; }

std::string lost_ucm_operations() { return variable("DAPL_TEST_LOST"); }

bool loses_by_failure() { return variable("DAPL_TEST_LOSS") == "failure"; }

std::chrono::milliseconds mpa_timeout() {
  const std::string value = variable("DAPL_TEST_MPA_TIMEOUT_MS");
  return std::chrono::milliseconds(value.empty() ? 200 : std::stoi(value));
}

}  // namespace dapl::adapters
