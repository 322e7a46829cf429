#include "dat_registry/failure.hpp"

#include <dat2/dapl_diagnostics.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace dapl::registry {
namespace {

// Not a std::string: recording must work without memory, and must leave nothing to destroy.
constinit thread_local std::array<char, 1024> last_cause{};
constinit thread_local FailureCause recorded_failure_cause = FailureCause::other;

}  // namespace

void record_cause(std::string_view cause, FailureCause failure_cause) {
  recorded_failure_cause = failure_cause;
  const std::size_t size = std::min(cause.size(), last_cause.size() - 1);
  std::memmove(last_cause.data(), cause.data(), size);
  last_cause[size] = '\0';
}

const char* recorded_cause() { return last_cause.data(); }

DAT_RETURN refuse(DAT_RETURN code, const char* cause) {
  record_cause(cause);
  return code;
}

DAT_RETURN report(const Failure& failure) {
  Log::for_registry().write(static_cast<Log::Kind>(failure.severity()), "{}", failure.what());
  record_cause(failure.what(), failure.failure_cause());
  return failure.code();
}

}  // namespace dapl::registry

const char* dapl_last_failure() { return dapl::registry::recorded_cause(); }

DAT_PUBLIC dapl::FailureCause dapl_last_failure_cause() { return dapl::registry::recorded_failure_cause; }

DAT_PUBLIC void dapl_set_last_failure(const char* cause, dapl::FailureCause failure_cause) {
  dapl::registry::record_cause(cause != nullptr ? cause : "", failure_cause);
}
