#pragma once

#include "common/sys/reactor.hpp"
#include "dapl/soft/progress/active_sources.hpp"

namespace dapl::soft {

/// Knows whether the program polls an HCA. While it does, no traffic wakes the progress thread, and peers
/// make no system calls.
///
/// A program does not say when it stops. So its polls keep moving a timer ahead, and when that expires, the
/// thread takes over. Any thread.
class PollLease final : Reactor::Handler, NonCopyable {
 public:
  /// With the thread's wake-up, traffic waits for less than a millisecond.
  static constexpr std::chrono::microseconds term{700};

  class Observer {
   public:
    /// Under the lease's lock.
    virtual void on_polling_changed(bool polling) noexcept = 0;
    /// On the progress thread: visits what is ready. Returns whether somebody had been waiting for that.
    virtual bool serve() noexcept = 0;

   protected:
    ~Observer() = default;
  };

  PollLease(Reactor& reactor, ActiveSources& active, Observer& observer);

  [[nodiscard]] bool is_held() const { return is_held_.load(); }
  void on_polls(std::uint32_t count, Clock::time_point now) noexcept;
  /// Has the source considered for promotion, if the timer is there to demote it again.
  void on_traffic(Source& source) noexcept;
  /// A thread that has polled goes to sleep. It must look at the ready map afterwards.
  void release() noexcept;
  /// Has `serve` called within the term, unless polls come.
  void start_timer() noexcept;

 private:
  void on_ready() noexcept override;
  void set_held(bool held) noexcept;
  void run_timer_from(Clock::time_point now) noexcept;
  void lower_threshold() noexcept;

  ActiveSources& active_;
  Observer& observer_;
  Lock lock_;
  // Changed under the lock.
  std::atomic<bool> is_held_{false};
  std::atomic<bool> timer_runs_{false};
  std::atomic<Clock::time_point> timer_start_{};
  std::atomic<std::uint32_t> threshold_;  // How many polls it takes to get the lease.

  std::atomic<std::uint32_t> polls_{0};
  Reactor::Timer timer_;
};

}  // namespace dapl::soft
