#include "dapl/core/event/evd.hpp"

#include <algorithm>

#include "dapl/core/event/evd_waiter.hpp"

namespace dapl {

Evd::Attachment::Attachment(Evd& evd, NotifyMode mode, std::int64_t capacity)
    : evd_(&evd), mode_(mode), capacity_(capacity) {
  count(1);
}

Evd::Attachment::~Attachment() { count(-1); }

void Evd::Attachment::count(int change) noexcept {
  const std::lock_guard guard(evd_->lock_);
  evd_->notifier_.count_work_queue(mode_, capacity_, change);
}

Evd::Evd(IaContext& ia, DAT_COUNT length, DAT_EVD_FLAGS flags, Cno* cno)
    : Object(handle_type, ia),
      flags_(flags),
      report_overflow_(ia.thread(),
                       [this] {
                         this->ia().report_async(DAT_ASYNC_ERROR_EVD_OVERFLOW, handle(),
                                                 DAT_EVD_OVERFLOW_ERROR);
                       }),
      fill_(ia.thread(), [this] { on_poll_needed(); }),
      notifier_(handle()),
      reaper_(ia.thread(), lock_, queue_, notifier_),
      queue_(handle(), static_cast<std::size_t>(length), notifier_,
             accepts(DAT_EVD_ASYNC_FLAG) ? nullptr : &report_overflow_) {
  if (accepts(DAT_EVD_DTO_FLAG) || accepts(DAT_EVD_RMR_BIND_FLAG))
    queue_.set_cq(ia.device().create_completion_queue(static_cast<std::uint32_t>(length), lock_, *this));
  set_cno(cno);
}

Evd::~Evd() { replace_cno(nullptr, Cno::DetachReason::freed); }

[[gnu::noinline]] DAT_RETURN Evd::take_queued(DAT_EVENT& event) noexcept {
  if (notifier_.has_waiter()) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  if (queue_.size() == 0) {
    counters_[DCNT_EVD_DEQUEUE_NOT_FOUND].add_locked();
    return failure(DAT_QUEUE_EMPTY);
  }
  ++dequeued_from_queue_;
  queue_.pop(event);
  return DAT_SUCCESS;
}

DAT_RETURN Evd::wait(DAT_COUNT threshold, WaitOptions options, DAT_EVENT& event, DAT_COUNT& more) {
  const auto wanted = static_cast<std::size_t>(threshold);
  progress();
  std::unique_lock guard(lock_);
  if (threshold < 1 || wanted > queue_.length()) return bad_argument(3);
  if (notifier_.has_waiter()) return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  if (threshold > 1 && notifier_.has_work_queue(NotifyMode::when_solicited))
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_CONFIG_SOLICITED);
  if (threshold > 1 && notifier_.has_work_queue(NotifyMode::unless_unsignalled))
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_CONFIG_NOTIFY);
  more = static_cast<DAT_COUNT>(queue_.size());
  if (const DAT_RETURN refusal = notifier_.reason_not_to_wait()) return refusal;

  counters_[DCNT_EVD_WAIT].add_locked();
  const std::uint32_t wake_ups = notifier_.wake_ups();
  queue_.fill();
  if (queue_.size() >= wanted) {  // Whether or not these events would have woken a waiter.
    queue_.pop(event);
    more = static_cast<DAT_COUNT>(queue_.size());
    return DAT_SUCCESS;
  }

  counters_[DCNT_EVD_WAIT_BLOCKED].add_locked();
  EvdWaiter waiter(lock_, queue_, notifier_, wake_ups, {wanted, event, more});
  guard.unlock();
  if (should_spin()) {
    if (const auto result =
            waiter.spin(std::min(options.deadline, Clock::now() + ia().device().info().spin_time))) {
      failed_spins_ = 0;
      return *result;
    }
  }
  return waiter.sleep(options, counters_[DCNT_EVD_WAIT_NOTIFY]);
}

// Spinning holds up a peer that shares this core, so after a few failures only an odd wait tries again.
bool Evd::should_spin() noexcept {
  constexpr unsigned failures_allowed = 4;
  constexpr unsigned retry_period = 32;
  const unsigned failures = failed_spins_++;
  return queue_.cq() != nullptr && (failures < failures_allowed || failures % retry_period == 0);
}

DAT_RETURN Evd::post_software_event(DAT_PVOID pointer) noexcept {
  const std::lock_guard guard(lock_);
  if (!queue_.has_room()) return failure(DAT_QUEUE_FULL);
  queue_.push({DAT_SOFTWARE_EVENT, nullptr, {.software_event_data = {pointer}}, {}});
  notifier_.notify();
  return DAT_SUCCESS;
}

void Evd::resize(DAT_COUNT length) {
  const auto wanted = static_cast<std::size_t>(length);
  const std::lock_guard guard(lock_);
  require(!notifier_.has_waiter() || wanted >= queue_.length(),
          failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER),
          "an EVD cannot shrink while a thread waits on it");
  queue_.resize(wanted);
}

void Evd::set_enabled(bool enabled) noexcept {
  const std::lock_guard guard(lock_);
  notifier_.set_enabled(enabled);
}

void Evd::set_waitable(bool waitable) noexcept {
  const std::lock_guard guard(lock_);
  notifier_.set_waitable(waitable);
}

