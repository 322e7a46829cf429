#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "common/sys/reactor.hpp"

namespace dapl {

/// Gives up on TCP sockets whose peer's host leaves their data unanswered, which keep-alive does not cover.
///
/// TCP_USER_TIMEOUT would also end a connection whose peer is merely stopped, once its window is full. So
/// this asks the kernel, once a second and only while a socket has data queued, whether the peer still
/// answers.
class LivenessMonitor final : Reactor::Handler, NonCopyable {
 public:
  /// Monitors one socket. Destroy the entry before the socket is closed.
  class Entry : public ListHook, NonCopyable {
   public:
    Entry(LivenessMonitor& monitor, int socket);
    ~Entry();

    /// To be called after data is given to the kernel.
    void on_sent() noexcept {
      if (!listed_.load(std::memory_order_relaxed)) [[unlikely]] {
        monitor_.enlist(*this);
      }
    }

    /// If so, the socket has been shut down, and reads as if the peer had closed it.
    [[nodiscard]] bool gave_up() const noexcept { return gave_up_; }

   private:
    friend LivenessMonitor;
    /// Returns whether the socket needs another check.
    bool check(std::chrono::seconds limit) noexcept;

    LivenessMonitor& monitor_;
    int socket_;
    std::atomic<bool> listed_{false};
    std::atomic<bool> gave_up_{false};
    bool unanswered_ = false;  // At the last check.
  };

  explicit LivenessMonitor(Reactor& reactor);

 private:
  void enlist(Entry& entry) noexcept;
  void set_timer() noexcept;
  void on_ready() noexcept override;

  std::chrono::seconds limit_;  // 0 is endless.
  std::mutex mutex_;
  IntrusiveList<Entry> entries_;
  Reactor::Timer timer_;
};

}  // namespace dapl
