#pragma once

#include <chrono>
#include <optional>
#include <utility>

namespace dapl {

/// When to try again after finding that nobody listens: some clients connect a moment before their peer does.
/// All the delays together take 0.3 s.
class ConnectRetry {
 public:
  /// Empty after the last try.
  std::optional<std::chrono::milliseconds> next_delay() {
    constexpr std::chrono::milliseconds last{160};
    if (delay_ > last) return std::nullopt;
    return std::exchange(delay_, 2 * delay_);
  }

 private:
  std::chrono::milliseconds delay_{5};
};

}  // namespace dapl
