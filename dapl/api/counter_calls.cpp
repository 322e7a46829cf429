#include <cstdio>

#include "common/util/standard_error.hpp"
#include "dapl/api/boundary.hpp"
#include "dapl/api/extensions.hpp"

namespace dapl::api {
namespace {

/// Runs `call` on the counters of the object, with the index of the one that `number` names.
template <typename Call>
DAT_RETURN with_counters(DAT_HANDLE handle, int number, const Call& call) {
  return shielded(entry_name_of(handle), [&](bool /*cancellable*/) -> DAT_RETURN {
    Object* object = find_any(handle);
    const std::span<Counter> counters = object != nullptr ? object->counters() : std::span<Counter>();
    require(object != nullptr && !counters.empty(), bad_handle(DAT_INVALID_HANDLE1),
            "only an IA, an endpoint and an EVD have counters");
    const auto index = static_cast<std::size_t>(number);
    require(index <= counters.size(), bad_argument(2), "there is no such counter");
    call(object->type(), counters, index);
    return DAT_SUCCESS;
  });
}

}  // namespace

DAT_RETURN query_counters(DAT_HANDLE handle, Arguments& arguments) {
  const auto number = arguments.next<int>();
  auto* values = arguments.next<DAT_UINT64*>();
  const bool reset = arguments.next<int>() != 0;
  return with_counters(handle, number,
                       [&](DAT_HANDLE_TYPE /*kind*/, std::span<Counter> counters, std::size_t index) {
                         require(values != nullptr, bad_argument(3), "the place for the values is null");
                         for (std::size_t one = 0; one < counters.size(); ++one) {
                           if (one == index || index == counters.size())
                             values[one] = counters[one].read(reset);
                         }
                       });
}

DAT_RETURN print_counters(DAT_HANDLE handle, Arguments& arguments) {
  const auto number = arguments.next<int>();
  const bool reset = arguments.next<int>() != 0;
  return with_counters(handle, number,
                       [&](DAT_HANDLE_TYPE kind, std::span<Counter> counters, std::size_t index) {
                         write_to_standard_error(describe_counters(kind, counters, index, reset));
                       });
}

DAT_RETURN sample_counters(DAT_HANDLE handle, bool start, Arguments& arguments) {
  const auto number = arguments.next<int>();
  return on_cm_thread<Ia>(handle, [&](Ia& ia) {
    require(number >= DCNT_IA_CM && number <= DCNT_IA_DIAG, bad_argument(2),
            "there is no such group of counters");
    const auto group = static_cast<DAT_IA_COUNTER_TYPE>(number);
    start ? ia.start_sample(group) : ia.stop_sample(group);
  });
}

}  // namespace dapl::api
