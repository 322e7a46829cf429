#include "test/adapters/preload/iwarp.hpp"

#include <algorithm>
#include <utility>

#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/profile.hpp"
#include "test/adapters/preload/queue_pairs.hpp"

namespace dapl::adapters {
namespace {

void await_answer(Locked& state, rdma_cm_id* id) {
  IwarpConnection& connection = state->connections.at(id);
  if (!connection.deadline) connection.deadline = Clock::now() + mpa_timeout();
  state.wait_until(connection.deadline.value(), [&] {
    const auto found = state->connections.find(id);
    return found == state->connections.end() || !found->second.is_pending;
  });
}

/// As the driver does before it reports ESTABLISHED.
bool establish(Locked& state, rdma_cm_event& response, const IwarpConnection& connection) {
  ibv_qp* queue_pair = state.queue_pair(response.id->verbs->device, connection.qp_num);
  if (queue_pair == nullptr) return false;
  for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    ibv_qp_attr attributes{};
    attributes.qp_state = next;
    int mask = 0;
    if (DAPL_REAL(rdma_init_qp_attr)(response.id, &attributes, &mask) != 0) return false;
    attributes.max_dest_rd_atomic = connection.reads_in;
    attributes.max_rd_atomic = std::min(connection.reads_out, response.param.conn.initiator_depth);
    if (modify_qp(state, queue_pair, attributes, mask) != 0) return false;
  }
  return DAPL_REAL(rdma_establish)(response.id) == 0;
}

/// Returns whether to pass the event on to the caller.
bool translate_event(rdma_cm_event& event) {
  Locked state;
  for (const auto& [id, connection] : state->connections) {
    if (connection.helper != event.id) continue;
    event.id = id;
    event.event = RDMA_CM_EVENT_DISCONNECTED;
    event.status = 0;
  }
  const auto found = state->connections.find(event.id);
  if (found == state->connections.end()) return true;
  IwarpConnection& connection = found->second;
  connection.is_pending = false;
  state->changed.notify_all();
  if (connection.is_being_destroyed) return false;

  if (event.event == RDMA_CM_EVENT_CONNECT_RESPONSE) {
    const bool established = establish(state, event, connection);
    event.event = established ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_ERROR;
    event.status = established ? 0 : -ECONNABORTED;
  } else if (event.event == RDMA_CM_EVENT_REJECTED) {
    event.status = -ECONNREFUSED;
  } else if (event.event == RDMA_CM_EVENT_DISCONNECTED) {  // The TCP connection has closed.
    if (std::exchange(connection.is_closed, true)) return false;
    if (ibv_qp* queue_pair = state.queue_pair(event.id->verbs->device, connection.qp_num))
      move_to_error(state, queue_pair);
  }
  return true;
}

void remember_connection(rdma_cm_id* id, const rdma_conn_param* wanted, bool is_pending) {
  if (!profile().is_iwarp() || wanted == nullptr) return;
  Locked()->connections[id] = {.qp_num = wanted->qp_num,
                               .reads_in = wanted->responder_resources,
                               .reads_out = wanted->initiator_depth,
                               .is_pending = is_pending,
                               .is_being_destroyed = false,
                               .deadline = {}};
}

}  // namespace

void await_pending_connect(Locked& state, const ibv_qp* queue_pair) {
  for (const auto& [id, connection] : state->connections) {
    if (connection.is_pending && connection.qp_num == queue_pair->qp_num &&
        id->verbs->device == queue_pair->context->device) {
      return await_answer(state, id);
    }
  }
}

DAPL_INTERPOSED int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param) {
  remember_connection(id, conn_param, true);
  if (DAPL_REAL(rdma_connect)(id, conn_param) == 0) return 0;
  const int error = errno;
  Locked()->connections.erase(id);
  errno = error;
  return -1;
}

DAPL_INTERPOSED int rdma_accept(rdma_cm_id* id, rdma_conn_param* conn_param) {
  remember_connection(id, conn_param, false);
  return DAPL_REAL(rdma_accept)(id, conn_param);
}

// The peer's adapter answers a FIN, but a DREQ waits for the peer's program. So we raise the event ourselves.
DAPL_INTERPOSED int rdma_disconnect(rdma_cm_id* id) {
  if (DAPL_REAL(rdma_disconnect)(id) != 0) return -1;
  const Locked state;
  const auto found = state->connections.find(id);
  if (found == state->connections.end() || found->second.is_closed || found->second.helper != nullptr)
    return 0;
  rdma_cm_id*& helper = found->second.helper;
  sockaddr_storage own = id->route.addr.src_storage;
  constexpr int timeout_ms = 1000;
  if (DAPL_REAL(rdma_create_id)(id->channel, &helper, nullptr, RDMA_PS_TCP) != 0 ||
      DAPL_REAL(rdma_resolve_addr)(helper, nullptr, reinterpret_cast<sockaddr*>(&own), timeout_ms) != 0) {
    die("the end of an iWARP connection cannot be reported");
  }
  return 0;
}

DAPL_INTERPOSED int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event) {
  while (DAPL_REAL(rdma_get_cm_event)(channel, event) == 0) {
    if (translate_event(**event)) return 0;
    DAPL_REAL(rdma_ack_cm_event)(*event);
  }
  return -1;
}

DAPL_INTERPOSED int rdma_destroy_id(rdma_cm_id* id) {
  rdma_cm_id* helper = nullptr;
  if (Locked state; state->connections.contains(id)) {
    state->connections.at(id).is_being_destroyed = true;
    await_answer(state, id);
    helper = state->connections.extract(id).mapped().helper;
    state->changed.notify_all();
  }
  if (helper != nullptr) DAPL_REAL(rdma_destroy_id)(helper);
  return DAPL_REAL(rdma_destroy_id)(id);
}

}  // namespace dapl::adapters
