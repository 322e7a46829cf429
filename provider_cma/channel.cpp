#include "provider_cma/channel.hpp"

#include <algorithm>

#include "common/sys/fd_creation_guard.hpp"
#include "common/sys/rdma_ports.hpp"
#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "dapl/verbs/discovery.hpp"

namespace dapl::cma {
namespace {

rdma_event_channel* create_channel() {
  verbs::require_access("rdma_cm");
  if (rdma_event_channel* channel = rdma_create_event_channel()) return channel;
  if (errno != ENODEV && errno != ENOENT) throw os_error("open /dev/infiniband/rdma_cm");
  constexpr DAT_RETURN code = failure(DAT_INVALID_ADDRESS);
  if (rdma_device_names().empty())
    throw Error::quiet(code, "this machine has no RDMA device", FailureCause::no_device);
  throw Error::quiet(
      code, "the kernel has RDMA devices, but librdmacm lacks their driver or /dev/infiniband/rdma_cm",
      FailureCause::no_driver);
}

std::optional<std::uint8_t> if_set(const NumberSetting& setting) {
  return setting.raw() ? std::optional(static_cast<std::uint8_t>(setting.get())) : std::nullopt;
}

rdma_cm_event* take_event(rdma_event_channel* channel) {
  const FdCreationGuard creating_fds;
  rdma_cm_event* event = nullptr;
  return rdma_get_cm_event(channel, &event) == 0 ? event : nullptr;
}

}  // namespace

void DestroyId::operator()(rdma_cm_id* id) const noexcept {
  const NoFork no_fork;
  rdma_destroy_id(id);
}

Channel::Channel(CmThread& thread)
    : thread_(thread),
      ack_timer_(if_set(setting::ack_timer)),
      ack_retry_(if_set(setting::ack_retry)),
      channel_(create_channel()),
      descriptor_(channel_->fd),
      watch_(thread, channel_->fd) {
  await_events();
}

void Channel::apply_settings(ibv_qp_attr& attributes) const {
  attributes.timeout = ack_timer_.value_or(attributes.timeout);
  attributes.retry_cnt = ack_retry_.value_or(attributes.retry_cnt);
}

Id Channel::create_id(Handler& handler) {
  const NoFork no_fork;
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(channel_.get(), &id, &handler, RDMA_PS_TCP) != 0) throw os_error("create an rdma_cm id");
  return Id(id);
}

void Channel::disconnect(Id id) noexcept {
  if (rdma_disconnect(id.get()) != 0) return;
  rdma_cm_id* key = id.get();
  key->context = nullptr;
  try {
    disconnecting_.emplace(key, std::move(id));
  } catch (const std::bad_alloc&) {  // The DREQ has been sent once, and is not retransmitted.
  }
}

void Channel::await_events() {
  watch_.when_readable([this] {
    await_events();
    constexpr int batch = 32;  // So that the CM thread's tasks are not starved.
    for (int count = 0; count < batch && dispatch_one(); ++count) {
    }
  });
}

bool Channel::dispatch_one() {
  rdma_cm_event* taken = take_event(channel_.get());
  if (taken == nullptr) return false;

  Event event{.type = taken->event,
              .status = taken->status,
              .responder_resources = taken->param.conn.responder_resources,
              .initiator_depth = taken->param.conn.initiator_depth,
              .data = {},
              .request = Id(taken->event == RDMA_CM_EVENT_CONNECT_REQUEST ? taken->id : nullptr)};
  rdma_cm_id* subject = event.request ? taken->listen_id : taken->id;
  if (event.request) event.request->context = nullptr;
  const auto* data = static_cast<const std::byte*>(taken->param.conn.private_data);
  if (data != nullptr) event.data.assign(data, data + taken->param.conn.private_data_len);
  auto* handler = static_cast<Handler*>(subject->context);
  rdma_ack_cm_event(taken);  // From here on, an AsyncIdDestroyer may free the id.

  log(Log::connections, "{}, status {}", rdma_event_str(event.type), event.status);
  if (handler != nullptr) {
    handler->on_event(event);
  } else {
    disconnecting_.erase(subject);
  }
  return true;
}

}  // namespace dapl::cma
