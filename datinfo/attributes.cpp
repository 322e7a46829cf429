#include "datinfo/attributes.hpp"

#include <algorithm>
#include <span>

namespace dapl::datinfo {
namespace {

std::span<const DAT_NAMED_ATTR> named_attributes(const DAT_PROVIDER_ATTR& provider) {
  if (provider.provider_specific_attr == nullptr) return {};
  return {provider.provider_specific_attr,
          static_cast<std::size_t>(std::max(provider.num_provider_specific_attr, 0))};
}

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

Property count(const char* name, std::int64_t value) {
  return {name, static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0))};
}

Property flag(const char* name, DAT_BOOLEAN value) { return {name, value != DAT_FALSE}; }

}  // namespace

Properties properties_of(const DAT_IA_ATTR& ia, const DAT_PROVIDER_ATTR& provider) {
  Properties properties{count("max_eps", ia.max_eps),
                        count("max_dto_per_ep", ia.max_dto_per_ep),
                        count("max_rdma_read_per_ep_in", ia.max_rdma_read_per_ep_in),
                        count("max_rdma_read_per_ep_out", ia.max_rdma_read_per_ep_out),
                        count("max_evds", ia.max_evds),
                        count("max_evd_qlen", ia.max_evd_qlen),
                        count("max_iov_segments_per_dto", ia.max_iov_segments_per_dto),
                        count("max_iov_segments_per_rdma_read", ia.max_iov_segments_per_rdma_read),
                        count("max_iov_segments_per_rdma_write", ia.max_iov_segments_per_rdma_write),
                        count("max_message_size", ia.max_message_size),
                        count("max_rdma_size", ia.max_rdma_size),
                        count("max_pzs", ia.max_pzs),
                        count("max_lmrs", ia.max_lmrs),
                        count("max_lmr_block_size", ia.max_lmr_block_size),
                        count("max_rmrs", ia.max_rmrs),
                        count("max_srqs", ia.max_srqs),
                        count("max_recv_per_srq", ia.max_recv_per_srq),
                        flag("zb_supported", ia.zb_supported),
                        flag("srq_supported", provider.srq_supported),
                        count("max_private_data_size", provider.max_private_data_size),
                        count("optimal_buffer_alignment", provider.optimal_buffer_alignment),
                        count("extension_version", ia.extension_version)};
  for (const DAT_NAMED_ATTR& one : named_attributes(provider))
    properties.push_back({or_empty(one.name), or_empty(one.value)});
  return properties;
}

std::string named_attribute(const DAT_PROVIDER_ATTR& provider, std::string_view name) {
  for (const DAT_NAMED_ATTR& one : named_attributes(provider)) {
    if (or_empty(one.name) == name) return or_empty(one.value);
  }
  return {};
}

}  // namespace dapl::datinfo
