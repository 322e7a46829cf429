#include "dapl/verbs/event_channels.hpp"

#include <sys/epoll.h>

#include "dapl/verbs/device.hpp"
#include "dapl/verbs/ibv_completion_queue.hpp"
#include "dapl/verbs/ibv_queue_pair.hpp"
#include "dapl/verbs/srq.hpp"

namespace dapl::verbs {
namespace {

constexpr const char* device_is_lost = "the device has failed, or has been removed";

bool is_of_connection_manager(const ibv_async_event& event) {
  switch (event.event_type) {
    case IBV_EVENT_CQ_ERR:
      return event.element.cq->cq_context == nullptr;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
      return event.element.qp->qp_context == nullptr;
    default:
      return false;
  }
}

}  // namespace

EventChannels::Reader::Reader(EventChannels& events, int fd, int (EventChannels::*read)())
    : events_(events), read_(read), descriptor_(fd), watch_(events.thread_, *this, fd, EPOLLIN) {}

void EventChannels::Reader::on_ready() noexcept {
  if ((events_.*read_)() == 0 || errno == EAGAIN || errno == EINTR) return;
  watch_.expect(EPOLLONESHOT);  // The descriptor would stay ready for ever.
  events_.observer_.on_async_error(Device::AsyncError::fatal, device_is_lost);
}

EventChannels::EventChannels(ibv_context* context, Port& port, Device::Observer& observer)
    : context_(context),
      port_(port),
      observer_(observer),
      channel_(create_channel(context)),
      thread_("dapl-events"),
      notifications_(*this, channel_->fd, &EventChannels::read_notification),
      async_events_(*this, context->async_fd, &EventChannels::read_async_event) {}

int EventChannels::read_notification() {
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &context) != 0) return -1;
  IbvCompletionQueue::on_notification(queue);
  ibv_ack_cq_events(queue, 1);
  return 0;
}

int EventChannels::read_async_event() {
  ibv_async_event event{};
  if (ibv_get_async_event(context_, &event) != 0) return -1;
  log(Log::devices, "{}: {}", ibv_get_device_name(context_->device), ibv_event_type_str(event.event_type));
  handle(event);
  ibv_ack_async_event(&event);
  return 0;
}

void EventChannels::handle(const ibv_async_event& event) noexcept {
  if (is_of_connection_manager(event))
    return observer_.on_async_error(Device::AsyncError::fatal, cm_queue_pair_failed);
  switch (event.event_type) {
    case IBV_EVENT_CQ_ERR:
      return IbvCompletionQueue::on_overflow(event.element.cq);
    case IBV_EVENT_QP_FATAL:
      return IbvQueuePair::on_error(event.element.qp, "the queue pair has failed");
    case IBV_EVENT_QP_REQ_ERR:
      return IbvQueuePair::on_error(event.element.qp, "a request of the peer's was invalid");
    case IBV_EVENT_QP_ACCESS_ERR:
      return IbvQueuePair::on_error(event.element.qp,
                                    "a request of the peer's had a wrong key, bounds or rights");
    case IBV_EVENT_QP_LAST_WQE_REACHED:
      return IbvQueuePair::on_last_wqe(event.element.qp);
    case IBV_EVENT_SRQ_LIMIT_REACHED:
      return VerbsSrq::observer_of(event.element.srq).on_limit_reached();
    case IBV_EVENT_SRQ_ERR:
      return VerbsSrq::observer_of(event.element.srq).on_failure();
    case IBV_EVENT_DEVICE_FATAL:
      return observer_.on_async_error(Device::AsyncError::fatal, device_is_lost);
    case IBV_EVENT_PORT_ERR:
      if (event.element.port_num == port_.number())
        observer_.on_async_error(Device::AsyncError::transient, "the port is down");
      [[fallthrough]];
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_SM_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER:
      return port_.on_change();
    default:
      return;
  }
}

}  // namespace dapl::verbs
