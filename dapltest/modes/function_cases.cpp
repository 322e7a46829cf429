#include "dapltest/modes/function_cases.hpp"

#include <array>

namespace dapltest {
namespace {

/// Throws unless `create` fails with the type `expected`.
void expect_refusal(DAT_RETURN_TYPE expected, const auto& create) {
  try {
    create();
  } catch (const CallFailure& failure) {
    return expect(expected, failure.code());
  }
  expect(expected, DAT_SUCCESS);
}

void close_under_an_endpoint(Workbench& bench) {
  Handle ia = open_ia(bench.adapter.entry());
  // These three are the adapter's to free.
  DAT_PZ_HANDLE pz = create_pz(ia.get()).release();
  DAT_EVD_HANDLE transfers = create_evd(ia.get(), Workbench::queue_length, DAT_EVD_DTO_FLAG).release();
  static_cast<void>(create_ep(ia.get(), pz, transfers, nullptr).release());
  free_checked(ia);
}

void create_on_a_freed_zone(Workbench& bench) {
  Handle pz = create_pz(bench.ia());
  DAT_PZ_HANDLE stale = pz.get();
  free_checked(pz);
  expect_refusal(DAT_INVALID_HANDLE,
                 [&] { create_ep(bench.ia(), stale, bench.transfers.get(), bench.connections.get()); });
}

void free_with_a_receive_posted(Workbench& bench) {
  const Registration memory = bench.make_lmr();
  Handle endpoint = bench.make_ep();
  post_receive(endpoint.get(), memory, bench.buffer());
  free_checked(endpoint);
}

void create_and_free(Handle object) { free_checked(object); }

void register_and_free(Workbench& bench) { create_and_free(bench.make_lmr().lmr); }

void expect_zone_in_use(const Workbench& bench, const Handle& /*user*/) {
  expect(DAT_INVALID_STATE, dat_pz_free(bench.pz.get()));
}

void expect_timeout(const Workbench& bench, DAT_TIMEOUT microseconds) {
  DAT_EVENT event{};
  DAT_COUNT remaining = 0;
  expect(DAT_TIMEOUT_EXPIRED, dat_evd_wait(bench.connections.get(), microseconds, 1, &event, &remaining));
}

}  // namespace

void expect(DAT_RETURN_TYPE expected, DAT_RETURN code) {
  if (DAT_GET_TYPE(code) == expected) return;
  throw Failure(name_of_return(code), text("the call should have returned {}", name_of_return(expected)));
}

FunctionCases adapter_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"an adapter opens and closes", [](Workbench& bench) { Adapter::open(bench.adapter.entry()).close(); }},
      {"an unknown name does not open",
       [](Workbench&) { expect_refusal(DAT_PROVIDER_NOT_FOUND, [] { open_ia("no such entry"); }); }},
      {"a null handle does not close",
       [](Workbench&) { expect(DAT_INVALID_HANDLE, dat_ia_close(nullptr, DAT_CLOSE_ABRUPT_FLAG)); }},
      {"an abrupt close works while an endpoint exists", close_under_an_endpoint},
  });
  return cases;
}

FunctionCases endpoint_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"an endpoint is created and freed", [](Workbench& bench) { create_and_free(bench.make_ep()); }},
      {"no endpoint is created in a freed protection zone", create_on_a_freed_zone},
      {"an endpoint is freed with a receive still posted", free_with_a_receive_posted},
  });
  return cases;
}

FunctionCases zone_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"a protection zone is created and freed",
       [](Workbench& bench) { create_and_free(create_pz(bench.ia())); }},
      {"a zone is not freed while an endpoint uses it",
       [](Workbench& bench) { expect_zone_in_use(bench, bench.make_ep()); }},
      {"a zone is not freed while registered memory uses it",
       [](Workbench& bench) { expect_zone_in_use(bench, bench.make_lmr().lmr); }},
  });
  return cases;
}

FunctionCases memory_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"memory is registered and freed", register_and_free},
      {"the same memory is registered again afterwards",
       [](Workbench& bench) {
         register_and_free(bench);
         register_and_free(bench);
       }},
      {"an empty range at a null address is not registered",
       [](Workbench& bench) {
         expect_refusal(DAT_LENGTH_ERROR, [&] { create_lmr(bench.ia(), bench.pz.get(), {}); });
       }},
      {"the same memory is registered twice at once",
       [](Workbench& bench) {
         const Registration first = bench.make_lmr();
         register_and_free(bench);
       }},
      {"a range that is not aligned is registered",
       [](Workbench& bench) {
         create_and_free(create_lmr(bench.ia(), bench.pz.get(), bench.buffer().subspan(1, 99)).lmr);
       }},
  });
  return cases;
}

FunctionCases connection_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"a wait of 10 ms on an idle queue times out", [](Workbench& bench) { expect_timeout(bench, 10'000); }},
      {"a wait of no time on an idle queue times out", [](Workbench& bench) { expect_timeout(bench, 0); }},
  });
  return cases;
}

}  // namespace dapltest
