#pragma once

#include <pthread.h>

#include <chrono>
#include <cstdint>
#include <mutex>

#include "common/sys/clock.hpp"
#include "common/util/non_copyable.hpp"

namespace dapl {

/// How long a consumer's call may sleep, and whether pthread_cancel may end it meanwhile.
struct WaitOptions {
  Clock::time_point deadline;
  bool cancellable;
};

/// Puts threads to sleep without losing a wake-up: take a ticket, check the condition, sleep on the ticket.
class EventCount : NonCopyable {
 public:
  using Ticket = std::uint64_t;

  EventCount() noexcept;
  ~EventCount() { pthread_cond_destroy(&changed_); }

  Ticket ticket() noexcept;
  void wake_all() noexcept;

  /// Returns once wake_all has been called since `ticket` was taken, or at the deadline.
  /// Expects cancellation to be disabled; this is the one place where a wait allows it.
  void sleep(Ticket ticket, WaitOptions options);

 private:
  std::mutex mutex_;
  // Not std::condition_variable. A libstdc++ that was built for an older glibc waits by the wall clock, and
  // spins if there is no deadline.
  pthread_cond_t changed_{};
  Ticket wakes_ = 0;
};

}  // namespace dapl
