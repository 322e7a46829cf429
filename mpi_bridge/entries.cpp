#include "mpi_bridge/entries.hpp"

#include <dat2/dat_ib_extensions.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "common/util/ucm_address.hpp"

namespace dapl::bridge {
namespace {

using namespace std::string_view_literals;

std::vector<DAT_PROVIDER_INFO> listed_entries() {
  DAT_COUNT count = 0;
  dat_registry_list_providers(0, &count, nullptr);
  std::vector<DAT_PROVIDER_INFO> entries(static_cast<std::size_t>(count));
  std::vector<DAT_PROVIDER_INFO*> places(entries.size());
  std::ranges::transform(entries, places.begin(), [](DAT_PROVIDER_INFO& entry) { return &entry; });
  if (dat_registry_list_providers(count, &count, places.data()) != DAT_SUCCESS) count = 0;
  entries.resize(static_cast<std::size_t>(count));
  return entries;
}

}  // namespace

Entry look_up_entry(const std::string& name) {
  DAT_IA_HANDLE query = DAT_HANDLE_NULL;
  DAT_IA_ATTR adapter{};
  DAT_PROVIDER_ATTR provider{};
  const DAT_RETURN status =
      dat_ib_open_query(name.c_str(), &query, DAT_IA_FIELD_ALL, &adapter, DAT_PROVIDER_FIELD_ALL, &provider);
  if (status != DAT_SUCCESS)
    throw std::runtime_error(text("the entry \"{}\" does not open: {}", name, cause_of(status)));
  const bool is_ucm = adapter.ia_address_ptr != nullptr && UcmAddress::recognise(*adapter.ia_address_ptr);
  const auto address = is_ucm ? std::nullopt : SocketAddress::copy_of(adapter.ia_address_ptr);
  const bool is_iwarp =
      std::ranges::any_of(std::span(provider.provider_specific_attr,
                                    static_cast<std::size_t>(provider.num_provider_specific_attr)),
                          [](const DAT_NAMED_ATTR& named) {
                            return named.name == "DAT_IB_RNR_RETRY"sv && named.value == "FALSE"sv;
                          });
  dat_ib_close_query(query);
  if (!address)
    throw std::runtime_error(
        text("the entry \"{}\" has no IP address; the bridge needs one of scm or cma", name));

  const auto size = [](DAT_COUNT count) { return static_cast<std::size_t>(std::max(count, 0)); };
  return {
      .name = name,
      .address = address->with_port(0),
      .is_software = std::string_view(std::data(adapter.adapter_name)) == "soft",
      .is_iwarp = is_iwarp,
      .reads_need_remote_write = provider.rdma_write_for_rdma_read_req == DAT_TRUE,
      .has_srq = provider.srq_supported == DAT_TRUE,
      .max_transfer = std::min(adapter.max_message_size, adapter.max_rdma_size),
      .max_depth = size(adapter.max_dto_per_ep),
      .max_segments = size(std::min({adapter.max_iov_segments_per_dto, adapter.max_iov_segments_per_rdma_read,
                                     adapter.max_iov_segments_per_rdma_write})),
      .max_events = size(adapter.max_evd_qlen),
      .max_endpoints = size(adapter.max_eps),
      .max_regions = size(adapter.max_lmrs),
      .max_private_data = size(provider.max_private_data_size),
      .max_reads = std::min(adapter.max_rdma_read_per_ep_in, adapter.max_rdma_read_per_ep_out)};
}

std::vector<Entry> entries_that_open() {
  std::vector<Entry> entries;
  for (const DAT_PROVIDER_INFO& listed : listed_entries()) {
    try {
      entries.push_back(look_up_entry(listed.ia_name));
    } catch (const std::runtime_error&) {  // Most entries name hardware that this host lacks.
    }
  }
  return entries;
}

std::string cause_of(DAT_RETURN status) {
  std::string cause = last_failure();
  set_last_failure("");
  if (!cause.empty()) return cause;
  const char* type = "an unknown error";
  const char* subtype = "";
  dat_strerror(status, &type, &subtype);
  return *subtype == '\0' ? type : text("{} {}", type, subtype);
}

}  // namespace dapl::bridge
