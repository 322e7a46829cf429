#pragma once

#include <string_view>

#include "common/util/failure_cause.hpp"

namespace dapl::datinfo {

/// How a kind of obstacle is put to people and to scripts.
struct Reason {
  std::string_view id;
  std::string_view heading;
  std::string_view advice;
  /// The hardware is simply not there, as for most entries of a stock file. A survey gives only their names.
  bool is_missing_hardware = false;
};

Reason reason_for(FailureCause failure_cause);

}  // namespace dapl::datinfo
