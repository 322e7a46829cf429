#include "dapltest/dat/endpoints.hpp"

#include <dat2/dat_ib_extensions.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace dapltest {
namespace {

constexpr DAT_COUNT wanted_read_depth = 16;

/// The DTO cookie. A failed completion does not report its operation or length, so the cookie does.
struct Cookie {
  std::uint16_t index;
  std::uint16_t is_receive;
  std::uint32_t length;
};

DAT_DTO_COOKIE cookie_for(std::size_t index, bool is_receive, std::uint32_t length) {
  const Cookie cookie{static_cast<std::uint16_t>(index), static_cast<std::uint16_t>(is_receive), length};
  return {.as_64 = std::bit_cast<DAT_UINT64>(cookie)};
}

void require_segments(const Adapter& adapter, std::uint32_t wanted, DAT_COUNT limit, std::string_view where) {
  if (std::cmp_less_equal(wanted, limit)) return;
  throw Failure("DAT_INVALID_PARAMETER", text("{} takes at most {}{}{}, not {}", adapter.entry(), limit,
                                              limit == 1 ? " segment" : " segments", where, wanted));
}

DAT_EP_ATTR attributes_for(const Endpoints::Config& config, const Adapter& adapter) {
  const DAT_IA_ATTR& device = adapter.attributes();
  const auto segments = static_cast<DAT_COUNT>(config.segments);
  require_segments(adapter, config.segments, device.max_iov_segments_per_dto, "");
  require_segments(adapter, config.read_segments, device.max_iov_segments_per_rdma_read, " in a read");
  DAT_EP_ATTR attributes{};
  attributes.service_type = DAT_SERVICE_TYPE_RC;
  attributes.max_message_size = device.max_message_size;
  attributes.max_rdma_size = device.max_rdma_size;
  attributes.max_recv_dtos = static_cast<DAT_COUNT>(config.receives);
  attributes.max_request_dtos = static_cast<DAT_COUNT>(config.requests);
  attributes.max_recv_iov = segments;
  attributes.max_request_iov = segments;
  attributes.max_rdma_read_in = std::min(wanted_read_depth, device.max_rdma_read_per_ep_in);
  attributes.max_rdma_read_out = std::min(wanted_read_depth, device.max_rdma_read_per_ep_out);
  attributes.max_rdma_read_iov = std::min(segments, device.max_iov_segments_per_rdma_read);
  attributes.max_rdma_write_iov = std::min(segments, device.max_iov_segments_per_rdma_write);
  return attributes;
}

[[noreturn]] void throw_flushed(std::string_view awaited) {
  throw Failure(name_of(DAT_DTO_ERR_FLUSHED),
                text("the peer hung up or died during the wait for {}", awaited));
}

constexpr std::string_view a_message = "a message";
constexpr std::string_view a_completion = "a transfer to complete";
constexpr std::string_view a_write = "an RDMA write";

}  // namespace

Endpoints::Endpoints(const ProtectionZone& zone, const Config& config, WaitOptions wait)
    : wait_(std::move(wait)),
      completions_(zone.ia(), static_cast<DAT_COUNT>(config.count * (config.receives + config.requests)),
                   DAT_EVD_DTO_FLAG, config.through_cno),
      // Each connection begins and ends with an event, and some providers report an end twice.
      connection_events_(zone.ia(), static_cast<DAT_COUNT>(4 * config.count), DAT_EVD_CONNECTION_FLAG) {
  const DAT_EP_ATTR attributes = attributes_for(config, zone.adapter());
  endpoints_.reserve(config.count);
  for (std::uint32_t i = 0; i < config.count; ++i) {
    endpoints_.push_back({create_ep(zone.ia(), zone.handle(), completions_.handle(),
                                    connection_events_.handle(), &attributes)});
  }
}

void Endpoints::connect(std::size_t index, Destination destination, std::string private_data) {
  const std::string action =
      text("connect to {}, qualifier {}", destination.address.to_string(), destination.qualifier);
  // The provider's time-out expires before ours, because its event gives a more exact cause.
  const Seconds timeout = std::min<Seconds>(wait_.timeout, std::chrono::hours(1));
  check(dat_ep_connect(handle(index), destination.address.get(), destination.qualifier,
                       static_cast<DAT_TIMEOUT>(timeout / std::chrono::microseconds(1)),
                       static_cast<DAT_COUNT>(private_data.size()),
                       private_data.empty() ? nullptr : private_data.data(), destination.qos,
                       DAT_CONNECT_DEFAULT_FLAG),
        action);
  await_established(endpoints_[index], {2 * timeout, wait_.stop}, action);
}

