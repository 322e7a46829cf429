#pragma once

#include <atomic>

#include "dapl/device/device.hpp"
#include "dapl/soft/progress/engine.hpp"

namespace dapl::soft {

/// A CQ: a list through the WQEs that have completed. A poller that finds none runs the progress engine.
class SoftCompletionQueue final : public CompletionQueue {
 public:
  SoftCompletionQueue(Engine& engine, std::uint32_t depth, BiasedLock& lock, Observer& observer)
      : engine_(engine), lock_(lock), observer_(observer), depth_(depth), silent_up_to_(depth) {}

  PollSet& poll_set() { return poll_set_; }
  /// Any thread.
  [[nodiscard]] bool is_armed() const {
    return notification_.load(std::memory_order_relaxed) != Notification::off;
  }
  /// Has the next poll run the engine even if it finds a CQE. Any thread.
  void request_progress() noexcept { progress_up_to_.store(SIZE_MAX, std::memory_order_relaxed); }
  /// Notes that a quiet source is being used, and returns whether the last one was another. Any thread.
  bool turn_to(const Source& source) noexcept {
    if (last_quiet_source_.load(std::memory_order_relaxed) == &source) return false;
    last_quiet_source_.store(&source, std::memory_order_relaxed);
    return true;
  }

  Wqe* poll_one() noexcept override {
    const std::size_t count = count_.load(std::memory_order_relaxed);
    if (count == 0) return nullptr;
    Wqe* wqe = first_;
    first_ = wqe->device.next_cqe;
    if (count == 1) last_link_ = &first_;
    count_.store(count - 1, std::memory_order_relaxed);
    return wqe;
  }
  std::size_t poll(std::span<Wqe*> cqes) noexcept override;
  void set_notification(Notification wanted) noexcept override;
  void resize(std::uint32_t depth) override;

  void progress() noexcept override {
    if (count_.load(std::memory_order_relaxed) > progress_up_to_.load(std::memory_order_relaxed)) return;
    progress_up_to_.store(0, std::memory_order_relaxed);
    engine_.poll(poll_set_);
  }
  void stop_polling() noexcept override { engine_.stop_polling(poll_set_); }

  /// Without the lock. The WQE is the core's from now on. More than the stated depth is reported as an
  /// overflow, but not lost.
  void push(Wqe& wqe, bool solicited) noexcept {
    BiasedLock& lock = lock_;
    lock.lock();
    *std::exchange(last_link_, &wqe.device.next_cqe) = &wqe;
    const std::size_t count = count_.load(std::memory_order_relaxed) + 1;
    count_.store(count, std::memory_order_relaxed);
    if (count > silent_up_to_) [[unlikely]] {
      return unlock_and_notify(solicited);
    }
    lock.unlock();
  }

 private:
  void unlock_and_notify(bool solicited) noexcept;

  Engine& engine_;
  BiasedLock& lock_;
  Observer& observer_;
  Wqe* first_ = nullptr;
  Wqe** last_link_ = &first_;
  std::size_t depth_;
  std::size_t silent_up_to_;  // How many CQEs there can be before the observer must be told.
  // Changed under the lock, and also read without.
  std::atomic<std::size_t> count_{0};
  std::atomic<Notification> notification_{Notification::off};

  std::atomic<std::size_t> progress_up_to_{0};  // The most CQEs with which a poll runs the engine.
  PollSet poll_set_;
  std::atomic<const Source*> last_quiet_source_{nullptr};
};

inline SoftCompletionQueue& cq_of(const QueuePairSpec::Queue& queue) {
  return static_cast<SoftCompletionQueue&>(queue.completions);
}

}  // namespace dapl::soft
