#pragma once

#include "common/util/error.hpp"

namespace dapl::sa {

enum class PathFailure : std::uint8_t { no_path, no_sa, no_mad_device };

/// Why a lookup has failed.
class PathError : public Error {
 public:
  PathError(PathFailure reason, const std::string& cause)
      : Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE), cause), reason_(reason) {}

  [[nodiscard]] PathFailure reason() const { return reason_; }

 private:
  PathFailure reason_;
};

}  // namespace dapl::sa
