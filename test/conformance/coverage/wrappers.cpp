// What the linker puts between the tests and libdat2; see wrap.cmake.
//
// Tests cancel threads inside these calls, so a wrapper has nothing to clean up and is not noexcept.

#include <dat2/dat_ib_extensions.h>

#include <cstdarg>
#include <tuple>

#include "common/util/provider_interface.hpp"
#include "test/conformance/coverage/call_coverage.hpp"

using dapl::test::CallCoverage;

// NOLINTBEGIN(bugprone-macro-parentheses): the macro's lists are already in parentheses.
#define FUNCTION(name, parameters, arguments)                  \
  static CallCoverage coverage_of_##name(#name);               \
  extern "C" decltype(name) __real_##name;                     \
  extern "C" DAT_RETURN __wrap_##name parameters {             \
    return coverage_of_##name.record(__real_##name arguments); \
  }
#include "exported_functions.inc"
// NOLINTEND(bugprone-macro-parentheses)

extern "C" decltype(dat_extension_op) __real_dat_extension_op;

namespace {

struct Operation {
  DAT_EXTENDED_OP number;
  CallCoverage coverage;
};

#define OPERATION(name) {name, CallCoverage(#name)},
Operation operations[] = {
#include "extension_operations.inc"
};

template <typename Type>
Type next(va_list& list) {
  return va_arg(list, Type);
}

/// Forwarding a variadic call needs the argument types of each operation.
DAT_RETURN forward_call(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list& list) {
  const auto with = [&]<typename... Types>(Types... /*examples*/) {
    const std::tuple<Types...> arguments{next<Types>(list)...};  // Braces fix the order.
    return std::apply([&](Types... each) { return __real_dat_extension_op(handle, operation, each...); },
                      arguments);
  };
  const int number = 0;
  const DAT_UINT64 wide = 0;
  const DAT_CONTEXT cookie{};
  void* const pointer = nullptr;
  switch (operation) {
    case DAT_IB_FETCH_AND_ADD_OP:
      return with(wide, pointer, cookie, pointer, number);
    case DAT_IB_CMP_AND_SWAP_OP:
      return with(wide, wide, pointer, cookie, pointer, number);
    case DAT_IB_RDMA_WRITE_IMMED_OP:
      return with(number, pointer, cookie, pointer, DAT_UINT32{}, number);
    case DAT_IB_UD_SEND_OP:
      return with(number, pointer, pointer, cookie, number);
    case DAT_IB_QUERY_COUNTERS_OP:
      return with(number, pointer, number);
    case DAT_IB_PRINT_COUNTERS_OP:
      return with(number, number);
    case DAT_IB_START_COUNTERS_OP:
    case DAT_IB_STOP_COUNTERS_OP:
      return with(number);
    case DAT_IB_UD_CM_FREE_OP:
      return with(cookie);
    case DAT_IB_UD_AH_FREE_OP:
      return with(pointer);
    case DAT_IB_OPEN_QUERY_OP:
      return with(pointer, pointer, wide, pointer, wide, pointer);
    default:  // The operation has no arguments, or is refused before they are read.
      return __real_dat_extension_op(handle, operation);
  }
}

}  // namespace

extern "C" DAT_RETURN __wrap_dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, ...) {
  va_list list;
  va_start(list, operation);
  const DAT_RETURN result = forward_call(handle, operation, list);
  va_end(list);
  for (Operation& known : operations) {
    if (known.number == operation) known.coverage.record(result);
  }
  return result;
}
