#include "dapl/verbs/ibv_completion_queue.hpp"

#include "dapl/verbs/driver_calls.hpp"

namespace dapl::verbs {

IbvCompletionQueue::IbvCompletionQueue(ibv_comp_channel& channel, CqErrorMonitor& watch, std::uint32_t depth,
                                       CompletionQueue::Observer& observer)
    : observer_(observer),
      watch_(watch),
      queue_(ibv_create_cq(channel.context, static_cast<int>(depth), this, &channel, 0)) {
  if (!queue_) throw pinning_error(text("create a completion queue of {}", depth), errno, DAT_RESOURCE_TEVD);
}

IbvCompletionQueue::~IbvCompletionQueue() {
  watched_ = false;
  watch_.forget(*this);
}

void IbvCompletionQueue::set_notification(Notification wanted) noexcept {
  notification_ = wanted;
  if (wanted != Notification::off) arm(wanted);
}

void IbvCompletionQueue::arm(Notification wanted) noexcept {
  DriverCalls::req_notify_cq(queue_.get(), wanted == Notification::solicited);
}

void IbvCompletionQueue::watch_for_failures() noexcept {
  if (!watched_.exchange(true)) arm(Notification::all);
}

void IbvCompletionQueue::on_hold_off_ended() noexcept {
  observer_.on_poll_needed();
  // Not every driver takes the failure of a request for a solicited event.
  arm(notification_ == Notification::solicited ? Notification::solicited : Notification::all);
  observer_.on_poll_needed();
}

void IbvCompletionQueue::grow(std::uint32_t depth) {
  const auto wanted = static_cast<int>(depth);
  if (wanted <= queue_->cqe) return;  // Shrinking gains little, and could fail on what is queued.
  if (const int error = ibv_resize_cq(queue_.get(), wanted)) {
    throw pinning_error(text("grow a completion queue to {}", depth), error, DAT_RESOURCE_TEVD);
  }
}

void IbvCompletionQueue::on_notification(ibv_cq* queue) noexcept {
  auto& self = *static_cast<IbvCompletionQueue*>(queue->cq_context);
  if (!self.watched_ && self.notification_ == Notification::off) return;
  // Adapters fire again at once if they are armed over a completion that has not been polled.
  self.observer_.on_poll_needed();
  if (self.watched_) self.watch_.hold_off(self);
  const Notification wanted = self.notification_;
  if (wanted == Notification::off) return;
  // Arm first, so that the observer is called after whatever came while the queue was not armed.
  self.arm(wanted);
  self.observer_.on_completion();
}

void IbvCompletionQueue::on_overflow(ibv_cq* queue) noexcept {
  static_cast<IbvCompletionQueue*>(queue->cq_context)->observer_.on_overflow();
}

}  // namespace dapl::verbs
