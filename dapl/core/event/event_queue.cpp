#include "dapl/core/event/event_queue.hpp"

#include <array>

#include "common/util/error.hpp"

namespace dapl {

EventQueue::EventQueue(DAT_EVD_HANDLE evd, std::size_t length, EvdNotifier& notifier, CmThread::Task* on_loss)
    : evd_(evd), notifier_(notifier), on_loss_(on_loss), length_(length) {
  events_.reserve(length_);
}

void EventQueue::set_cq(std::unique_ptr<CompletionQueue> cq) {
  cq_ = std::move(cq);
  cq_in_front_ = cq_.get();
  notifier_.set_cq(cq_.get());
}

void EventQueue::pop(DAT_EVENT& event) noexcept {
  event = events_.pop().event;
  event.evd_handle = evd_;
  if (events_.empty()) cq_in_front_.store(cq_.get(), std::memory_order_relaxed);
}

void EventQueue::resize(std::size_t length) {
  reap(length_);
  require(length >= size(), failure(DAT_INVALID_STATE), "the EVD holds more events than that");
  events_.reserve(length);
  if (cq_) cq_->resize(static_cast<std::uint32_t>(length));
  length_ = length;
}

void EventQueue::push(const DAT_EVENT& connection_event, PrivateDataEvents& chain) noexcept {
  if (connection_event.event_data.connect_event_data.private_data == nullptr) return push(connection_event);
  if (enqueue({connection_event, nullptr, chain.newest_})) chain.newest_ = newest_serial_;
}

void EventQueue::forget_private_data(PrivateDataEvents& chain) noexcept {
  const std::uint64_t dequeued = newest_serial_ - size();
  for (std::uint64_t serial = std::exchange(chain.newest_, 0); serial > dequeued;) {
    Queued& queued = events_[static_cast<std::size_t>(serial - dequeued - 1)];
    queued.event.event_data.connect_event_data.private_data = nullptr;
    queued.event.event_data.connect_event_data.private_data_size = 0;
    serial = queued.previous;
  }
}

void EventQueue::reap(std::size_t count) noexcept {
  if (!cq_) return;
  std::array<Wqe*, CompletionQueue::max_poll> batch;
  while (count > 0) {
    const std::size_t taken = cq_->poll(std::span(batch).first(std::min(count, batch.size())));
    for (Wqe* wqe : std::span(batch).first(taken)) retire_and_enqueue(*wqe);
    if (taken < batch.size()) return;
    count -= taken;
  }
}

void EventQueue::flush(WorkQueue& queue) noexcept {
  if (queue.idle()) return;
  queue.finish_all();
  queue.for_each_outstanding([this](Wqe& wqe) {
    wqe.fail(DAT_DTO_ERR_FLUSHED);
    retire_and_enqueue(wqe);
  });
  notifier_.notify();
}

void EventQueue::clear() noexcept {
  for (DAT_EVENT dropped; !events_.empty();) pop(dropped);
}

std::size_t EventQueue::count_receives_of(DAT_SRQ_HANDLE srq) noexcept {
  std::size_t count = 0;
  for (std::size_t position = 0; position < size(); ++position)
    count += events_[position].srq == srq ? 1U : 0U;
  return count;
}

void EventQueue::retire_and_enqueue(Wqe& wqe) noexcept {
  const bool failed = wqe.has_failed();
  Queued queued{
      .event = {},
      .srq = wqe.has(Wqe::shared) ? static_cast<SharedWorkQueue*>(wqe.context)->srq_handle() : nullptr,
      .previous = 0};
  const CqeResult result = CqeTranslator::retire(wqe, queued.event);
  if (result == CqeResult::no_event) return;
  enqueue(queued);
  notifier_.on_reaped(result, failed);
}

bool EventQueue::enqueue(const Queued& queued) noexcept {
  if (events_.push(queued)) {
    cq_in_front_.store(nullptr, std::memory_order_relaxed);
    ++newest_serial_;
    return true;
  }
  log(Log::errors, "an event is lost: there is no memory to queue it");
  if (on_loss_ != nullptr) on_loss_->request();
  return false;
}

}  // namespace dapl
