#include "dapl/core/ia/ia_attributes.hpp"

#include <algorithm>
#include <string_view>

#include "common/util/private_exports.hpp"
#include "dapl/core/endpoint/post_arguments.hpp"

namespace dapl {
namespace {

const bool under_our_registry = private_export<void()>("dapl_report_bad_settings") != nullptr;

void copy_name(std::string_view name, std::span<char, DAT_NAME_MAX_LENGTH> field) {
  field[name.copy(field.data(), field.size() - 1)] = '\0';
}

DAT_COUNT saturated_product(DAT_COUNT a, DAT_COUNT b) {
  return static_cast<DAT_COUNT>(std::min<std::int64_t>(std::int64_t{a} * b, INT32_MAX));
}

}  // namespace

IaAttributes::IaAttributes(const DAT_PROVIDER_INFO& info, const Hca& hca)
    : info_(info),
      device_(hca.device().info()),
      max_private_data_(hca.cm().info().max_connect_data),
      address_(hca.cm().info().address),
      named_{{"DAT_IB_PROVIDER_NAME", hca.cm().info().name},
             {"DAT_IB_DEVICE_NAME", hca.device().info().name},
             {"DAT_IB_CONNECTIVITY_MODE", "DIRECT"},
             {"DAT_IB_RDMA_READ", "TRUE"}} {
  for (auto& attribute : hca.device().port_attributes()) named_.push_back(std::move(attribute));
  const auto claim = [this](const char* name, bool holds) {
    named_.emplace_back(name, holds ? "TRUE" : "FALSE");
  };
  claim("DAT_EXTENSION_INTERFACE", true);
  claim(DAT_IB_ATTR_FETCH_AND_ADD, device_.has_atomics);
  claim(DAT_IB_ATTR_CMP_AND_SWAP, device_.has_atomics);
  claim(DAT_IB_ATTR_IMMED_DATA, device_.has_immediate_data);
  // Some programs only look for the name.
  if (device_.has_datagrams && hca.cm().info().serves_datagrams) claim(DAT_IB_ATTR_UD, true);
  claim(DAT_IB_ATTR_COUNTERS, true);
  claim("DAT_IB_RNR_RETRY", device_.waits_for_receives);
  named_.emplace_back("DAPL_IA_ADDRESS_REASON", hca.cm().info().address_reason);
  if (const std::string& reason = hca.cm().info().port_reason; !reason.empty())
    named_.emplace_back("DAPL_IA_PORT_REASON", reason);
  for (const auto& [name, value] : named_) named_pointers_.push_back({name.c_str(), value.c_str()});
}

void IaAttributes::fill(DAT_IA_ATTR& attributes) {
  const DeviceInfo& device = device_;
  attributes = {};
  copy_name(device.name, attributes.adapter_name);
  attributes.hardware_version_major = device.hardware_version;
  attributes.ia_address_ptr = address();

  attributes.max_eps = device.max_queue_pairs;
  attributes.max_evds = device.max_completion_queues;
  attributes.max_pzs = device.max_domains;
  attributes.max_lmrs = device.max_regions;
  attributes.max_rmrs = device.max_windows;
  attributes.max_srqs = device.max_srqs;
  attributes.max_ep_per_srq = device.max_srqs > 0 ? device.max_queue_pairs : 0;
  attributes.max_recv_per_srq = device.max_srq_depth;

  attributes.max_dto_per_ep = device.max_depth;
  attributes.max_evd_qlen = device.max_completions;
  attributes.max_iov_segments_per_dto = attributes.max_iov_segments_per_rdma_write = device.max_segments;
  attributes.max_iov_segments_per_rdma_read = device.max_read_segments;
  attributes.max_message_size = attributes.max_rdma_size = device.max_message_size;

  attributes.max_rdma_read_per_ep_in = device.max_reads_in;
  attributes.max_rdma_read_per_ep_out = device.max_reads_out;
  attributes.max_rdma_read_in = saturated_product(device.max_reads_in, device.max_queue_pairs);
  attributes.max_rdma_read_out = saturated_product(device.max_reads_out, device.max_queue_pairs);
  attributes.max_rdma_read_per_ep_in_guaranteed = attributes.max_rdma_read_per_ep_out_guaranteed = DAT_TRUE;

  attributes.max_lmr_block_size =
      static_cast<DAT_SEG_LENGTH>(std::min<std::uint64_t>(device.max_region_size, UINT32_MAX));
  attributes.max_lmr_virtual_address = attributes.max_rmr_target_address = UINTPTR_MAX;
  attributes.zb_supported = DAT_TRUE;
  attributes.extension_supported = DAT_EXTENSION_IB;
  attributes.extension_version = DAT_IB_EXTENSION_VERSION;
}

void IaAttributes::fill(DAT_PROVIDER_ATTR& attributes) {
  attributes = {};
  for (auto& row : attributes.evd_stream_merging_supported) std::ranges::fill(row, DAT_TRUE);

  copy_name(info_.ia_name, attributes.provider_name);
  attributes.provider_version_major = DAT_VERSION_MAJOR;
  attributes.provider_version_minor = DAT_VERSION_MINOR;
  // The reference's registry finds the entry by these three when the IA closes, so they repeat dat.conf.
  attributes.dapl_version_major = info_.dapl_version_major;
  attributes.dapl_version_minor = info_.dapl_version_minor;
  // The reference's registry cannot close an IA unless this repeats the entry's mark.
  attributes.is_thread_safe = under_our_registry ? DAT_TRUE : info_.is_thread_safe;

  attributes.lmr_mem_types_supported =
      static_cast<DAT_MEM_TYPE>(DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_SHARED_VIRTUAL);
  attributes.iov_ownership_on_return = DAT_IOV_CONSUMER;
  attributes.dat_qos_supported = DAT_QOS_BEST_EFFORT;
  attributes.completion_flags_supported = static_cast<DAT_COMPLETION_FLAGS>(completion_flags);
  attributes.max_private_data_size = static_cast<DAT_COUNT>(max_private_data_);
  attributes.ep_creator = DAT_PSP_CREATES_EP_IFASKED;
  attributes.pz_support = DAT_PZ_UNIQUE;
  attributes.optimal_buffer_alignment = DAT_OPTIMAL_ALIGNMENT;
  attributes.rdma_write_for_rdma_read_req = device_.reads_need_remote_write ? DAT_TRUE : DAT_FALSE;
  attributes.rmr_scope_supported = DAT_RMR_SCOPE_PZ;  // Also without RMRs, which only max_rmrs can say.
  if (device_.has_endpoint_windows)
    attributes.rmr_scope_supported = device_.has_zone_windows ? DAT_RMR_SCOPE_ANY : DAT_RMR_SCOPE_EP;

  const bool has_srqs = device_.max_srqs > 0;
  attributes.srq_supported = has_srqs ? DAT_TRUE : DAT_FALSE;
  attributes.srq_ep_pz_difference_supported =
      has_srqs && device_.shares_across_domains ? DAT_TRUE : DAT_FALSE;
  // One hex digit for each feature: the low, the soft and the hard watermark; the available and the
  // outstanding count; an endpoint's count and its span.
  attributes.srq_watermarks_supported = has_srqs ? 0x111 : 0x110;
  attributes.srq_info_supported = has_srqs ? 0x11 : 0;
  attributes.ep_recv_info_supported = 0x11;

  attributes.num_provider_specific_attr = static_cast<DAT_COUNT>(named_pointers_.size());
  attributes.provider_specific_attr = named_pointers_.data();
}

}  // namespace dapl