void Endpoints::accept(std::size_t index, ConnectionRequest request) {
  request.accept(handle(index));
  await_established(endpoints_[index], wait_, "accept a connection");
}

void Endpoints::await_established(const Endpoint& endpoint, const WaitOptions& wait,
                                  std::string_view action) {
  while (!endpoint.established && !endpoint.end) {
    on_connection_event(connection_events_.take(wait, "a connection to be established"));
  }
  if (endpoint.established) return;
  const DAT_EVENT_NUMBER end = *endpoint.end;
  const std::string cause = text("cannot {}: {}", action, meaning_of(end));
  if (end == DAT_CONNECTION_EVENT_PEER_REJECTED) throw Rejected(name_of(end), cause);
  throw Failure(name_of(end), cause);
}

bool Endpoints::is_connected(std::size_t index) const {
  DAT_EP_STATE state{};
  DAT_BOOLEAN receives_idle{};
  DAT_BOOLEAN requests_idle{};
  check(dat_ep_get_status(handle(index), &state, &receives_idle, &requests_idle), "query an endpoint");
  return state == DAT_EP_STATE_CONNECTED;
}

void Endpoints::post_receive(std::size_t index, Buffer& buffer) {
  const auto triplets = buffer.triplets();
  check(dat_ep_post_recv(handle(index), static_cast<DAT_COUNT>(triplets.size()), triplets.data(),
                         cookie_for(index, true, buffer.size()), DAT_COMPLETION_DEFAULT_FLAG),
        "post a receive");
  ++endpoints_[index].receives.posted;
}

void Endpoints::post_send(std::size_t index, Buffer& buffer) { post(index, Transfer::send, buffer, {}); }

void Endpoints::post(std::size_t index, Transfer transfer, Buffer& buffer, const MemoryRecord& remote) {
  const auto triplets = buffer.triplets();
  const auto count = static_cast<DAT_COUNT>(triplets.size());
  const DAT_DTO_COOKIE cookie = cookie_for(index, false, buffer.size());
  const DAT_RMR_TRIPLET target{remote.address, buffer.size(), remote.rkey};
  constexpr auto flags = DAT_COMPLETION_DEFAULT_FLAG;
  switch (transfer) {
    case Transfer::send:
      check(dat_ep_post_send(handle(index), count, triplets.data(), cookie, flags), "post a send");
      break;
    case Transfer::rdma_write:
      check(dat_ep_post_rdma_write(handle(index), count, triplets.data(), cookie, &target, flags),
            "post an RDMA write");
      break;
    case Transfer::rdma_read:
      check(dat_ep_post_rdma_read(handle(index), count, triplets.data(), cookie, &target, flags),
            "post an RDMA read");
      break;
    case Transfer::fetch_add:
    case Transfer::compare_swap:
      throw Failure("DAT_INTERNAL_ERROR", "an atomic has no operands");
  }
  ++endpoints_[index].requests.posted;
}

void Endpoints::post_atomic(std::size_t index, Transfer transfer, std::uint64_t before, std::uint64_t after,
                            DAT_LMR_TRIPLET result, const MemoryRecord& remote) {
  const DAT_DTO_COOKIE cookie = cookie_for(index, false, atomic_size);
  DAT_RMR_TRIPLET word{remote.address, atomic_size, remote.rkey};
  constexpr auto flags = DAT_COMPLETION_DEFAULT_FLAG;
  if (transfer == Transfer::fetch_add) {
    check(dat_ib_post_fetch_and_add(handle(index), after - before, &result, cookie, &word, flags),
          "post a fetch-and-add");
  } else {
    check(dat_ib_post_cmp_and_swap(handle(index), before, after, &result, cookie, &word, flags),
          "post a compare-and-swap");
  }
  ++endpoints_[index].requests.posted;
}

