#include "mpi_bridge/provider/event_queue.hpp"

#include <algorithm>

namespace dapl::bridge {
namespace {

const char* describe_failed_connect(int event) noexcept {
  switch (event) {
    case DAT_CONNECTION_EVENT_PEER_REJECTED:
      return "the peer rejected the connection";
    case DAT_CONNECTION_EVENT_NON_PEER_REJECTED:
      return "nobody listens there with this kind of adapter, or its backlog is full";
    case DAT_CONNECTION_EVENT_UNREACHABLE:
      return "the peer's host cannot be reached";
    case DAT_CONNECTION_EVENT_TIMED_OUT:
      return "the peer did not answer in time";
    case DAT_CONNECTION_EVENT_ESTABLISHED:
      return "the peer is a DAT program, but not this bridge";
    default:
      return "the connection ended before it was up";
  }
}

constinit fi_ops_eq event_operations = table<fi_ops_eq>([](fi_ops_eq& ops) {
  ops.read = [](fid_eq* queue, std::uint32_t* type, void* entry, std::size_t size, std::uint64_t flags) {
    return at_boundary([&] { return EventQueue::of(queue).read(*type, entry, size, flags); });
  };
  ops.readerr = [](fid_eq* queue, fi_eq_err_entry* entry, std::uint64_t flags) {
    return at_boundary([&] { return EventQueue::of(queue).read_error(*entry, flags); });
  };
  ops.sread = [](fid_eq* queue, std::uint32_t* type, void* entry, std::size_t size, int timeout,
                 std::uint64_t flags) {
    return translating_errors(
        [&] { return EventQueue::of(queue).wait_and_read(*type, entry, size, timeout, flags); });
  };
  ops.write = [](fid_eq* queue, std::uint32_t type, const void* entry, std::size_t size, std::uint64_t) {
    return at_boundary([&] {
      EventQueue::of(queue).write(type, bytes_of(entry, size));
      return static_cast<ssize_t>(size);
    });
  };
  ops.strerror = [](fid_eq*, int reason, const void*, char* buffer, std::size_t size) {
    return copy_error_string(describe_failed_connect(reason), buffer, size);
  };
});

/// Returns the number of bytes copied.
std::size_t copy_bytes(const Bytes& bytes, void* place, std::size_t room) {
  const std::size_t size = std::min(bytes.size(), room);
  std::copy_n(bytes.begin(), size, static_cast<std::byte*>(place));
  return size;
}

}  // namespace

EventQueue::EventQueue(Fabric& fabric, const fi_eq_attr& attributes, void* context)
    : Object(context),
      fabric_(&fabric),
      dispatcher_(fabric, std::max(attributes.size, min_backlog), DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG,
                  // An endpoint's close may wait, even if the program never does.
                  attributes.wait_obj == FI_WAIT_NONE ? FI_WAIT_FD : attributes.wait_obj) {
  ops = &event_operations;
}

UseRef<EventQueue> EventQueue::acquire(fid_t queue, const Fabric& fabric) {
  require(is(queue) && &*of(queue).fabric_ == &fabric, FI_EINVAL,
          "that is no queue of the endpoint's fabric");
  return UseRef(&of(queue));
}

void EventQueue::attach(Source& source, const std::function<DAT_HANDLE(DAT_EVD_HANDLE)>& create) {
  const std::lock_guard guard(mutex_);
  sources_[create(dispatcher_.handle())] = &source;
}

void EventQueue::detach(fid_t owner, DAT_HANDLE object, DAT_RETURN (*free)(DAT_HANDLE)) {
  const std::lock_guard guard(mutex_);
  sources_.erase(object);
  free(object);
  fetch();  // Drains the object's last events before DAT can reuse its handle.
  events_.remove_if([&](const Event& event) {
    if (event.owner == owner && event.info) fabric_->reject(event.info->handle);
    return event.owner == owner;
  });
}

bool EventQueue::await(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  const auto check_condition = [&] {
    const std::lock_guard guard(mutex_);
    fetch();
    return condition();
  };
  const ssize_t result = dispatcher_.wait_for([&] { return check_condition() ? 0 : -FI_EAGAIN; },
                                              check_condition, static_cast<int>(limit.count()));
  if (pending()) dispatcher_.wake();  // The wait may have taken the trigger of another source's event.
  return result == 0;
}

void EventQueue::fetch() {
  for (DAT_EVENT event; dispatcher_.take(event);) {
    const DAT_EVENT_DATA& data = event.event_data;
    const bool request = event.event_number == DAT_CONNECTION_REQUEST_EVENT;
    const auto source = sources_.find(request ? data.cr_arrival_event_data.sp_handle.csp_handle
                                              : data.connect_event_data.ep_handle);
    std::optional<Event> translated =
        source != sources_.end() ? source->second->translate(event) : std::nullopt;
    if (translated) {
      events_.push_back(std::move(*translated));
    } else if (request) {
      dat_cr_reject(data.cr_arrival_event_data.cr_handle, 0, nullptr);
    }
  }
}

bool EventQueue::pending() {
  const std::lock_guard guard(mutex_);
  fetch();
  return !events_.empty();
}

ssize_t EventQueue::read(std::uint32_t& type, void* entry, std::size_t size, std::uint64_t flags) {
  const std::lock_guard guard(mutex_);
  fetch();
  if (events_.empty()) return -FI_EAGAIN;
  Event& event = events_.front();
  if (event.error != 0) return -FI_EAVAIL;

  const std::size_t header = event.owner != nullptr ? sizeof(fi_eq_cm_entry) : 0;
  if (size < (event.owner != nullptr ? header : event.data.size())) return -FI_ETOOSMALL;
  type = event.type;
  const std::size_t given =
      header + copy_bytes(event.data, static_cast<std::byte*>(entry) + header, size - header);
  const bool taken = (flags & FI_PEEK) == 0;
  if (event.owner != nullptr) {
    auto& connection = *static_cast<fi_eq_cm_entry*>(entry);
    connection.fid = event.owner;
    connection.info = taken ? event.info.release() : event.info.get();
  }
  if (taken) events_.pop_front();
  return static_cast<ssize_t>(given);
}

ssize_t EventQueue::read_error(fi_eq_err_entry& entry, std::uint64_t flags) {
  const std::lock_guard guard(mutex_);
  fetch();
  if (events_.empty() || events_.front().error == 0) return -FI_EAGAIN;
  const Event& event = events_.front();
  entry.fid = event.owner;
  entry.context = event.owner->context;
  entry.data = 0;
  entry.err = event.error;
  entry.prov_errno = static_cast<int>(event.reason);
  if (fabric_->api_version >= FI_VERSION(1, 5) && entry.err_data_size > 0) {
    entry.err_data_size = copy_bytes(event.data, entry.err_data, entry.err_data_size);
  } else {
    last_error_data_ = event.data;
    entry.err_data = event.data.empty() ? nullptr : last_error_data_.data();
    entry.err_data_size = event.data.size();
  }
  if ((flags & FI_PEEK) == 0) events_.pop_front();
  return sizeof entry;
}

ssize_t EventQueue::wait_and_read(std::uint32_t& type, void* entry, std::size_t size, int milliseconds,
                                  std::uint64_t flags) {
  return dispatcher_.wait_for([&] { return read(type, entry, size, flags); }, [this] { return pending(); },
                              milliseconds);
}

void EventQueue::write(std::uint32_t type, Bytes entry) {
  const std::lock_guard guard(mutex_);
  events_.push_back({.type = type, .data = std::move(entry)});
  dispatcher_.wake();
}

int EventQueue::try_wait() {
  return dispatcher_.try_wait([this] { return pending(); });
}

}  // namespace dapl::bridge
