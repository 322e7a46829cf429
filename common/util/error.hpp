#pragma once

#include <dat2/udat.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/util/failure_cause.hpp"
#include "common/util/log.hpp"

namespace dapl {

constexpr DAT_RETURN failure(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE) {
  return DAT_CLASS_ERROR | static_cast<DAT_RETURN>(type) | static_cast<DAT_RETURN>(subtype);
}

/// For the argument at `position`, counted from 1.
constexpr DAT_RETURN bad_argument(int position) {
  return failure(DAT_INVALID_PARAMETER, static_cast<DAT_RETURN_SUBTYPE>(DAT_INVALID_ARG1 + position - 1));
}

/// Why a set-up call failed. The C boundary returns the code, and keeps the cause for our tools.
class Error : public std::runtime_error {
 public:
  /// A fault on this machine, which is logged for the operator.
  Error(DAT_RETURN code, const std::string& cause, FailureCause failure_cause = FailureCause::other)
      : Error(code, cause, failure_cause, Log::errors) {}

  /// A wrong call, or hardware that is simply absent. Programs probe for both, so it is not logged by
  /// default.
  static Error quiet(DAT_RETURN code, const std::string& cause,
                     FailureCause failure_cause = FailureCause::other) {
    return {code, cause, failure_cause, Log::devices};
  }

  /// The same, as the reason why one cannot do `action`.
  [[nodiscard]] Error preventing(std::string_view action) const;

  [[nodiscard]] DAT_RETURN code() const { return code_; }
  [[nodiscard]] FailureCause failure_cause() const { return failure_cause_; }
  [[nodiscard]] Log::Kind log_kind() const { return log_kind_; }

 private:
  Error(DAT_RETURN code, const std::string& cause, FailureCause failure_cause, Log::Kind log_kind)
      : std::runtime_error(cause), code_(code), failure_cause_(failure_cause), log_kind_(log_kind) {}

  DAT_RETURN code_;
  FailureCause failure_cause_;
  Log::Kind log_kind_;
};

/// Refuses the call with `code` unless `condition` holds.
inline void require(bool condition, DAT_RETURN code, const char* cause) {
  if (!condition) throw Error::quiet(code, cause);
}

constexpr bool is_unsupported(int error) { return error == EOPNOTSUPP || error == ENOSYS; }

/// "cannot `action`: reason". A shortage gives DAT_INSUFFICIENT_RESOURCES with `resource` and names its
/// limit.
Error os_error(std::string_view action, int error = errno, DAT_RETURN_SUBTYPE resource = DAT_RESOURCE_DEVICE);

/// The words for `error`, without allocating. They name the limit to raise if memory has run out.
const char* cause_of(const std::exception& error) noexcept;

/// Logs under the provider's settings.
template <typename... Arguments>
void log(Log::Kind kind, fmt::format_string<const Arguments&...> format,
         const Arguments&... arguments) noexcept {
  Log::for_provider().write(kind, format, arguments...);
}

}  // namespace dapl