void Evd::release_waiters() noexcept {
  const std::lock_guard guard(lock_);
  notifier_.close();
}

void Evd::replace_cno(Cno* cno, Cno::DetachReason reason) {
  if (cno != nullptr) cno->attach(*this);
  UseRef<Cno> other(cno);
  {
    const std::lock_guard guard(lock_);
    notifier_.swap_cno(other);
  }
  if (other) other->detach(*this, reason);
}

DAT_EVD_PARAM Evd::query() {
  DAT_IA_HANDLE ia_handle = ia().consumer_handle();
  const std::lock_guard guard(lock_);
  return {.ia_handle = ia_handle,
          .evd_qlen = static_cast<DAT_COUNT>(queue_.length()),
          .evd_state = notifier_.state(),
          .cno_handle = handle_of(notifier_.cno()),
          .evd_flags = flags_};
}

// A dequeue counts once, and the sums are made here.
std::span<Counter> Evd::counters() {
  const std::lock_guard guard(lock_);
  const std::uint64_t polled = counters_[DCNT_EVD_DEQUEUE_POLL_FOUND].total();
  const std::uint64_t empty = counters_[DCNT_EVD_DEQUEUE_NOT_FOUND].total();
  counters_[DCNT_EVD_DEQUEUE].set_total(dequeued_from_queue_ + polled + empty);
  counters_[DCNT_EVD_DEQUEUE_FOUND].set_total(dequeued_from_queue_ + polled);
  counters_[DCNT_EVD_DEQUEUE_POLL].set_total(queue_.cq() != nullptr ? polled + empty : 0);
  return counters_;
}

std::optional<Evd::Pending> Evd::count_events(Clock::time_point deadline) noexcept {
  const std::unique_lock guard(lock_, deadline);
  if (!guard) return std::nullopt;
  // These two are refused for lack of room, which a look from outside must not bring about.
  const bool needs_room = accepts(DAT_EVD_SOFTWARE_FLAG) || accepts(DAT_EVD_CR_FLAG);
  const std::size_t most = needs_room ? queue_.length() / 2 : queue_.length();
  queue_.reap(most - std::min(most, queue_.size()));
  return Pending{.events = queue_.size(), .may_have_more = queue_.size() >= most};
}

bool Evd::has_room() noexcept {
  const std::lock_guard guard(lock_);
  return queue_.has_room();
}

void Evd::post(const DAT_EVENT& event) noexcept {
  std::unique_lock guard(lock_);
  queue_.push(event);
  count_and_notify(event, guard);
}

void Evd::post(const DAT_EVENT& connection_event, EventQueue::PrivateDataEvents& chain) noexcept {
  std::unique_lock guard(lock_);
  queue_.push(connection_event, chain);
  count_and_notify(connection_event, guard);
}

void Evd::count_and_notify(const DAT_EVENT& event, std::unique_lock<BiasedLock>& guard) noexcept {
  if (event.event_number < DAT_ASYNC_ERROR_EVD_OVERFLOW || event.event_number > DAT_EXTENSION_EVENT)
    counters_[DCNT_EVD_CONN_CALLBACK].add_locked();
  const bool waiter_sleeps = notifier_.notify_without_waking();
  // A waiter that shares our CPU runs at once, and would find the lock taken. Only this thread frees the EVD.
  guard.unlock();
  if (waiter_sleeps) notifier_.event_count().wake_all();
}

void Evd::forget_private_data(EventQueue::PrivateDataEvents& chain) noexcept {
  const std::lock_guard guard(lock_);
  queue_.forget_private_data(chain);
}

void Evd::reap() noexcept {
  const std::lock_guard guard(lock_);
  queue_.reap_all();
}

std::size_t Evd::count_receives_of(DAT_SRQ_HANDLE srq) noexcept {
  progress();
  const std::lock_guard guard(lock_);
  queue_.reap_all();
  return queue_.count_receives_of(srq);
}

void Evd::make_room(std::size_t count) noexcept {
  const std::lock_guard guard(lock_);
  queue_.reap_all();
  if (count <= queue_.length()) return;
  const auto most = static_cast<std::size_t>(ia().device().info().max_completions);
  try {
    cq().make_room(static_cast<std::uint32_t>(std::min(queue_.length() + count, most)));
  } catch (const std::exception&) {
    // The device then reports an overflow, and the endpoint flushes the rest.
  }
}

void Evd::flush(WorkQueue& queue) noexcept {
  const std::lock_guard guard(lock_);
  queue_.flush(queue);
}

void Evd::discard() noexcept {
  const std::lock_guard guard(lock_);
  queue_.reap_all();
  queue_.clear();
}

void Evd::stop_polling() noexcept {
  if (queue_.cq() != nullptr) cq().stop_polling();
}

void Evd::progress() noexcept {
  if (queue_.cq() != nullptr) cq().progress();
}

void Evd::on_completion() noexcept {
  counters_[DCNT_EVD_DTO_CALLBACK].add();
  if (!notifier_.on_cq_event()) fill_.request();
  reaper_.on_cq_event();
}

void Evd::on_overflow() noexcept {
  overflowed_ = true;
  report_overflow_.request();
}

void Evd::on_poll_needed() noexcept {
  const std::lock_guard guard(lock_);
  queue_.fill();
}

}  // namespace dapl
