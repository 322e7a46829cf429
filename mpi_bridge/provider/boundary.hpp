#pragma once

// The error boundary between libfabric's C calls and our C++. Set-up code throws; the data path returns its
// errors.

#include <dat2/udat.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "common/util/cancellation_shield.hpp"

namespace dapl::bridge {

class Failure : public std::runtime_error {
 public:
  /// `code` is a positive FI_E* value.
  Failure(int code, const std::string& cause) : std::runtime_error(cause), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

inline void require(bool condition, int code, const char* cause) {
  if (!condition) throw Failure(code, cause);
}

/// The positive FI_E* value for a failed DAT call, or transfer.
int error_for(DAT_RETURN status) noexcept;
int error_for(DAT_DTO_COMPLETION_STATUS status) noexcept;
/// For an event that ends a connection before it is up.
int error_for(DAT_EVENT_NUMBER event) noexcept;

/// Throws "cannot `action`" unless the DAT call succeeded.
void check(DAT_RETURN status, std::string_view action);

/// Shown with FI_LOG_LEVEL=info.
void log_info(const std::string& message) noexcept;

/// Logs the cause, for FI_LOG_LEVEL=warn, and returns the negative FI_E* value.
int report(const std::exception& failure) noexcept;

/// Runs `call`, and turns what it throws into libfabric's return value. Returning nothing is success.
/// Only the waits, which are cancellation points, use this directly.
template <typename Call>
[[gnu::noinline]] auto translating_errors(const Call& call) {
  using Result = std::invoke_result_t<Call>;
  using ReturnType = std::conditional_t<std::is_void_v<Result>, int, Result>;
  try {
    if constexpr (std::is_void_v<Result>) {
      call();
      return 0;
    } else {
      return call();
    }
  } catch (const std::exception& failure) {
    return ReturnType{report(failure)};
  }
}

/// As translating_errors, and defers a thread cancellation until the call has returned.
template <typename Call>
auto at_boundary(const Call& call) {
  return shielded_from_cancellation([&](bool /*cancellable*/) { return translating_errors(call); });
}

/// Fills a slot of any type in a table of operations: libfabric calls them without a check for null.
inline constexpr struct Unsupported {
  template <typename Result, typename... Arguments>
  using Function = Result (*)(Arguments...);

  template <typename Result, typename... Arguments>
  constexpr operator Function<Result, Arguments...>() const {
    return [](Arguments...) -> Result { return -FI_ENOSYS; };
  }
} unsupported;

/// A table of operations, as `fill` sets it. Slots that later releases have added stay null, as they may.
template <typename Table>
constexpr Table table(void (*fill)(Table&)) {
  Table operations{};
  operations.size = sizeof operations;
  fill(operations);
  return operations;
}

/// Returns `message` as fi_cq_strerror and fi_eq_strerror do: in `buffer`, if there is one.
const char* copy_error_string(const char* message, char* buffer, std::size_t size) noexcept;

template <DAT_RETURN (*free)(DAT_HANDLE)>
struct FreeWith {
  void operator()(DAT_HANDLE handle) const noexcept { free(handle); }
};

/// Owns a DAT object.
template <DAT_RETURN (*free)(DAT_HANDLE)>
using Owned = std::unique_ptr<void, FreeWith<free>>;

}  // namespace dapl::bridge
