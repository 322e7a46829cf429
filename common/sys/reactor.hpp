#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <unordered_map>

#include "common/sys/clock.hpp"
#include "common/sys/descriptor.hpp"
#include "common/sys/lock.hpp"
#include "common/util/intrusive_list.hpp"

namespace dapl {

/// An epoll thread, which sleeps until a watched descriptor is ready or a requested tick is due.
/// Reactors are separate from the CM thread, so that connection storms and transfers do not delay each other.
class Reactor : NonCopyable {
 public:
  static constexpr std::chrono::milliseconds tick{4};

  /// Called on the reactor's thread, one call at a time.
  class Handler {
   public:
    virtual void on_ready() noexcept {}
    virtual void on_tick() noexcept {}

   protected:
    ~Handler() = default;
  };

  /// Constructing or destroying a watch waits for a running handler. So do neither from a handler, nor under
  /// a lock that a handler takes.
  class Watch : public ListHook, NonCopyable {
   public:
    /// `events` are epoll's. Without a descriptor (-1), the watch only serves for ticks.
    Watch(Reactor& thread, Handler& handler, int fd = -1, std::uint32_t events = 0);
    ~Watch();

    void expect(std::uint32_t events) noexcept;
    /// Has on_tick called once, within `tick`. Any thread.
    void request_tick() noexcept;

   private:
    friend Reactor;
    [[nodiscard]] int control(int operation, std::uint32_t events) const noexcept;

    Reactor& thread_;
    Handler& handler_;
    int fd_;
    std::uint64_t serial_;
  };

  /// Calls a handler's on_ready once, at a deadline. Unlike a tick, it can be moved or cancelled. The rules
  /// for constructing and destroying a Watch apply.
  class Timer : NonCopyable {
   public:
    using Deadline = Clock::time_point;

    Timer(Reactor& thread, Handler& handler);

    /// Replaces the deadline; Deadline::max() cancels it. Any thread.
    void expire_at(Deadline deadline) noexcept;

   private:
    Descriptor descriptor_;
    Watch watch_;
  };

  explicit Reactor(const std::string& name);
  ~Reactor();

 private:
  void run() noexcept;
  void dispatch(std::uint64_t serial) noexcept;
  void run_ticks() noexcept;
  void set_timer(std::chrono::nanoseconds delay) noexcept;

  Descriptor epoll_;
  Descriptor timer_;
  std::atomic<bool> stopping_{false};

  Lock dispatching_;
  // By serial number, since epoll may already have reported a watch that is destroyed before its dispatch.
  std::unordered_map<std::uint64_t, Watch*> watches_;
  std::uint64_t last_serial_ = 0;

  Lock ticks_lock_;
  IntrusiveList<Watch> due_;

  std::thread thread_;
};

}  // namespace dapl
