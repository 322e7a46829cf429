#include "mpi_bridge/provider/dispatcher.hpp"

#include <poll.h>

#include "common/sys/clock.hpp"

namespace dapl::bridge {

bool is_waitable(fi_wait_obj wait_object) {
  require(wait_object == FI_WAIT_NONE || wait_object == FI_WAIT_FD || wait_object == FI_WAIT_UNSPEC,
          FI_ENOSYS, "the only wait object is a descriptor");
  return wait_object != FI_WAIT_NONE;
}

int control_wait_object(int command, void* argument, int descriptor) noexcept {
  if (command == FI_GETWAITOBJ) {
    *static_cast<fi_wait_obj*>(argument) = descriptor >= 0 ? FI_WAIT_FD : FI_WAIT_NONE;
    return 0;
  }
  if (command != FI_GETWAIT) return -FI_ENOSYS;
  if (descriptor < 0) return -FI_ENODATA;
  *static_cast<int*>(argument) = descriptor;
  return 0;
}

ssize_t retry_until(int milliseconds, const std::function<ssize_t()>& attempt,
                    const std::function<void(int)>& sleep) {
  const auto deadline = Clock::now() + std::chrono::milliseconds(milliseconds);
  for (;;) {
    if (const ssize_t result = attempt(); result != -FI_EAGAIN) return result;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (milliseconds >= 0 && left <= 0) return -FI_EAGAIN;
    sleep(milliseconds < 0 ? -1 : static_cast<int>(left));
  }
}

Dispatcher::Dispatcher(const Fabric& fabric, std::size_t length, unsigned streams, fi_wait_obj wait_object)
    : max_length_(fabric.entry().max_events), length_(std::min(length, max_length_)) {
  if (is_waitable(wait_object)) {
    DAT_CNO_HANDLE notifier = DAT_HANDLE_NULL;
    check(dat_cno_fd_create(fabric.adapter(), &descriptor_, &notifier), "create a wait descriptor");
    notifier_.reset(notifier);
  }
  DAT_EVD_HANDLE events = DAT_HANDLE_NULL;
  check(dat_evd_create(fabric.adapter(), static_cast<DAT_COUNT>(length_), notifier_.get(),
                       static_cast<DAT_EVD_FLAGS>(streams | DAT_EVD_SOFTWARE_FLAG), &events),
        "create a queue");
  events_.reset(events);
  // Disabled until the first wait: notification costs time, and MPIs ask for a descriptor that they then
  // never use.
  dat_evd_disable(events);
}

void Dispatcher::wake() const noexcept {
  DAT_EVENT event{};
  event.event_number = DAT_SOFTWARE_EVENT;
  if (notifier_) dat_evd_post_se(handle(), &event);  // If the EVD is full, its reader is awake.
}

void Dispatcher::make_room(std::size_t cqes) {
  if (cqes <= length_) return;
  require(cqes <= max_length_, FI_ENOSPC,
          "the adapter's completion queues are too short for another connection");
  const std::size_t longer = std::min(2 * cqes, max_length_);
  check(dat_evd_resize(handle(), static_cast<DAT_COUNT>(longer)), "lengthen a completion queue");
  length_ = longer;
}

int Dispatcher::try_wait(const std::function<bool()>& pending) const {
  require(notifier_ != nullptr, FI_EINVAL, "a queue that was opened with FI_WAIT_NONE cannot be waited on");
  const auto take_trigger = [this] {
    DAT_EVD_HANDLE source = DAT_HANDLE_NULL;
    return dat_cno_trigger(notifier_.get(), &source) == DAT_SUCCESS;
  };
  dat_evd_enable(handle());
  take_trigger();
  // A dat_cno_trigger that finds nothing also signals to the software device that this thread has stopped
  // polling.
  return pending() || take_trigger() ? -FI_EAGAIN : 0;
}

ssize_t Dispatcher::wait_for(const std::function<ssize_t()>& read, const std::function<bool()>& pending,
                             int milliseconds) const {
  // All waiters sleep on one descriptor, and the one that leaves may have taken the trigger of another's
  // entry.
  ++waiters_;
  const auto leave = [](const Dispatcher* self) {
    if (--self->waiters_ > 0) self->wake();
  };
  const std::unique_ptr<const Dispatcher, decltype(leave)> waiting(this, leave);
  return retry_until(milliseconds, read, [&](int limit) {
    pollfd watched{.fd = descriptor_, .events = POLLIN, .revents = 0};
    if (try_wait(pending) == 0) poll(&watched, 1, limit);
  });
}

}  // namespace dapl::bridge
