#include "test/adapters/preload/async_events.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

#include "test/adapters/preload/completions.hpp"
#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/posts.hpp"
#include "test/adapters/preload/queue_pairs.hpp"

namespace dapl::adapters {
namespace {

constexpr std::chrono::nanoseconds event_delay = std::chrono::milliseconds(2);

bool is_readable(int descriptor, int timeout_ms) {
  pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
  return poll(&watched, 1, timeout_ms) > 0;
}

bool watch(int poller, int descriptor) {
  epoll_event wanted{.events = EPOLLIN, .data = {}};
  return epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &wanted) == 0;
}

void set_timer(const ContextState& known, std::chrono::nanoseconds delay) {
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = delay.count()}};
  timerfd_settime(known.timer, 0, &once, nullptr);
}

bool take_own_event(Locked& state, ContextState& known, ibv_async_event& event) {
  const bool is_due = !known.events.empty() && known.events.front().due <= Clock::now();
  if (is_due) {
    event = known.events.front().event;
    known.events.pop_front();
    state->unacknowledged.push_back(event);
  }
  // Setting the timer also makes it unreadable. Zero stops it.
  using std::chrono::nanoseconds;
  set_timer(known, known.events.empty()
                       ? nanoseconds(0)
                       : std::max<nanoseconds>(known.events.front().due - Clock::now(), nanoseconds(1)));
  return is_due;
}

/// Returns whether to pass the event on to the caller.
bool on_kernel_event(Locked& state, const ibv_async_event& event) {
  switch (event.event_type) {
    case IBV_EVENT_CQ_ERR:
      return on_overrun(state, event.element.cq);
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
      on_error_state(state, event.element.qp);
      return true;
    case IBV_EVENT_QP_LAST_WQE_REACHED:  // Whatever this kernel's Soft-RoCE does, the profile decides.
      return false;
    default:
      return true;
  }
}

int shown_async_fd(const ibv_context* context) {
  const Locked state;  // So that no KernelAsyncFd exists.
  return context->async_fd;
}

/// Returns 0 or an errno value, and does not block.
int take_event(ibv_context* context, ibv_async_event& event) {
  Locked state;
  const auto found = state->contexts.find(context);
  if (found == state->contexts.end()) return EBADF;
  ContextState& known = found->second;
  release_held_requests(state, context);
  if (take_own_event(state, known, event)) return 0;
  while (is_readable(known.kernel_events, 0)) {
    if (const KernelAsyncFd swap(state, context); DAPL_REAL(ibv_get_async_event)(context, &event) != 0)
      return errno;
    if (on_kernel_event(state, event)) return 0;
    DAPL_REAL(ibv_ack_async_event)(&event);
  }
  return EAGAIN;
}

}  // namespace

void take_over_async_fd(Locked& state, ibv_context* context) {
  const int poller = epoll_create1(EPOLL_CLOEXEC);
  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  if (!watch(poller, timer) || !watch(poller, context->async_fd)) die("no descriptors are left for events");
  state->contexts[context] = {
      .kernel_events = std::exchange(context->async_fd, poller), .timer = timer, .events = {}};
}

void give_back_async_fd(Locked& state, ibv_context* context) {
  const auto known = state->contexts.extract(context);
  if (!known) return;
  close(known.mapped().timer);
  close(std::exchange(context->async_fd, known.mapped().kernel_events));
}

KernelAsyncFd::KernelAsyncFd(Locked& state, ibv_context* context)
    : context_(context),
      shown_(std::exchange(context->async_fd, state->contexts.at(context).kernel_events)) {}

void start_timer(Locked& state, ibv_context* context) {
  const ContextState& known = state->contexts.at(context);
  itimerspec left{};
  timerfd_gettime(known.timer, &left);
  if (left.it_value.tv_nsec == 0 && !is_readable(known.timer, 0)) set_timer(known, event_delay);
}

void raise_event(Locked& state, ibv_qp* queue_pair, ibv_event_type type) {
  state->contexts.at(queue_pair->context)
      .events.push_back({Clock::now() + event_delay, {.element = {.qp = queue_pair}, .event_type = type}});
  start_timer(state, queue_pair->context);
}

void retire_events(Locked& state, ibv_qp* queue_pair) {
  const auto concerns_it = [&](const ibv_async_event& event) { return event.element.qp == queue_pair; };
  std::erase_if(state->contexts.at(queue_pair->context).events,
                [&](const DueEvent& one) { return concerns_it(one.event); });
  state.wait([&] { return std::ranges::none_of(state->unacknowledged, concerns_it); });
}

DAPL_INTERPOSED int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  for (;;) {
    const int error = take_event(context, *event);
    if (error == 0) return 0;
    const int shown = shown_async_fd(context);
    if (error != EAGAIN || (fcntl(shown, F_GETFL) & O_NONBLOCK) != 0) {
      errno = error;
      return -1;
    }
    if (!is_readable(shown, -1)) return -1;
  }
}

DAPL_INTERPOSED void ibv_ack_async_event(ibv_async_event* event) {
  const Locked state;
  const auto own = std::ranges::find_if(state->unacknowledged, [&](const ibv_async_event& one) {
    return one.event_type == event->event_type && one.element.qp == event->element.qp;
  });
  if (own == state->unacknowledged.end()) return DAPL_REAL(ibv_ack_async_event)(event);
  state->unacknowledged.erase(own);
  state->changed.notify_all();
}

}  // namespace dapl::adapters
