#pragma once

#include <string_view>

#include "common/util/failure_cause.hpp"

namespace dapl::datinfo {

/// How a FailureCause is shown to people and to scripts.
struct Reason {
  std::string_view id;
  std::string_view heading;
  std::string_view advice;
  /// The hardware is absent, as for most entries of a stock file. The overview lists only such entries'
  /// names.
  bool is_missing_hardware = false;
};

Reason reason_for(FailureCause failure_cause);

}  // namespace dapl::datinfo
