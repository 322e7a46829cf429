#include <array>
#include <string>

#include "dapltest/dat/listener.hpp"
#include "dapltest/modes/function_cases.hpp"

namespace dapltest {
namespace {

template <typename Mask, typename Parameters>
Parameters query(DAT_RETURN (*call)(DAT_HANDLE, Mask, Parameters*), const Handle& object, Mask all) {
  Parameters parameters{};
  check(call(object.get(), all, &parameters), "query the object");
  return parameters;
}

void expect_field(bool is_right, std::string_view field) {
  if (!is_right) throw Failure("DAT_INTERNAL_ERROR", text("the query returns a wrong {}", field));
}

void query_ia(Fixture& fixture) {
  DAT_EVD_HANDLE async_events = nullptr;
  DAT_IA_ATTR adapter{};
  DAT_PROVIDER_ATTR provider{};
  check(dat_ia_query(fixture.ia(), &async_events, DAT_IA_FIELD_ALL, &adapter, DAT_PROVIDER_FIELD_ALL,
                     &provider),
        "query the adapter");
  expect_field(async_events != nullptr, "asynchronous EVD");
  expect_field(adapter.max_eps > 0, "endpoint limit");
  expect_field(provider.dapl_version_major == DAT_VERSION_MAJOR, "API version");
}

void query_cno(Fixture& fixture) {
  expect_field(
      query(dat_cno_query, create_cno(fixture.ia()), DAT_CNO_FIELD_IA_HANDLE).ia_handle == fixture.ia(),
      "adapter");
}

void query_evd(Fixture& fixture) {
  const auto evd = query(dat_evd_query, fixture.transfers, DAT_EVD_FIELD_ALL);
  expect_field(evd.evd_qlen >= Fixture::queue_length, "queue length");
  expect_field(evd.evd_flags == DAT_EVD_DTO_FLAG, "set of flags");
}

void query_psp(Fixture& fixture) {
  DAT_CONN_QUAL qualifier = first_local_qualifier;
  const auto psp = query(dat_psp_query, fixture.make_service_point(qualifier), DAT_PSP_FIELD_ALL);
  expect_field(psp.conn_qual == qualifier, "qualifier");
  expect_field(psp.evd_handle == fixture.requests.get(), "EVD");
}

void query_rsp(Fixture& fixture) {
  const Handle endpoint = fixture.make_ep();
  DAT_CONN_QUAL qualifier = first_local_qualifier;
  const auto rsp =
      query(dat_rsp_query, fixture.make_service_point(qualifier, endpoint.get()), DAT_RSP_FIELD_ALL);
  expect_field(rsp.conn_qual == qualifier, "qualifier");
  expect_field(rsp.ep_handle == endpoint.get(), "endpoint");
}

/// The adapter sends the request to itself.
void query_cr(Fixture& fixture) {
  DAT_CONN_QUAL qualifier = first_local_qualifier;
  const Handle service_point = fixture.make_service_point(qualifier);
  const Handle endpoint = fixture.make_ep();
  constexpr DAT_TIMEOUT microseconds = 10'000'000;
  std::string private_data = "hello";
  check(dat_ep_connect(endpoint.get(), fixture.adapter.address().get(), qualifier, microseconds,
                       static_cast<DAT_COUNT>(private_data.size()), private_data.data(), DAT_QOS_BEST_EFFORT,
                       DAT_CONNECT_DEFAULT_FLAG),
        "connect to the adapter's own address");
  DAT_EVENT event{};
  DAT_COUNT remaining = 0;
  check(dat_evd_wait(fixture.requests.get(), microseconds, 1, &event, &remaining), "receive the request");
  expect_field(ConnectionRequest(event).private_data().starts_with(private_data), "private data");
  check(dat_evd_wait(fixture.connections.get(), microseconds, 1, &event, &remaining),
        "receive the rejection");
}

void query_ep(Fixture& fixture) {
  const auto ep = query(dat_ep_query, fixture.make_ep(), DAT_EP_PARAM_MASK{DAT_EP_FIELD_ALL});
  expect_field(ep.ep_state == DAT_EP_STATE_UNCONNECTED, "state");
  expect_field(ep.pz_handle == fixture.pz.get(), "protection zone");
}

void query_pz(Fixture& fixture) {
  expect_field(query(dat_pz_query, fixture.pz, DAT_PZ_FIELD_ALL).ia_handle == fixture.ia(), "adapter");
}

void query_lmr(Fixture& fixture) {
  const Registration memory = fixture.make_lmr();
  const auto lmr = query(dat_lmr_query, memory.lmr, DAT_LMR_FIELD_ALL);
  expect_field(lmr.length == Fixture::buffer_size, "length");
  expect_field(lmr.lmr_context == memory.lkey, "context");
}

void query_rmr(Fixture& fixture) {
  DAT_RMR_HANDLE created = nullptr;
  const DAT_RETURN code = dat_rmr_create(fixture.pz.get(), &created);
  // OFA DAPL has no RMRs, and says so by being out of them.
  for (const auto lacking : {DAT_MODEL_NOT_SUPPORTED, DAT_NOT_IMPLEMENTED, DAT_INSUFFICIENT_RESOURCES}) {
    if (DAT_GET_TYPE(code) == lacking) throw Unsupported{};
  }
  check(code, "create an RMR");
  const Handle rmr(created, {dat_rmr_free});
  expect_field(query(dat_rmr_query, rmr, DAT_RMR_FIELD_ALL).pz_handle == fixture.pz.get(), "protection zone");
}

template <typename Mask, typename Parameters>
void query_null_result(DAT_RETURN (*call)(DAT_HANDLE, Mask, Parameters*), const Handle& object, Mask all) {
  expect(DAT_INVALID_PARAMETER, call(object.get(), all, nullptr));
}

template <typename Mask, typename Parameters>
void query_null_handle(DAT_RETURN (*call)(DAT_HANDLE, Mask, Parameters*), Mask all) {
  Parameters parameters{};
  expect(DAT_INVALID_HANDLE, call(nullptr, all, &parameters));
}

}  // namespace

FunctionCases query_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"an adapter is queried", query_ia},
      {"a CNO is queried", query_cno},
      {"an EVD is queried", query_evd},
      {"a public service point is queried", query_psp},
      {"a reserved service point is queried", query_rsp},
      {"a connection request is queried", query_cr},
      {"an endpoint is queried", query_ep},
      {"a protection zone is queried", query_pz},
      {"an LMR is queried", query_lmr},
      {"an RMR is queried", query_rmr},
      {"an adapter query needs room for its result",
       [](Fixture& fixture) {
         expect(DAT_INVALID_PARAMETER,
                dat_ia_query(fixture.ia(), nullptr, DAT_IA_FIELD_ALL, nullptr, 0, nullptr));
       }},
      {"an adapter query needs a handle",
       [](Fixture&) { expect(DAT_INVALID_HANDLE, dat_ia_query(nullptr, nullptr, 0, nullptr, 0, nullptr)); }},
      {"a CNO query needs room for its result",
       [](Fixture& fixture) {
         query_null_result(dat_cno_query, create_cno(fixture.ia()), DAT_CNO_FIELD_ALL);
       }},
      {"a CNO query needs a handle", [](Fixture&) { query_null_handle(dat_cno_query, DAT_CNO_FIELD_ALL); }},
      {"an EVD query needs room for its result",
       [](Fixture& fixture) { query_null_result(dat_evd_query, fixture.transfers, DAT_EVD_FIELD_ALL); }},
      {"an EVD query needs a handle", [](Fixture&) { query_null_handle(dat_evd_query, DAT_EVD_FIELD_ALL); }},
      {"a service point query needs room for its result",
       [](Fixture& fixture) {
         DAT_CONN_QUAL qualifier = first_local_qualifier;
         query_null_result(dat_psp_query, fixture.make_service_point(qualifier), DAT_PSP_FIELD_ALL);
       }},
      {"a service point query needs a handle",
       [](Fixture&) { query_null_handle(dat_psp_query, DAT_PSP_FIELD_ALL); }},
  });
  return cases;
}

}  // namespace dapltest
