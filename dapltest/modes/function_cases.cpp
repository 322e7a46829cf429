#include "dapltest/modes/function_cases.hpp"

#include <array>

namespace dapltest {
namespace {

/// Throws unless `create` fails with the type `expected`.
void expect_failure(DAT_RETURN_TYPE expected, const auto& create) {
  try {
    create();
  } catch (const CallFailure& failure) {
    return expect(expected, failure.code());
  }
  expect(expected, DAT_SUCCESS);
}

void close_with_an_endpoint(Fixture& fixture) {
  Handle ia = open_ia(fixture.adapter.entry());
  // The abrupt close must free the PZ, the EVD and the endpoint.
  DAT_PZ_HANDLE pz = create_pz(ia.get()).release();
  DAT_EVD_HANDLE transfers = create_evd(ia.get(), Fixture::queue_length, DAT_EVD_DTO_FLAG).release();
  static_cast<void>(create_ep(ia.get(), pz, transfers, nullptr).release());
  free_checked(ia);
}

void create_on_a_freed_zone(Fixture& fixture) {
  Handle pz = create_pz(fixture.ia());
  DAT_PZ_HANDLE stale = pz.get();
  free_checked(pz);
  expect_failure(DAT_INVALID_HANDLE,
                 [&] { create_ep(fixture.ia(), stale, fixture.transfers.get(), fixture.connections.get()); });
}

void free_with_a_receive_posted(Fixture& fixture) {
  const Registration memory = fixture.make_lmr();
  Handle endpoint = fixture.make_ep();
  post_receive(endpoint.get(), memory, fixture.buffer());
  free_checked(endpoint);
}

void create_and_free(Handle object) { free_checked(object); }

void register_and_free(Fixture& fixture) { create_and_free(fixture.make_lmr().lmr); }

void expect_zone_in_use(const Fixture& fixture, const Handle& /*user*/) {
  expect(DAT_INVALID_STATE, dat_pz_free(fixture.pz.get()));
}

void expect_timeout(const Fixture& fixture, DAT_TIMEOUT microseconds) {
  DAT_EVENT event{};
  DAT_COUNT remaining = 0;
  expect(DAT_TIMEOUT_EXPIRED, dat_evd_wait(fixture.connections.get(), microseconds, 1, &event, &remaining));
}

}  // namespace

void expect(DAT_RETURN_TYPE expected, DAT_RETURN code) {
  if (DAT_GET_TYPE(code) == expected) return;
  throw Failure(name_of_return(code), text("the call should have returned {}", name_of_return(expected)));
}

FunctionCases adapter_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"an adapter opens and closes",
       [](Fixture& fixture) { Adapter::open(fixture.adapter.entry()).close(); }},
      {"an unknown name does not open",
       [](Fixture&) { expect_failure(DAT_PROVIDER_NOT_FOUND, [] { open_ia("no such entry"); }); }},
      {"a null handle does not close",
       [](Fixture&) { expect(DAT_INVALID_HANDLE, dat_ia_close(nullptr, DAT_CLOSE_ABRUPT_FLAG)); }},
      {"an abrupt close works while an endpoint exists", close_with_an_endpoint},
  });
  return cases;
}

FunctionCases endpoint_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"an endpoint is created and freed", [](Fixture& fixture) { create_and_free(fixture.make_ep()); }},
      {"no endpoint is created in a freed protection zone", create_on_a_freed_zone},
      {"an endpoint is freed with a receive still posted", free_with_a_receive_posted},
  });
  return cases;
}

FunctionCases zone_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"a protection zone is created and freed",
       [](Fixture& fixture) { create_and_free(create_pz(fixture.ia())); }},
      {"a zone is not freed while an endpoint uses it",
       [](Fixture& fixture) { expect_zone_in_use(fixture, fixture.make_ep()); }},
      {"a zone is not freed while registered memory uses it",
       [](Fixture& fixture) { expect_zone_in_use(fixture, fixture.make_lmr().lmr); }},
  });
  return cases;
}

FunctionCases memory_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"memory is registered and freed", register_and_free},
      {"the same memory is registered again afterwards",
       [](Fixture& fixture) {
         register_and_free(fixture);
         register_and_free(fixture);
       }},
      {"an empty range at a null address is not registered",
       [](Fixture& fixture) {
         expect_failure(DAT_LENGTH_ERROR, [&] { create_lmr(fixture.ia(), fixture.pz.get(), {}); });
       }},
      {"the same memory is registered twice at once",
       [](Fixture& fixture) {
         const Registration first = fixture.make_lmr();
         register_and_free(fixture);
       }},
      {"a range that is not aligned is registered",
       [](Fixture& fixture) {
         create_and_free(create_lmr(fixture.ia(), fixture.pz.get(), fixture.buffer().subspan(1, 99)).lmr);
       }},
  });
  return cases;
}

FunctionCases connection_cases() {
  static constexpr auto cases = std::to_array<FunctionCase>({
      {"a wait of 10 ms on an idle queue times out",
       [](Fixture& fixture) { expect_timeout(fixture, 10'000); }},
      {"a wait of no time on an idle queue times out", [](Fixture& fixture) { expect_timeout(fixture, 0); }},
  });
  return cases;
}

}  // namespace dapltest
