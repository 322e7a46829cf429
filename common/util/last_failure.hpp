#pragma once

#include <string>

#include "common/util/failure_cause.hpp"

/// The cause of the calling thread's last failed DAT call. These reach dapl_last_failure and its
/// store in libdat2 without linking to them, since another registry has neither.
namespace dapl {

constexpr const char* out_of_memory = "out of memory (see ulimit -v)";

/// Empty if no cause was recorded. Routine outcomes, such as an empty queue, record none.
std::string last_failure();
FailureCause last_failure_cause();

void set_last_failure(const char* cause, FailureCause failure_cause = FailureCause::other) noexcept;

}  // namespace dapl
