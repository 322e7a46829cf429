#pragma once

#include <algorithm>
#include <cstdint>

namespace dapltest {

/// Flow control for a stream of sends, so that each finds a receive: otherwise InfiniBand backs off and
/// retries, and iWARP breaks the connection.
///
/// The receiver starts with `window` receives. It returns a credit for each batch that it has received and
/// replaced, and a last one when it has all `messages`.
class Credits {
 public:
  static constexpr std::uint32_t batches_per_window = 4;
  /// The most credits that can be under way: a window's batches, and the last credit.
  static constexpr std::uint32_t max_in_flight = batches_per_window + 1;

  Credits(std::uint32_t messages, std::uint32_t window)
      : messages_(messages),
        window_(window),
        batch_((window_ + batches_per_window - 1) / batches_per_window) {}

  [[nodiscard]] std::uint64_t total() const { return (messages_ + batch_ - 1) / batch_; }
  /// How many credits are due in all, once `received` messages have come.
  [[nodiscard]] std::uint64_t due_after(std::uint64_t received) const {
    return received == messages_ ? total() : received / batch_;
  }
  /// How many messages may be sent in all, once `credits` have come.
  [[nodiscard]] std::uint64_t sends_allowed_by(std::uint64_t credits) const {
    return std::min(messages_, window_ + credits * batch_);
  }

 private:
  std::uint64_t messages_;
  std::uint64_t window_;
  std::uint64_t batch_;
};

}  // namespace dapltest
