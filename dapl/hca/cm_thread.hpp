#pragma once

#include <boost/intrusive/set.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/sys/backoff.hpp"
#include "common/sys/descriptor.hpp"
#include "common/sys/lock.hpp"
#include "common/util/intrusive_list.hpp"

namespace dapl {

/// One HCA's connection-request thread, which runs that HCA's own Asio loop and owns every connection's
/// state.
///
/// Other threads reach the loop in one way only: they queue a task and write a byte to its socketpair. HCAs
/// share nothing, so none can swallow another's wake-up.
///
/// Starting a timer or a wait takes no memory, so a shortage cannot stall the loop, provided that an Action
/// captures no more than two pointers.
class CmThread : NonCopyable {
  using TimerHook =
      boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

 public:
  using Action = std::function<void()>;

  /// An action that any thread may queue for the CM thread without allocating. A task that has ever been
  /// requested is destroyed on that thread, or after the thread has stopped.
  class Task : public ListHook, NonCopyable {
   public:
    Task(CmThread& thread, Action action) : thread_(thread), action_(std::move(action)) {}
    ~Task();

    /// The action starts after this call; requests that are still waiting merge.
    void request() noexcept;

   private:
    friend CmThread;
    CmThread& thread_;
    Action action_;
  };

  /// For the CM thread only. The action never runs after the timer is destroyed, and may destroy the timer.
  /// Even with no delay, the descriptors that are ready are served first.
  class Timer : public TimerHook, NonCopyable {
   public:
    Timer(CmThread& thread, std::chrono::microseconds delay, Action action);

    friend bool operator<(const Timer& one, const Timer& other) { return one.due_ < other.due_; }

   private:
    friend CmThread;
    std::chrono::steady_clock::time_point due_;
    Action action_;
  };

  /// Waits on a descriptor, which must outlive the watch. Otherwise as Timer; each action runs once,
  /// and may find that the descriptor is not ready after all.
  class Watch : NonCopyable {
   public:
    Watch(CmThread& thread, int fd);
    ~Watch();

    void when_readable(Action action);
    void when_writable(Action action);

   private:
    struct State;
    std::shared_ptr<State> state_;
  };

  CmThread();
  ~CmThread();

  void start(const std::string& device_string);
  /// Joins the thread. The caller may then destroy its tasks, timers and watches.
  void stop() noexcept;

  [[nodiscard]] bool has_tasks() noexcept;
  /// For a watch's action: runs the tasks that are queued, without the system calls of a turn of the loop.
  void run_tasks() noexcept;

  /// Runs `action` on the thread and waits for the outcome, exceptions included.
  template <typename Callable>
  void call(const Callable& action) {
    run_and_wait(std::cref(action));
  }

  /// Calls `step` again and again until it returns true. The caller does the waiting, and the thread is free
  /// meanwhile.
  template <typename Callable>
  void call_until(const Callable& step) {
    bool done = false;
    for (Backoff backoff;; backoff.pause()) {
      call([&] { done = step(); });
      if (done) return;
    }
  }

 private:
  struct Loop;

  void run() noexcept;
  void run_and_wait(const Action& action);
  void await_timers();
  void run_timers_due_by(std::chrono::steady_clock::time_point moment) noexcept;
  void await_tasks();
  Task* next_task() noexcept;

  std::pair<Descriptor, Descriptor> wake_pipe_;  // The thread's end, and everyone else's.
  Lock tasks_lock_;
  IntrusiveList<Task> tasks_;
  boost::intrusive::multiset<Timer, boost::intrusive::constant_time_size<false>> timers_;
  std::unique_ptr<Loop> loop_;
  Watch wake_watch_;
  Task stop_;
  std::thread thread_;
};

}  // namespace dapl
