// The list of devices, their attributes, and the tables through which the inline verbs reach this library.

#include <algorithm>
#include <span>

#include "test/adapters/preload/addressing.hpp"
#include "test/adapters/preload/async_events.hpp"
#include "test/adapters/preload/completions.hpp"
#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/memory.hpp"
#include "test/adapters/preload/ports.hpp"
#include "test/adapters/preload/posts.hpp"
#include "test/adapters/preload/profile.hpp"

namespace dapl::adapters {
namespace {

void impose_limits(const ibv_device& device, ibv_device_attr& attributes) {
  const Profile& adapter = profile();
  const auto lower = [](int& value, int most) { value = std::min(value, most); };
  // So that no report passes for one from hardware.
  const std::string firmware = "profile " + std::string(adapter.name);
  attributes.fw_ver[firmware.copy(attributes.fw_ver, sizeof attributes.fw_ver - 1)] = '\0';
  attributes.vendor_id = adapter.vendor_id;
  attributes.phys_port_cnt = static_cast<std::uint8_t>(ports_of(device).size());
  lower(attributes.max_qp_wr, adapter.max_qp_wr);
  lower(attributes.max_sge, adapter.max_sge);
  lower(attributes.max_sge_rd, adapter.max_sge_rd);
  lower(attributes.max_qp_rd_atom, adapter.reads_in);
  lower(attributes.max_qp_init_rd_atom, adapter.reads_out);
  lower(attributes.max_srq_wr, adapter.max_qp_wr - 1);
  lower(attributes.max_srq_sge, adapter.max_sge);
  if (!adapter.has_srqs) attributes.max_srq = attributes.max_srq_wr = attributes.max_srq_sge = 0;
  if (!adapter.has_atomics) attributes.atomic_cap = IBV_ATOMIC_NONE;
  if (!adapter.reports_max_mw) attributes.max_mw = 0;
  if (adapter.is_iwarp()) attributes.max_ah = 0;

  unsigned& flags = attributes.device_cap_flags;
  flags &= ~unsigned{IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B};
  flags |= adapter.window_flags;
  if (!adapter.resizes_srqs) flags &= ~unsigned{IBV_DEVICE_SRQ_RESIZE};
  if (adapter.is_iwarp()) flags &= ~unsigned{IBV_DEVICE_RC_RNR_NAK_GEN};
}

int query_device_ex(ibv_context* context, const ibv_query_device_ex_input* input,
                    ibv_device_attr_ex* attributes, std::size_t size) {
  if (const int error = driver().query_device_ex(context, input, attributes, size)) return error;
  impose_limits(*context->device, attributes->orig_attr);
  if (size >= sizeof *attributes) {
    attributes->device_cap_flags_ex = attributes->orig_attr.device_cap_flags;
    attributes->phys_port_cnt_ex = attributes->orig_attr.phys_port_cnt;
  }
  return 0;
}

void require_soft_roce(ibv_context* context) {
  constexpr std::uint32_t soft_roce = 0xffffff;
  ibv_device_attr attributes{};
  if (DAPL_REAL(ibv_query_device)(context, &attributes) == 0 && attributes.vendor_id != soft_roce)
    die(std::string(context->device->name) + " is not a Soft-RoCE device");
}

void patch_tables(ibv_context* context) {
  context->ops.post_send = post_send;
  context->ops.post_recv = post_recv;
  context->ops.post_srq_recv = post_srq_recv;
  context->ops.poll_cq = poll_cq;
  context->ops.alloc_mw = alloc_mw;  // Without a window there is no ibv_bind_mw.

  verbs_context& extended = *verbs_get_ctx(context);
  extended.query_port = query_port;
  extended.query_device_ex = query_device_ex;
  // Objects from the extended creates would bypass the profile, so those verbs give EOPNOTSUPP.
  extended.create_qp_ex = nullptr;
  extended.create_cq_ex = nullptr;
  extended.create_srq_ex = nullptr;
}

}  // namespace

DAPL_INTERPOSED ibv_device** ibv_get_device_list(int* num_devices) {
  int count = 0;
  ibv_device** list = DAPL_REAL(ibv_get_device_list)(&count);
  if (num_devices != nullptr) *num_devices = count;
  if (list == nullptr) return nullptr;
  const std::span devices(list, static_cast<std::size_t>(count));
  std::ranges::stable_sort(devices, {}, position_of);
  const Locked state;
  for (ibv_device* device : devices) {
    if (!profile().is_iwarp() || device->transport_type == IBV_TRANSPORT_IWARP) continue;
    device->transport_type = IBV_TRANSPORT_IWARP;
    device->node_type = IBV_NODE_RNIC;
  }
  return list;
}

DAPL_INTERPOSED ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = DAPL_REAL(ibv_open_device)(device);
  if (context == nullptr) return nullptr;
  require_soft_roce(context);
  remember_driver(context);
  patch_tables(context);
  Locked state;
  take_over_async_fd(state, context);
  return context;
}

DAPL_INTERPOSED int ibv_close_device(ibv_context* context) {
  {
    Locked state;
    give_back_async_fd(state, context);
  }
  return DAPL_REAL(ibv_close_device)(context);
}

DAPL_INTERPOSED int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  if (const int error = DAPL_REAL(ibv_query_device)(context, device_attr)) return error;
  impose_limits(*context->device, *device_attr);
  return 0;
}

}  // namespace dapl::adapters
