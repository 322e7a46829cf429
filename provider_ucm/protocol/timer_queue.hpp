#pragma once

#include <array>
#include <optional>

#include "common/sys/clock.hpp"
#include "common/util/intrusive_list.hpp"
#include "common/util/non_copyable.hpp"

namespace dapl::ucm {

/// Timers whose cost does not depend on their number. The protocol has few distinct delays, and timers of one
/// delay expire in the order in which they start, so each delay has a plain list.
class TimerQueue : NonCopyable {
 public:
  class Timer : public ListHook {
   public:
    void cancel_timer() noexcept { unlink(); }

   protected:
    ~Timer() = default;

   private:
    friend TimerQueue;
    /// May destroy the timer, or start it again.
    virtual void on_timeout() noexcept = 0;

    Clock::time_point due_;
  };

  /// A delay of at least `tick` ends at a multiple of that, so that one wake-up serves many timers.
  explicit TimerQueue(Clock::duration tick) : tick_(tick) {}

  /// Returns when the timer is due.
  Clock::time_point start(Timer& timer, Clock::time_point now, Clock::duration delay) noexcept;
  [[nodiscard]] std::optional<Clock::time_point> next_due() const noexcept;
  void run_due(Clock::time_point now) noexcept;

  /// For each of three series of time-outs, the settings allow at most setting::most_ucm_tries.
  static constexpr std::size_t max_delays = 96;

 private:
  struct Queue {
    Clock::duration delay{};
    IntrusiveList<Timer> timers;
  };

  Clock::duration tick_;
  std::array<Queue, max_delays> queues_;
  std::size_t used_ = 0;
};

}  // namespace dapl::ucm
