// IA and provider attributes, with an open IA and without one.

#include <dat2/dat_registry.h>

#include <algorithm>

#include "test/conformance/fixture/connection.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("an IA describes itself and its provider", "[ia]") {
  const Ia ia;
  const auto adapter = ia.attributes();
  CHECK(adapter.ia_address_ptr->sa_family == (target().is_ucm ? AF_INET6 : AF_INET));
  if (!target().is_ucm) CHECK(ia.address().numeric() == (target().is_soft ? "127.0.0.1" : "198.18.0.1"));
  CHECK(ia.named_attribute("DAT_IB_DEVICE_NAME") == static_cast<const char*>(adapter.adapter_name));
  CHECK(adapter.max_dto_per_ep >= 128);
  CHECK(adapter.max_iov_segments_per_dto >= 4);
  CHECK(adapter.max_rdma_read_per_ep_in >= 4);
  CHECK(adapter.max_rdma_read_per_ep_out >= 4);
  CHECK(adapter.max_message_size >= 8 * mib);
  CHECK(adapter.max_rdma_size >= 8 * mib);
  CHECK(std::min({adapter.max_eps, adapter.max_evds, adapter.max_lmrs, adapter.max_pzs}) >= 1000);

  DAT_PROVIDER_ATTR provider{};
  provider.ha_supported = provider.is_signal_safe = DAT_TRUE;  // The query must overwrite these.
  must(dat_ia_query(ia, nullptr, 0, nullptr, DAT_PROVIDER_FIELD_ALL, &provider));
  CHECK(provider.ha_supported == DAT_FALSE);
  CHECK(provider.is_signal_safe == DAT_FALSE);
  CHECK(target().entry == static_cast<const char*>(provider.provider_name));
  CHECK(provider.dapl_version_major == 2);
  CHECK(provider.dapl_version_minor == 0);
  CHECK(provider.is_thread_safe == DAT_TRUE);
  CHECK(provider.iov_ownership_on_return == DAT_IOV_CONSUMER);
  CHECK(provider.max_private_data_size == (target().is_cma ? 56 : 68));
  CHECK(ia.named_attribute("DAT_IB_PROVIDER_NAME") == (target().is_cma   ? "CMA"
                                                       : target().is_ucm ? "UCM"
                                                                         : "SCM"));
  CHECK(ia.named_attribute("DAT_IB_PORT_STATUS") == "ACTIVE");
  CHECK_THAT(ia.named_attribute("DAT_IB_TRANSPORT_MTU"), matches("256|512|1024|2048|4096"));
}

TEST_CASE("an IA announces the optional features, and the extensions",
          "[ia][rmr][ep_rmr][srq][atomic][immediate]") {
  const Ia ia;
  const auto adapter = ia.attributes();
  CHECK(adapter.zb_supported == DAT_TRUE);
  CHECK(adapter.extension_supported == DAT_EXTENSION_IB);
  CHECK(adapter.extension_version == DAT_IB_EXTENSION_VERSION);
  CHECK(std::min({adapter.max_rmrs, adapter.max_srqs, adapter.max_ep_per_srq, adapter.max_recv_per_srq}) >=
        128);

  const auto provider = ia.provider_attributes();
  CHECK(provider.lmr_mem_types_supported == (DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_SHARED_VIRTUAL));
  CHECK(provider.rmr_scope_supported == DAT_RMR_SCOPE_ANY);
  CHECK(provider.ep_creator == DAT_PSP_CREATES_EP_IFASKED);
  CHECK(provider.srq_supported == DAT_TRUE);
  CHECK(provider.srq_watermarks_supported != 0);
  CHECK(provider.srq_info_supported != 0);
  for (const auto flag : {DAT_COMPLETION_SUPPRESS_FLAG, DAT_COMPLETION_SOLICITED_WAIT_FLAG,
                          DAT_COMPLETION_UNSIGNALLED_FLAG, DAT_COMPLETION_BARRIER_FENCE_FLAG}) {
    CHECK((provider.completion_flags_supported & flag) == flag);
  }
  for (const char* name : {"DAT_EXTENSION_INTERFACE", DAT_IB_ATTR_FETCH_AND_ADD, DAT_IB_ATTR_CMP_AND_SWAP,
                           DAT_IB_ATTR_IMMED_DATA, DAT_IB_ATTR_COUNTERS}) {
    CAPTURE(name);
    CHECK(ia.named_attribute(name) == "TRUE");
  }
  CHECK(ia.named_attribute(DAT_IB_ATTR_UD) == (target().is_cma ? "" : "TRUE"));
}