void Endpoints::await_completion() {
  throw_if_flushed(a_message);
  on_completion(completions_.take(wait_, a_message).event_data.dto_completion_event_data);
}

void Endpoints::await_write(std::uint8_t& byte, std::uint8_t value) {
  for (;;) {
    throw_if_flushed(a_write);
    const auto event = completions_.take_unless_written(byte, value, wait_, a_write);
    if (!event) return;
    on_completion(event->event_data.dto_completion_event_data);
  }
}

void Endpoints::throw_if_flushed(std::string_view awaited) const {
  for (const Endpoint& endpoint : endpoints_) {
    if (endpoint.receives.flushed || endpoint.requests.flushed) throw_flushed(awaited);
  }
}

void Endpoints::await_receive(std::size_t index) {
  Endpoint& endpoint = endpoints_[index];
  if (!await_successes(endpoint.receives, ++endpoint.receives_awaited, a_message)) throw_flushed(a_message);
}

void Endpoints::await_requests(std::size_t index, std::uint32_t max_outstanding) {
  const QueueCounters& requests = endpoints_[index].requests;
  if (requests.posted <= max_outstanding) return;
  if (!await_successes(requests, requests.posted - max_outstanding, a_completion))
    throw_flushed(a_completion);
}

void Endpoints::await_requests_or_disconnect(std::size_t index) {
  const QueueCounters& requests = endpoints_[index].requests;
  await_successes(requests, requests.posted, a_completion);
}

bool Endpoints::await_successes(const QueueCounters& queue, std::uint64_t count, std::string_view awaited) {
  while (queue.succeeded < count) {
    if (queue.flushed) return false;
    on_completion(completions_.take(wait_, awaited).event_data.dto_completion_event_data);
  }
  return true;
}

void Endpoints::on_completion(const DAT_DTO_COMPLETION_EVENT_DATA& completion) {
  const auto cookie = std::bit_cast<Cookie>(completion.user_cookie.as_64);
  if (cookie.index >= size() || completion.ep_handle != handle(cookie.index)) {
    throw Failure("DAT_INTERNAL_ERROR", "a completion's cookie and endpoint do not belong together");
  }
  const bool is_receive = cookie.is_receive != 0;
  QueueCounters& queue = is_receive ? endpoints_[cookie.index].receives : endpoints_[cookie.index].requests;
  if (completion.status == DAT_DTO_ERR_FLUSHED) {
    queue.flushed = true;  // A failure only if someone waits for this transfer.
    return;
  }
  if (completion.status != DAT_DTO_SUCCESS) {
    throw Failure(name_of(completion.status),
                  text("a {} of {} bytes failed: {}", is_receive ? "receive" : "transfer", cookie.length,
                       meaning_of(completion.status)));
  }
  if (is_receive && completion.transfered_length != cookie.length) {
    throw Failure("DAT_LENGTH_ERROR",
                  text("a message has {} bytes, not {}", completion.transfered_length, cookie.length));
  }
  ++queue.succeeded;
}

void Endpoints::on_connection_event(const DAT_EVENT& event) {
  const auto endpoint = std::find_if(endpoints_.begin(), endpoints_.end(), [&event](const Endpoint& ours) {
    return ours.handle.get() == event.event_data.connect_event_data.ep_handle;
  });
  if (endpoint == endpoints_.end()) {
    throw Failure("DAT_INTERNAL_ERROR", "a connection event names an unknown endpoint");
  }
  if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
    endpoint->established = true;
  } else if (!endpoint->end) {
    endpoint->end = event.event_number;
  }
}

void Endpoints::disconnect() {
  for (const Endpoint& endpoint : endpoints_) {
    check(dat_ep_disconnect(endpoint.handle.get(), DAT_CLOSE_GRACEFUL_FLAG), "disconnect");
  }
  await_disconnects();
}

void Endpoints::await_disconnects() {
  for (const Endpoint& endpoint : endpoints_) {
    while (!endpoint.end) on_connection_event(connection_events_.take(wait_, "a disconnect"));
    if (*endpoint.end != DAT_CONNECTION_EVENT_DISCONNECTED) {
      throw Failure(name_of(*endpoint.end), text("a connection ended badly: {}", meaning_of(*endpoint.end)));
    }
  }
}

}  // namespace dapltest
