#include "common/util/last_failure.hpp"

#include "common/util/private_exports.hpp"

namespace dapl {
namespace {

const auto get_cause = private_export<const char*()>("dapl_last_failure", "DAPL_1.0");
const auto get_obstacle = private_export<FailureCause()>("dapl_last_failure_cause");
const auto set_cause = private_export<void(const char*, FailureCause)>("dapl_set_last_failure");

}  // namespace

std::string last_failure() { return get_cause != nullptr ? get_cause() : ""; }

FailureCause last_failure_cause() { return get_obstacle != nullptr ? get_obstacle() : FailureCause::other; }

void set_last_failure(const char* cause, FailureCause failure_cause) noexcept {
  if (set_cause != nullptr) set_cause(cause, failure_cause);
}

}  // namespace dapl
