#include "common/util/error.hpp"

#include <sys/resource.h>

#include "common/util/last_failure.hpp"

namespace dapl {

Error Error::preventing(std::string_view action) const {
  return {code_, text("cannot {}: {}", action, what()), failure_cause_, log_kind_};
}

Error os_error(std::string_view action, int error, DAT_RETURN_SUBTYPE resource) {
  std::string cause = text("cannot {}: {}", action, system_reason(error));
  rlimit limit{};
  if (is_unsupported(error)) return {failure(DAT_MODEL_NOT_SUPPORTED), cause};
  switch (error) {
    case EMFILE:
      if (getrlimit(RLIMIT_NOFILE, &limit) == 0) cause += text(" (ulimit -n is {})", limit.rlim_cur);
      [[fallthrough]];
    case ENFILE:
    case ENOMEM:
    case ENOBUFS:
    case ENOSPC:
    case EAGAIN:
      return {failure(DAT_INSUFFICIENT_RESOURCES, resource), cause, FailureCause::shortage};
    case EINVAL:
    case EFAULT:
      return {failure(DAT_INVALID_PARAMETER), cause};
    case EACCES:
    case EPERM:
      return {failure(DAT_PRIVILEGES_VIOLATION), cause, FailureCause::permission};
    default:
      return {failure(DAT_INTERNAL_ERROR), cause};
  }
}

const char* cause_of(const std::exception& error) noexcept {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? out_of_memory : error.what();
}

}  // namespace dapl
