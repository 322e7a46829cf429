#pragma once

#include <dat2/udat.h>

#include <concepts>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/util/cancellation_shield.hpp"
#include "common/util/last_failure.hpp"
#include "common/util/log.hpp"

/// How the registry's own failures reach the caller: as a code, as the thread's last failure, and in the log.
namespace dapl::registry {

constexpr DAT_RETURN error(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE) {
  return DAT_CLASS_ERROR | static_cast<DAT_RETURN>(type) | static_cast<DAT_RETURN>(subtype);
}

/// The calling thread's last failure, in words. A cause that is too long is cut short.
void record_cause(std::string_view cause, FailureCause failure_cause = FailureCause::other);
const char* recorded_cause();

/// Records `cause` and returns `code`, without logging or allocating.
[[gnu::cold]] DAT_RETURN refuse(DAT_RETURN code, const char* cause);

/// The exception that fails a call inside at_boundary.
class Failure : public std::runtime_error {
 public:
  /// A `routine` failure is one that MPI libraries meet on every rank as they probe for a fabric. It is not
  /// logged by default.
  enum Severity : std::uint32_t { notable = Log::errors, routine = Log::warnings };

  Failure(DAT_RETURN code, Severity severity, FailureCause failure_cause, const std::string& cause)
      : std::runtime_error(cause), code_(code), severity_(severity), failure_cause_(failure_cause) {}

  [[nodiscard]] DAT_RETURN code() const { return code_; }
  [[nodiscard]] Severity severity() const { return severity_; }
  [[nodiscard]] FailureCause failure_cause() const { return failure_cause_; }

 private:
  DAT_RETURN code_;
  Severity severity_;
  FailureCause failure_cause_;
};

/// Records and logs `failure`, and returns its code.
DAT_RETURN report(const Failure& failure);

template <std::invocable Call>
[[gnu::noinline]] DAT_RETURN translating_errors(const Call& call) {
  try {
    return call();
  } catch (const Failure& failure) {
    return report(failure);
  } catch (const std::bad_alloc&) {
    return refuse(error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY), out_of_memory);
  } catch (const std::exception& other) {
    return refuse(error(DAT_INTERNAL_ERROR), other.what());
  }
}

/// Runs a call that changes the registry, with cancellation disabled, and translates its exceptions to a
/// DAT_RETURN.
DAT_RETURN at_boundary(const std::invocable auto& call) {
  return shielded_from_cancellation([&](bool /*cancellable*/) { return translating_errors(call); });
}

}  // namespace dapl::registry
