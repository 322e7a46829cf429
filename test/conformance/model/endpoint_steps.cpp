// The walk's calls on endpoints, service points and requests.
//
// A step that changes a state settles before and after: what a connection's end finds still in flight, and
// so flushes, would otherwise depend on timing.

#include "common/util/text.hpp"
#include "test/conformance/model/random_walk.hpp"

namespace dapl::test::model {
namespace {

using Work = EndpointModel::Work;

constexpr std::size_t longest_transfer = 2000;

Endpoint& endpoint_of(Host& host, std::size_t index) { return host.endpoints.at(index).value(); }

}  // namespace

void RandomWalk::connect(Host& host, std::size_t index) {
  if (pending_) return answer();
  Endpoint& endpoint = endpoint_of(host, index);
  Host& listener = other(host);
  const bool to_rsp = listener.reserved != nullptr && !one_in(3);
  const Destination to = to_rsp ? listener.rsp_qualifier->at(listener.ia) : listener.psp.destination();
  if (!matches_model("connect", text("{}{}{}", host.name, index, to_rsp ? " to the RSP" : " to the PSP"),
                     endpoint.real.try_connect(to),
                     endpoint.model.refuses_unless({DAT_EP_STATE_UNCONNECTED}))) {
    return;
  }
  endpoint.model.enter(DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
  await_request(listener, &endpoint, to_rsp);
}

void RandomWalk::await_request(Host& listener, Endpoint* active, bool at_rsp) {
  Endpoint* reserved = at_rsp ? std::exchange(listener.reserved, nullptr) : nullptr;
  if (at_rsp) reserved->model.enter(DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
  pending_ = {listener.requests.request(), &listener, active, reserved};
  expect(pending_->request.query().local_ep_handle == (at_rsp ? reserved->real.handle() : DAT_HANDLE_NULL),
         "a request to come with the endpoint of its RSP, or with none");
  settle();
}

void RandomWalk::answer() {
  if (!pending_) return;
  if (!one_in(3)) return accept(*pending_);
  if (pending_->active != nullptr && one_in(2)) return hand_off(*pending_);

  matches_model("reject", pending_->listener->name, pending_->request.try_reject(), {});
  if (pending_->active != nullptr) pending_->active->model.end(DAT_CONNECTION_EVENT_PEER_REJECTED);
  if (pending_->reserved != nullptr) pending_->reserved->model.enter(DAT_EP_STATE_UNCONNECTED);
  pending_.reset();
  settle();
}

void RandomWalk::accept(Pending& pending) {
  const std::size_t index = below(2);
  Endpoint& chosen = endpoint_of(*pending.listener, index);
  auto refusal = chosen.model.refuses_unless({DAT_EP_STATE_UNCONNECTED});
  if (pending.reserved == &chosen) {
    refusal.reset();
  } else if (pending.reserved != nullptr) {
    refusal = error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);
  }
  if (!matches_model("accept", text("{}{}", pending.listener->name, index),
                     pending.request.try_accept(chosen.real), refusal))
    return;
  if (pending.active != nullptr) {
    chosen.model.establish(pending.active->model);
  } else {
    chosen.model.end(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  }
  pending_.reset();
  settle();
}

void RandomWalk::hand_off(Pending& pending) {
  Host& listener = *pending.listener;
  const bool to_rsp = listener.rsp && one_in(2);
  const DAT_CONN_QUAL to = to_rsp ? listener.rsp_qualifier->value() : listener.psp.destination().qualifier;
  std::optional<Failure> refusal;
  if (to_rsp && listener.reserved == nullptr) refusal = error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
  if (!matches_model("hand off", text("{}{}", listener.name, to_rsp ? " to the RSP" : " to the PSP"),
                     dat_cr_handoff(pending.request.arrival.cr_handle, to), refusal)) {
    return;
  }
  if (pending.reserved != nullptr) pending.reserved->model.enter(DAT_EP_STATE_UNCONNECTED);
  await_request(listener, pending.active, to_rsp);
}

void RandomWalk::reserve_or_release(Host& host, std::size_t index) {
  if (host.rsp) {
    matches_model("rsp_free", host.name, host.rsp->free(), {});
    host.rsp.reset();
    if (Endpoint* freed = std::exchange(host.reserved, nullptr)) freed->model.enter(DAT_EP_STATE_UNCONNECTED);
    return settle();
  }
  Endpoint& endpoint = endpoint_of(host, index);
  const DAT_CONN_QUAL qualifier = host.rsp_qualifier.emplace().value();
  if (const auto refusal = endpoint.model.refuses_unless({DAT_EP_STATE_UNCONNECTED})) {
    DAT_RSP_HANDLE none = DAT_HANDLE_NULL;
    matches_model("rsp_create", text("{}{}", host.name, index),
                  dat_rsp_create(host.ia, qualifier, endpoint.real, host.requests, &none), refusal);
    return;
  }
  trace_ += text("rsp_create {}{}\n", host.name, index);
  host.rsp.emplace(host.ia, host.requests, qualifier, endpoint.real);
  host.reserved = &endpoint;
  endpoint.model.enter(DAT_EP_STATE_RESERVED);
  settle();
}

void RandomWalk::post(Host& host, std::size_t index, Work::Kind kind) {
  Endpoint& endpoint = endpoint_of(host, index);
  bool may_end = kind == Work::rdma_with_wrong_key;
  for (Host& each : hosts_) {
    for (const auto& any : each.endpoints) may_end = may_end || any.value().model.may_disconnect();
  }
  DAT_COUNT& slots = kind == Work::receive ? endpoint.receive_slots : endpoint.request_slots;
  if (may_end || slots + 2 > EndpointModel::depth) settle();

  // A suppressed request keeps its slot until a later one completes, so one follows it at once.
  if (kind == Work::rdma && slots + 2 <= EndpointModel::depth && one_in(3)) {
    post_one(host, index, {kind, next_cookie_++, 1 + below(longest_transfer), true});
    ++slots;
  }
  const std::size_t least = kind == Work::send ? 0 : 1;
  post_one(
      host, index,
      {kind, next_cookie_++, kind == Work::receive ? longest_transfer : least + below(longest_transfer)});
  ++slots;
  if (may_end) settle();
}

void RandomWalk::post_one(Host& host, std::size_t index, const Work& work) {
  Endpoint& endpoint = endpoint_of(host, index);
  // Each endpoint has its own memory at both ends, or the transfers of two connections would race.
  const std::size_t place = index * 2 * longest_transfer;
  const Segments local = work.length == 0 ? Segments{} : Segments{host.lmr.local(place, work.length)};
  DAT_RMR_TRIPLET remote = other(host).lmr.remote(place + longest_transfer, work.length);
  const auto flags = work.suppressed ? DAT_COMPLETION_SUPPRESS_FLAG : DAT_COMPLETION_DEFAULT_FLAG;
  const auto check_post = [&](const char* call, DAT_RETURN result) {
    const std::string details = text("{}{} cookie {}, {} bytes{}", host.name, index, work.cookie, work.length,
                                     work.suppressed ? ", suppressed" : "");
    if (matches_model(call, details, result, endpoint.model.refuses(work))) endpoint.model.post(work);
  };
  switch (work.kind) {
    case Work::receive:
      return check_post("receive", endpoint.real.try_receive(local, work.cookie));
    case Work::send:
      return check_post("send", endpoint.real.try_send(local, work.cookie));
    case Work::rdma:
      if (one_in(2)) return check_post("read", endpoint.real.try_read(local, remote, work.cookie, flags));
      return check_post("write", endpoint.real.try_write(local, remote, work.cookie, flags));
    case Work::rdma_with_wrong_key:
      remote.rmr_context = ~remote.rmr_context;
      return check_post("write with a wrong key", endpoint.real.try_write(local, remote, work.cookie));
  }
}

void RandomWalk::disconnect(Host& host, std::size_t index) {
  Endpoint& endpoint = endpoint_of(host, index);
  const auto how = one_in(3) ? DAT_CLOSE_ABRUPT_FLAG : DAT_CLOSE_GRACEFUL_FLAG;
  if (one_in(2)) post(host, index, Work::send);  // Else few disconnects would find a send pending.
  settle();
  if (!matches_model(
          "disconnect",
          text("{}{}{}", host.name, index, how == DAT_CLOSE_ABRUPT_FLAG ? " abruptly" : " gracefully"),
          dat_ep_disconnect(endpoint.real, how),
          endpoint.model.refuses_if(
              {DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_RESERVED, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING}))) {
    return;
  }
  abandon_request(endpoint);
  endpoint.model.disconnect(how);
  settle();
}

void RandomWalk::reset(Host& host, std::size_t index) {
  Endpoint& endpoint = endpoint_of(host, index);
  if (matches_model("reset", text("{}{}", host.name, index), dat_ep_reset(endpoint.real),
                    endpoint.model.refuses_unless({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_DISCONNECTED}))) {
    endpoint.model.enter(DAT_EP_STATE_UNCONNECTED);
  }
}

void RandomWalk::modify(Host& host, std::size_t index) {
  Endpoint& endpoint = endpoint_of(host, index);
  Dispatcher& evd = host.evds[below(2)];
  DAT_EP_PARAM change{};
  change.recv_evd_handle = evd.real;
  if (matches_model("modify", text("{}{} to receive on {}", host.name, index, evd.name),
                    dat_ep_modify(endpoint.real, DAT_EP_FIELD_RECV_EVD_HANDLE, &change),
                    endpoint.model.refuses_unless({DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_RESERVED,
                                                   DAT_EP_STATE_PASSIVE_CONNECTION_PENDING}))) {
    endpoint.model.move_receives_to(evd.model);
  }
}

void RandomWalk::replace(Host& host, std::size_t index) {
  Endpoint& endpoint = endpoint_of(host, index);
  settle();
  if (!matches_model(
          "free", text("{}{}", host.name, index), endpoint.real.free(),
          endpoint.model.refuses_if({DAT_EP_STATE_RESERVED, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING}))) {
    return;
  }
  abandon_request(endpoint);
  endpoint.model.free();
  host.make_endpoint(index);
  settle();
}

void RandomWalk::abandon_request(const Endpoint& active) {
  if (pending_ && pending_->active == &active) pending_->active = nullptr;
}

}  // namespace dapl::test::model
