#pragma once

#include <optional>

#include "dapl/core/event/event_queue.hpp"

namespace dapl {

/// An EVD's one waiter, from its first empty poll until it returns or its thread is cancelled.
class EvdWaiter : NonCopyable {
 public:
  /// dat_evd_wait's arguments.
  struct Call {
    std::size_t threshold;
    DAT_EVENT& event;
    DAT_COUNT& more;
  };

  /// Under `lock`, which the other calls take themselves. `wake_ups` is the count before the first poll.
  EvdWaiter(BiasedLock& lock, EventQueue& queue, EvdNotifier& notifier, std::uint32_t wake_ups, Call call);
  ~EvdWaiter();

  /// Empty if the wait has not ended by the deadline.
  std::optional<DAT_RETURN> spin(Clock::time_point deadline);
  /// Counts in `armings` when the CQ is armed for the sleep.
  DAT_RETURN sleep(WaitOptions options, Counter& armings);

 private:
  std::optional<DAT_RETURN> look();
  bool is_woken();
  DAT_RETURN timed_out();

  BiasedLock& lock_;
  EventQueue& queue_;
  EvdNotifier& notifier_;
  std::uint32_t wake_ups_;
  Call call_;
  std::size_t seen_ = 0;
};

}  // namespace dapl
