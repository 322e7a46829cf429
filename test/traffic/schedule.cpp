#include "test/traffic/schedule.hpp"

#include <algorithm>

#include "test/traffic/transfers.hpp"

namespace dapl::test::traffic {

Schedule::Schedule(Random& random, const Mix& mix, Plan& plan) : random_(random), mix_(mix), plan_(plan) {
  for (auto& side : progress_) side.resize(mix.connections);
}

std::size_t Schedule::post_request(EndpointId id, WorkRequest request, bool must_give_event) {
  EndpointPlan& own = endpoint(id);
  // Soft-RoCE may hang when it retransmits a send that waits for a receive, if a read or atomic follows the
  // send.
  if (!mix_.soft_device && (request.is_read() || request.is_atomic()) && !own.messages.empty()) {
    await_requests(id, own.messages.back() + 1);
  }
  const std::size_t index = own.requests.size();
  if (free_request_slots(id) == 0) {
    const std::size_t oldest = progress(id).awaited_requests;
    await_requests(id, oldest + random_.log_uniform(own.request_depth));
  }
  // A queue that is full of suppressed requests would stay so.
  if (!must_give_event && free_request_slots(id) > 1 && random_.percent(mix_.suppress)) {
    request.flags |= DAT_COMPLETION_SUPPRESS_FLAG;
  } else if (own.request_flags != 0 && random_.percent(mix_.unsignalled)) {
    request.flags |= DAT_COMPLETION_UNSIGNALLED_FLAG;
  }
  if (request.takes_receive()) own.messages.push_back(index);
  own.requests.push_back(std::move(request));
  add(id.side, {Action::post_request, id.connection, index});
  return index;
}

void Schedule::post_receive(EndpointId id) {
  EndpointPlan& own = endpoint(id);
  const EndpointPlan& peer = endpoint(id.peer());
  const std::size_t index = own.receives.size();
  if (free_receive_slots(id) == 0) {
    await_receives(id, progress(id).awaited_receives + random_.log_uniform(own.receive_depth));
  }
  std::size_t capacity = 0;
  if (index >= peer.messages.size()) {
    capacity = mix_.draw_length(random_, mix_.longest);
  } else {
    const WorkRequest& message = peer.requests[peer.messages[index]];
    if (message.is_send()) capacity = message.data.size();
    if (random_.percent(50)) capacity += random_.log_uniform(512);
  }
  ReceiveRequest receive{draw_segments(random_, mix_, capacity, own.receive_area)};
  if (own.receive_flags == DAT_COMPLETION_UNSIGNALLED_FLAG && random_.percent(mix_.unsignalled)) {
    receive.flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
  }
  own.receives.push_back(std::move(receive));
  progress(id).capacities.push_back(capacity);
  add(id.side, {Action::post_receive, id.connection, index});
}

void Schedule::supply_receives(EndpointId id) { supply_receives(id, endpoint(id).requests.size()); }

void Schedule::supply_receives(EndpointId id, std::size_t requests) {
  const EndpointPlan& peer = endpoint(id.peer());
  if (peer.uses_srq) return;  // SrqServer keeps the SRQ filled.
  const auto& messages = endpoint(id).messages;
  while (peer.receives.size() < messages.size() && messages[peer.receives.size()] < requests) {
    post_receive(id.peer());
  }
}

std::size_t Schedule::free_request_slots(EndpointId id) {
  return endpoint(id).request_depth - (endpoint(id).requests.size() - progress(id).awaited_requests);
}

std::size_t Schedule::free_receive_slots(EndpointId id) {
  if (endpoint(id).uses_srq) return 0;
  return endpoint(id).receive_depth - (endpoint(id).receives.size() - progress(id).awaited_receives);
}

std::size_t Schedule::message_limit(EndpointId id) {
  if (endpoint(id.peer()).uses_srq) return longest_shared_receive(mix_);
  const auto& capacities = progress(id.peer()).capacities;
  const std::size_t next = endpoint(id).messages.size();
  return next < capacities.size() ? capacities[next] : mix_.longest;
}

void Schedule::await_requests(EndpointId id, std::size_t count) {
  if (count <= progress(id).awaited_requests) return;
  const auto& requests = endpoint(id).requests;
  while (count <= requests.size() && requests[count - 1].has(DAT_COMPLETION_SUPPRESS_FLAG)) ++count;
  if (count > requests.size()) post_request(id, {.opcode = Opcode::write}, true);  // An empty one.
  supply_receives(id, count);
  progress(id).awaited_requests = count;
  add_await(id, Action::await_requests, count, !requests[count - 1].has(DAT_COMPLETION_UNSIGNALLED_FLAG));
}

void Schedule::await_receives(EndpointId id, std::size_t count) {
  const EndpointPlan& own = endpoint(id);
  const EndpointPlan& peer = endpoint(id.peer());
  if (own.uses_srq || count <= progress(id).awaited_receives) return;
  const std::size_t request = peer.messages.at(count - 1);
  supply_receives(id.peer(), request + 1);
  if (count <= progress(id).awaited_receives) return;
  progress(id).awaited_receives = count;
  const bool wakes = own.receive_flags == DAT_COMPLETION_SOLICITED_WAIT_FLAG
                         ? peer.requests[request].has(DAT_COMPLETION_SOLICITED_WAIT_FLAG)
                         : own.receives[count - 1].flags == 0;
  add_await(id, Action::await_receives, count, wakes);
}

void Schedule::watch(EndpointId id, std::size_t request) {
  supply_receives(id, request + 1);
  resume_peer(other(id.side));
  add(other(id.side), {Action::watch, id.connection, request});
}

void Schedule::await_post(EndpointId id, std::size_t request) {
  resume_peer(other(id.side));
  add(other(id.side), {Action::await_post, id.connection, request});
}

void Schedule::signal(std::size_t side) { add(side, {Action::signal, 0, ++signals_.at(side)}); }

void Schedule::await_signal(std::size_t side) {
  resume_peer(side);
  add(side, {Action::await_signal, 0, signals_.at(other(side))});
}

void Schedule::stop_peer(std::size_t side) {
  if (!std::exchange(holds_peer_.at(side), true)) add(side, {Action::stop_peer});
}

void Schedule::resume_peer(std::size_t side) {
  if (std::exchange(holds_peer_.at(side), false)) add(side, {Action::resume_peer});
}

void Schedule::add_await(EndpointId id, Action action, std::size_t count, bool wakes) {
  resume_peer(id.side);
  Step step{action, id.connection, count};
  if (wakes) step.mode = random_.one_of(mix_.modes);
  const EndpointPlan& own = endpoint(id);
  const std::size_t evd = action == Action::await_requests ? own.request_evd : own.receive_evd;
  if (random_.percent(50) && takes_threshold(id.side, evd))
    step.threshold = random_.log_uniform(mix_.deepest);

  auto& steps = plan_.sides.at(id.side).steps;
  const auto posts = std::find_if(steps.rbegin(), steps.rend(), [](const Step& earlier) {
    return earlier.action != Action::post_request && earlier.action != Action::post_receive;
  });
  step.background = posts != steps.rbegin() && random_.percent(mix_.background);
  if (step.background) {
    steps.insert(posts.base(), step);
    add(id.side, {Action::join, id.connection});
  } else {
    add(id.side, step);
  }
}

bool Schedule::takes_threshold(std::size_t side, std::size_t evd) {
  return std::ranges::none_of(plan_.sides.at(side).endpoints, [&](const EndpointPlan& feeder) {
    return (feeder.request_evd == evd && feeder.request_flags != 0) ||
           (feeder.receive_evd == evd && feeder.receive_flags != 0);
  });
}

}  // namespace dapl::test::traffic
