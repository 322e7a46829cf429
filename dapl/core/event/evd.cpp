#include "dapl/core/event/evd.hpp"

#include <algorithm>
#include <array>

#include "common/util/error.hpp"
#include "dapl/core/endpoint/srq.hpp"
#include "dapl/core/event/poll_backoff.hpp"

namespace dapl {
namespace {

CqeTranslator::Result retire(const Completion& completion, DAT_EVENT& event) noexcept {
  Wqe& record = *static_cast<Wqe*>(completion.id);
  if (record.queue != nullptr) [[likely]] {
    return record.queue->retire(record, completion, event);
  }
  return find<Srq>(record.subject)->retire(record, completion, event);  // Its endpoints keep it alive.
}

}  // namespace

Evd::Feed::Feed(Evd& evd, NotifyMode waking, std::int64_t capacity)
    : evd_(&evd), waking_(waking), capacity_(capacity) {
  join(1);
}

Evd::Feed::~Feed() { join(-1); }

void Evd::Feed::join(int count) noexcept {
  Evd& evd = *evd_;
  const std::lock_guard guard(evd.lock_);
  evd.capacity_ += count * capacity_;
  evd.feeds_[static_cast<std::size_t>(waking_)] += count;
  // A device tells solicited completions from the others only for a whole queue.
  if (evd.feeds(NotifyMode::unless_unsignalled) > 0) {
    evd.waking_ = NotifyMode::unless_unsignalled;
  } else {
    const bool alone = evd.feeds(NotifyMode::when_solicited) > 0 && evd.feeds(NotifyMode::always) == 0;
    evd.waking_ = alone ? NotifyMode::when_solicited : NotifyMode::always;
  }
  evd.update_notification();
}

Evd::Evd(Ia& ia, DAT_COUNT length, DAT_EVD_FLAGS flags, Cno* cno)
    : Object(handle_type, ia),
      flags_(flags),
      report_overflow_(
          ia.thread(),
          [this] { this->ia().report(DAT_ASYNC_ERROR_EVD_OVERFLOW, handle(), DAT_EVD_OVERFLOW_ERROR); }),
      sift_(ia.thread(), [this] { drain(); }),
      collect_(ia.thread(), [this] { collect_and_rest(); }),
      length_(static_cast<std::size_t>(length)) {
  events_.reserve(length_);
  if (accepts(DAT_EVD_DTO_FLAG) || accepts(DAT_EVD_RMR_BIND_FLAG)) {
    completions_ = ia.device().create_completion_queue(static_cast<std::uint32_t>(length), lock_, *this);
  }
  set_cno(cno);
}

Evd::~Evd() { replace_cno(nullptr, Cno::Parting::freed); }

DAT_RETURN Evd::dequeue(DAT_EVENT& event) noexcept {
  const DAT_RETURN result = take(event);
  PollBackoff& manners = PollBackoff::of_this_thread();
  result == DAT_SUCCESS ? manners.on_found() : manners.on_empty();
  return result;
}

DAT_RETURN Evd::take(DAT_EVENT& event) noexcept {
  const std::lock_guard guard(lock_);
  if (has_waiter_.load(std::memory_order_relaxed)) [[unlikely]] {
    return failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  }
  if (!events_.empty()) {
    ++dequeued_from_queue_;
    deliver(events_.pop(), event);
    return DAT_SUCCESS;
  }

  Completion completion;
  while (completions_ && completions_->poll_one(completion)) {
    if (retire(completion, event) != CqeTranslator::Result::nothing) {
      counters_[DCNT_EVD_DEQUEUE_POLL_FOUND].add_locked();
      event.evd_handle = handle();
      return DAT_SUCCESS;
    }
  }
  counters_[DCNT_EVD_DEQUEUE_NOT_FOUND].add_locked();
  // Without the error class for transfers, as programs that compare the whole word expect.
  return completions_ ? DAT_RETURN{DAT_QUEUE_EMPTY} : failure(DAT_QUEUE_EMPTY);
}

DAT_RETURN Evd::post_software_event(DAT_PVOID pointer) noexcept {
  const std::lock_guard guard(lock_);
  if (events_.size() >= length_) return failure(DAT_QUEUE_FULL);
  enqueue({{DAT_SOFTWARE_EVENT, nullptr, {.software_event_data = {pointer}}, {}}, nullptr});
  announce();
  return DAT_SUCCESS;
}

void Evd::resize(DAT_COUNT length) {
  const auto wanted = static_cast<std::size_t>(length);
  const std::lock_guard guard(lock_);
  require(!has_waiter_ || wanted >= length_, failure(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER),
          "an EVD cannot shrink while a thread waits on it");
  collect_at_most(length_);
  require(wanted >= events_.size(), failure(DAT_INVALID_STATE), "the EVD holds more events than that");
  events_.reserve(wanted);
  if (completions_) completions_->resize(static_cast<std::uint32_t>(length));
  length_ = wanted;
}

void Evd::set_enabled(bool enabled) noexcept {
  const std::lock_guard guard(lock_);
  {
    const std::lock_guard audience(audience_lock_);
    enabled_ = enabled;
  }
  update_notification();
}

void Evd::set_waitable(bool waitable) noexcept {
  const std::lock_guard guard(lock_);
  waitable_ = waitable;
  if (waitable || !has_waiter_) return;
  wait_cancelled_ = true;
  signal_.wake_all();
}

void Evd::release_waiters() noexcept {
  const std::lock_guard guard(lock_);
  closing_ = true;
  signal_.wake_all();
}

void Evd::replace_cno(Cno* cno, Cno::Parting parting) {
  if (cno != nullptr) cno->attach(*this);
  UseRef<Cno> other(cno);
  {
    const std::lock_guard guard(lock_);
    {
      const std::lock_guard audience(audience_lock_);
      std::swap(cno_, other);
    }
    update_notification();
  }
  if (other) other->detach(*this, parting);
}

DAT_EVD_PARAM Evd::query() {
  DAT_IA_HANDLE ia_handle = ia().consumer_handle();
  const std::lock_guard guard(lock_);
  int state = (enabled_ ? DAT_EVD_STATE_ENABLED : DAT_EVD_STATE_DISABLED) |
              (waitable_ ? DAT_EVD_STATE_WAITABLE : DAT_EVD_STATE_UNWAITABLE);
  if (waking_ == NotifyMode::unless_unsignalled) state |= DAT_EVD_STATE_CONFIG_NOTIFY;
  if (waking_ == NotifyMode::when_solicited) state |= DAT_EVD_STATE_CONFIG_SOLICITED;
  return {.ia_handle = ia_handle,
          .evd_qlen = static_cast<DAT_COUNT>(length_),
          .evd_state = static_cast<DAT_EVD_STATE>(state),
          .cno_handle = handle_of(cno_),
          .evd_flags = flags_};
}

// A dequeue counts once, and the sums are made here.
std::span<Counter> Evd::counters() {
  const std::lock_guard guard(lock_);
  const std::uint64_t polled = counters_[DCNT_EVD_DEQUEUE_POLL_FOUND].total();
  const std::uint64_t empty = counters_[DCNT_EVD_DEQUEUE_NOT_FOUND].total();
  counters_[DCNT_EVD_DEQUEUE].set_total(dequeued_from_queue_ + polled + empty);
  counters_[DCNT_EVD_DEQUEUE_FOUND].set_total(dequeued_from_queue_ + polled);
  counters_[DCNT_EVD_DEQUEUE_POLL].set_total(completions_ ? polled + empty : 0);
  return counters_;
}

bool Evd::has_room() noexcept {
  const std::lock_guard guard(lock_);
  return events_.size() < length_;
}

void Evd::post(DAT_EVENT_NUMBER number, const DAT_EVENT_DATA& data) noexcept {
  post({number, nullptr, data, {}});
}

void Evd::post(const DAT_EVENT& event) noexcept {
  const std::lock_guard guard(lock_);
  enqueue_and_announce({event, nullptr});
}

void Evd::post(const DAT_EVENT& connection_event, PrivateDataEvents& endpoints) noexcept {
  if (connection_event.event_data.connect_event_data.private_data == nullptr) return post(connection_event);
  const std::lock_guard guard(lock_);
  if (enqueue_and_announce({connection_event, nullptr, endpoints.newest_}))
    endpoints.newest_ = newest_serial_;
}

bool Evd::enqueue_and_announce(const Queued& queued) noexcept {
  const DAT_EVENT_NUMBER number = queued.event.event_number;
  if (number < DAT_ASYNC_ERROR_EVD_OVERFLOW || number > DAT_EXTENSION_EVENT)
    counters_[DCNT_EVD_CONN_CALLBACK].add_locked();
  const bool is_queued = enqueue(queued);
  announce();
  return is_queued;
}

void Evd::collect() noexcept {
  const std::lock_guard guard(lock_);
  // No more can be waiting, and a bound is needed, since other threads post as fast as we retire.
  collect_at_most(static_cast<std::size_t>(capacity_.load()));
}

std::size_t Evd::count_receives_of(DAT_SRQ_HANDLE srq) noexcept {
  collect();
  const std::lock_guard guard(lock_);
  std::size_t count = 0;
  for (std::size_t position = 0; position < events_.size(); ++position)
    count += events_[position].srq == srq ? 1U : 0U;
  return count;
}

void Evd::make_room(std::size_t count) noexcept {
  collect();
  const std::lock_guard guard(lock_);
  if (count <= length_) return;
  const auto most = static_cast<std::size_t>(ia().device().info().max_completions);
  try {
    completions_->make_room(static_cast<std::uint32_t>(std::min(length_ + count, most)));
  } catch (
      const std::exception&) {  // Then the device reports an overflow, and the endpoint flushes the rest.
  }
}

void Evd::flush(WorkQueue& queue) noexcept {
  const std::lock_guard guard(lock_);
  if (queue.idle()) return;
  while (!queue.idle()) keep(queue.flush_oldest());
  announce();
}

void Evd::discard() noexcept {
  collect();
  const std::lock_guard guard(lock_);
  while (!events_.empty()) events_.pop();
}

void Evd::forget_private_data(PrivateDataEvents& events) noexcept {
  const std::lock_guard guard(lock_);
  const std::uint64_t dequeued = newest_serial_ - events_.size();
  for (std::uint64_t serial = std::exchange(events.newest_, 0); serial > dequeued;) {
    Queued& queued = events_[static_cast<std::size_t>(serial - dequeued - 1)];
    queued.event.event_data.connect_event_data.private_data = nullptr;
    queued.event.event_data.connect_event_data.private_data_size = 0;
    serial = queued.previous;
  }
}

void Evd::begin_collecting() noexcept {
  ++collectors_;
  if (!collection_rest_) arm_collection(true);
}

void Evd::end_collecting() noexcept {
  if (--collectors_ > 0) return;
  collection_rest_.reset();
  arm_collection(false);
}

void Evd::arm_collection(bool armed) noexcept {
  const std::lock_guard guard(lock_);
  collection_armed_ = armed;
  update_notification();
}

// The rest spares a busy EVD a wake-up of this thread for each completion.
void Evd::collect_and_rest() noexcept {
  constexpr std::chrono::milliseconds rest{1};
  if (collectors_ == 0) return;
  arm_collection(false);
  collect();
  collection_rest_.emplace(ia().thread(), rest, [this] {
    collection_rest_.reset();
    arm_collection(true);
    collect();
  });
}

void Evd::leave() noexcept {
  if (!completions_) return;
  const std::lock_guard guard(lock_);
  completions_->leave();
}

void Evd::deliver(const Queued& queued, DAT_EVENT& event) const noexcept {
  event = queued.event;
  event.evd_handle = handle();
}

bool Evd::enqueue(const Queued& queued) noexcept {
  if (events_.push(queued)) {
    ++newest_serial_;
    return true;
  }
  log(Log::errors, "an event is lost: there is no memory to queue it");
  if (!accepts(DAT_EVD_ASYNC_FLAG)) report_overflow_.request();
  return false;
}

void Evd::keep(const Completion& completion) noexcept {
  const Wqe& record = *static_cast<const Wqe*>(completion.id);
  Queued queued{.event = {}, .srq = record.queue == nullptr ? record.subject : nullptr};
  const CqeTranslator::Result result = retire(completion, queued.event);
  if (result == CqeTranslator::Result::nothing) return;
  enqueue(queued);
  const NotifyMode waking = waking_.load(std::memory_order_relaxed);
  // A failure counts as solicited, but not every driver notifies of it.
  if ((waking == NotifyMode::unless_unsignalled && result == CqeTranslator::Result::event) ||
      (waking == NotifyMode::when_solicited && completion.status != DAT_DTO_SUCCESS)) {
    announce();
  }
}

void Evd::collect_at_most(std::size_t count) noexcept {
  if (!completions_) return;
  std::array<Completion, CompletionQueue::max_poll> batch;
  while (count > 0) {
    const std::size_t taken = completions_->poll(std::span(batch).first(std::min(count, batch.size())));
    for (const Completion& completion : std::span(batch).first(taken)) keep(completion);
    if (taken < batch.size()) return;
    count -= taken;
  }
}

void Evd::update_notification() noexcept {
  using Notification = CompletionQueue::Notification;
  auto wanted =
      waiter_sleeps_ || (cno_ && enabled_) || collection_armed_ ? Notification::all : Notification::off;
  // Verbs cannot take back an arming, and the first stream may want only the solicited ones.
  if (capacity_ == 0) wanted = Notification::off;
  // All the time, since only the notification tells that a completion was solicited.
  if (waking_ == NotifyMode::when_solicited) wanted = Notification::solicited;
  if (completions_ && wanted != notification_) completions_->set_notification(wanted);
  notification_ = wanted;
}

void Evd::on_completion() noexcept {
  counters_[DCNT_EVD_DTO_CALLBACK].add();
  if (waking_ != NotifyMode::unless_unsignalled) {
    announce();
  } else if (has_waiter_) {
    signal_.wake_all();
  } else {
    sift_.request();
  }
  if (collection_armed_.load(std::memory_order_relaxed) && collection_armed_.exchange(false))
    collect_.request();
}

void Evd::on_overflow() noexcept {
  overflowed_ = true;
  report_overflow_.request();
}

void Evd::drain() noexcept {
  const std::lock_guard guard(lock_);
  fill();
}

void Evd::announce() noexcept {
  if (waking_.load(std::memory_order_relaxed) != NotifyMode::always) ++wake_ups_;
  if (has_waiter_) {
    if (waiter_sleeps_) signal_.wake_all();
    return;
  }
  const std::lock_guard audience(audience_lock_);
  if (cno_ && enabled_) cno_->trigger(handle());
}

}  // namespace dapl
