#pragma once

#include "common/util/error.hpp"

namespace dapl::sa {

enum class Lacking : std::uint8_t { path, administrator, mad_device };

/// Why a lookup has failed.
class PathError : public Error {
 public:
  PathError(Lacking lacking, const std::string& cause)
      : Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE), cause), lacking_(lacking) {}

  [[nodiscard]] Lacking lacking() const { return lacking_; }

 private:
  Lacking lacking_;
};

}  // namespace dapl::sa
