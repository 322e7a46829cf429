#pragma once

#include <dat2/udat.h>

#include <chrono>
#include <cstdint>

namespace dapl {

/// What a connection waits for, as `datinfo --pid` shows it. Both are literals, or null if it is nothing.
struct WaitReason {
  const char* id = nullptr;  // For scripts; docs/troubleshooting.md lists them.
  const char* cause = nullptr;

  explicit operator bool() const { return id != nullptr; }
};

/// Lets a consumer with flow control of its own, as the bridge has, say what that waits for on an endpoint.
struct WaitQuery {
  /// An operation of dat_extension_op that only our providers have. It takes an endpoint, and a pointer to a
  /// WaitQuery that outlasts it.
  static constexpr DAT_EXTENDED_OP attach = 0x0da0;

  /// Runs on the CM thread under no lock. `receives` have yet to complete. False if the consumer's own lock
  /// cannot be had by `deadline`.
  bool (*ask)(void* context, std::uint32_t receives, std::chrono::steady_clock::time_point deadline,
              WaitReason& reason) noexcept;
  void* context;
};

}  // namespace dapl
