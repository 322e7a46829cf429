#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace dapl {

using Clock = std::chrono::steady_clock;

/// How long a consumer's call may sleep, and whether pthread_cancel may end it meanwhile.
struct WaitOptions {
  Clock::time_point deadline;
  bool cancellable;
};

/// Puts threads to sleep without losing a wake-up: take a ticket, check the condition, sleep on the ticket.
class EventCount {
 public:
  using Ticket = std::uint64_t;

  Ticket ticket() noexcept;
  void wake_all() noexcept;

  /// Returns once wake_all has been called since `ticket` was taken, or at the deadline.
  /// Expects cancellation to be disabled; this is the one place where a wait allows it.
  void sleep(Ticket ticket, WaitOptions options);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Ticket wakes_ = 0;
};

}  // namespace dapl
