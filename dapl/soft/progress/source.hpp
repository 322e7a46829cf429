#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "common/sys/biased_lock.hpp"
#include "common/sys/clock.hpp"
#include "common/util/intrusive_list.hpp"
#include "common/util/non_copyable.hpp"

namespace dapl::soft {

class Source;

/// What the threads that poll one CQ look at directly.
class PollSet : NonCopyable {
 public:
  /// Held during a poll, and taken before the queue pairs' locks.
  BiasedLock& lock() { return lock_; }

 private:
  friend class ActiveSources;
  friend class Engine;

  static constexpr std::uint32_t capacity = 8;

  BiasedLock lock_;
  // Changed under the ActiveSources' lock. A poller that reads them meanwhile is wrong for that poll only.
  std::atomic<std::uint32_t> count_{0};
  std::atomic<bool> has_rings_{false};
  std::array<std::atomic<Source*>, capacity> active_{};

  // Changed under lock_.
  std::atomic<std::uint32_t> polls_{0};
  std::uint32_t next_clock_read_ = 1;  // As a count of polls.
  std::uint32_t polls_between_reads_ = 1;
  Clock::time_point last_clock_read_;
  std::uint32_t ring_polls_ = 0;
  bool is_slow_ = true;
  bool skipped_quiet_sources_ = false;
};

/// A queue pair, as the progress engine sees it.
///
/// An *active* source is in the PollSets of its CQs, and each poll looks at it. All others are *quiet*: they
/// are visited when the ready map names them, or their socket is ready.
class Source : public ListHook, NonCopyable {
 public:
  enum class Caller {
    poller,
    slow_poller,  // Will not be back soon, and so should take all that has come.
    thread,       // The progress thread, which alone waits for the queue pair's lock.
  };
  enum class Outcome {
    contended,
    idle,
    traffic,
    awaited_traffic,  // The peer, or a thread that sleeps, has been waiting for this visit.
  };

  /// `lock`, if the caller can have it.
  template <typename Mutex>
  static std::unique_lock<Mutex> lock_for(Caller caller, Mutex& lock) noexcept {
    return caller == Caller::thread ? std::unique_lock(lock) : std::unique_lock(lock, std::try_to_lock);
  }

 protected:
  ~Source() = default;

  /// For an active source. Returns whether anything arrived.
  virtual bool on_poll(bool /*is_slow*/) noexcept { return false; }
  /// For any source, also after it has ceased to be active.
  virtual Outcome on_ready(Caller caller) noexcept = 0;
  /// Gives back the memory that has been idle since the last call. Returns whether there is more.
  virtual bool trim() noexcept { return false; }

  [[nodiscard]] bool is_active() const { return is_active_.load(std::memory_order_relaxed); }

  /// Spares the source the calls of on_poll until `word` has `value`, or until `want_poll`.
  void poll_when(const std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
    awaited_value_.store(value, std::memory_order_relaxed);
    awaited_word_.store(&word, std::memory_order_relaxed);
  }
  void want_poll() noexcept { awaited_word_.store(&awaited_value_, std::memory_order_relaxed); }

  /// Under the queue pair's lock, around what may be a long copy. Meanwhile the program counts as polling.
  void set_moving_data(bool moving) noexcept { moves_data_.store(moving, std::memory_order_relaxed); }

 private:
  friend class ActiveSources;
  friend class Engine;
  friend class Trimmer;

  // A poller that reads the two between their stores is wrong for this one poll only.
  [[nodiscard]] bool needs_poll() const noexcept {
    return awaited_word_.load(std::memory_order_relaxed)->load(std::memory_order_relaxed) ==
           awaited_value_.load(std::memory_order_relaxed);
  }

  std::atomic<const std::atomic<std::uint32_t>*> awaited_word_{&awaited_value_};
  std::atomic<std::uint32_t> awaited_value_{0};
  std::atomic<std::uint32_t> last_traffic_{0};  // One of the ActiveSources' periods.
  std::atomic<bool> is_active_{false};
  std::atomic<bool> moves_data_{false};
  std::atomic<bool> has_socket_{false};
  bool may_be_active_ = false;
  std::uint32_t id_ = 0;
  std::uint32_t polls_seen_ = 0;    // Of its sets, when the period began.
  std::array<PollSet*, 2> sets_{};  // The second is null if one CQ serves both queues.
};

}  // namespace dapl::soft