TEST_CASE("the open query gives an entry's attributes, and leaves nothing running", "[query]") {
  std::string entry = target().entry;
  DAT_IA_ATTR opened{};
  std::string provider_name;
  {
    const Ia ia;
    opened = ia.attributes();
    provider_name = ia.named_attribute("DAT_IB_PROVIDER_NAME");
  }
  REQUIRE(eventually([] {
    return std::ranges::none_of(threads(),
                                [](const Thread& thread) { return thread.name.starts_with("dapl"); });
  }));
  const auto descriptors = described_descriptors();
  const std::size_t thread_count = threads().size();

  DAT_HANDLE query = DAT_HANDLE_NULL;
  DAT_IA_ATTR adapter{};
  DAT_PROVIDER_ATTR provider{};
  must(
      dat_ib_open_query(entry.data(), &query, DAT_IA_FIELD_ALL, &adapter, DAT_PROVIDER_FIELD_ALL, &provider));
  CHECK(described_descriptors() == descriptors);
  CHECK(eventually([&] { return threads().size() <= thread_count; }));
  CHECK(std::string(std::data(adapter.adapter_name)) == std::data(opened.adapter_name));
  CHECK(adapter.max_dto_per_ep == opened.max_dto_per_ep);
  CHECK(adapter.extension_version == DAT_IB_EXTENSION_VERSION);
  CHECK(std::data(provider.provider_name) == entry);

  // The query's pointers stay valid after an IA of the same entry closes.
  CHECK(Address(adapter.ia_address_ptr).numeric() == Ia().address().numeric());
  REQUIRE(provider.num_provider_specific_attr > 0);
  CHECK(provider.provider_specific_attr->value == provider_name);

  DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
  CHECK(dat_pz_create(query, &pz) == error(DAT_INVALID_HANDLE));
  CHECK(close_abruptly(query) == error(DAT_INVALID_HANDLE));
  CHECK(dat_ib_close_query(query) == DAT_SUCCESS);
  CHECK(dat_ib_close_query(query) == error(DAT_INVALID_HANDLE));
}

TEST_CASE("a query of an entry that is in use disturbs nothing", "[query]") {
  Pair pair;
  std::string entry = target().entry;
  DAT_HANDLE query = DAT_HANDLE_NULL;
  DAT_IA_ATTR adapter{};
  must(dat_ib_open_query(entry.data(), &query, DAT_IA_FIELD_ALL, &adapter, 0, nullptr));
  CHECK(dat_ib_close_query(pair.client.ia.handle()) == error(DAT_INVALID_HANDLE));
  must(dat_ib_close_query(query));
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("a query of an entry that cannot be opened fails as the open does", "[query]") {
  for (std::string entry : {"absent-device", "no-such-entry"}) {
    DAT_HANDLE query = DAT_HANDLE_NULL;
    DAT_IA_ATTR adapter{};
    CHECK(dat_ib_open_query(entry.data(), &query, DAT_IA_FIELD_ALL, &adapter, 0, nullptr) == try_open(entry));
    CHECK(query == nullptr);
  }
}

TEST_CASE("no two entries are redundant paths of each other", "[query]") {
  std::string first = target().entry;
  std::string second = target().other_entry;
  DAT_HA_RELATIONSHIP answer = DAT_HA_UNKNOWN;
  must(dat_registry_providers_related(first.data(), second.data(), &answer));
  CHECK(answer == DAT_HA_FALSE);
}

}  // namespace
}  // namespace dapl::test
