#include "dapl/core/event/cq_reaper.hpp"

namespace dapl {

CqReaper::CqReaper(CmThread& thread, BiasedLock& lock, EventQueue& queue, EvdNotifier& notifier)
    : thread_(thread), lock_(lock), queue_(queue), notifier_(notifier), reap_(thread, [this] {
        reap_and_hold_off();
      }) {}

void CqReaper::start() noexcept {
  ++users_;
  if (!hold_off_) arm(true);
}

void CqReaper::stop() noexcept {
  if (--users_ > 0) return;
  hold_off_.reset();
  arm(false);
}

void CqReaper::arm(bool armed) noexcept {
  const std::lock_guard guard(lock_);
  notifier_.arm_reaper(armed);
}

void CqReaper::arm_and_reap(bool armed) noexcept {
  const std::lock_guard guard(lock_);
  notifier_.arm_reaper(armed);
  queue_.reap_all();
}

// The hold-off spares a busy EVD a wake-up of the CM thread for each completion.
void CqReaper::reap_and_hold_off() noexcept {
  constexpr std::chrono::milliseconds hold_off{1};
  if (users_ == 0) return;
  arm_and_reap(false);
  hold_off_.emplace(thread_, hold_off, [this] {
    hold_off_.reset();
    arm_and_reap(true);
  });
}

}  // namespace dapl
