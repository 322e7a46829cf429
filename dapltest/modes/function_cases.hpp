#pragma once

#include <span>
#include <string_view>

#include "dapltest/modes/fixture.hpp"

namespace dapltest {

/// A case passes by returning, and fails by throwing. Its number is its index in its feature's list.
struct FunctionCase {
  std::string_view description;
  void (*run)(Fixture&);
};

using FunctionCases = std::span<const FunctionCase>;

/// Thrown by a case that needs an optional part of the API, which the provider lacks.
struct Unsupported {};

/// Throws unless `code` is of the type `expected`.
void expect(DAT_RETURN_TYPE expected, DAT_RETURN code);

FunctionCases adapter_cases();
FunctionCases endpoint_cases();
FunctionCases zone_cases();
FunctionCases memory_cases();
FunctionCases connection_cases();
FunctionCases query_cases();

}  // namespace dapltest
