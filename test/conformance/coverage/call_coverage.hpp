#pragma once

#include <dat2/udat.h>

#include <atomic>

namespace dapl::test {

/// Whether this process has seen one function, or one extension operation, succeed and fail.
///
/// With DAPL_TEST_COVERAGE set, the process lists each missing outcome at exit, and fails if there is one.
class CallCoverage {
 public:
  /// `name` is the function's or the operation's. The object must last as long as the process.
  explicit CallCoverage(const char* name) noexcept;

  /// Returns `result`.
  DAT_RETURN record(DAT_RETURN result) {
    (result == DAT_SUCCESS ? succeeded_ : failed_).store(true, std::memory_order_relaxed);
    return result;
  }

 private:
  static void report_gaps();

  const char* name_;
  const CallCoverage* previous_;
  std::atomic<bool> succeeded_{false};
  std::atomic<bool> failed_{false};
};

}  // namespace dapl::test
