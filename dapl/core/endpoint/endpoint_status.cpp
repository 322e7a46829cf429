// An endpoint, as `datinfo --pid` shows it.

#include <dat2/dapl_diagnostics.h>

#include "dapl/core/endpoint/endpoint.hpp"
#include "dapl/status/waits.hpp"

namespace dapl {
namespace {

namespace waits_for = status::waits_for;

const char* name_for_status(DAT_EP_STATE state) {
  switch (state) {
    case DAT_EP_STATE_ACTIVE_CONNECTION_PENDING:
      return "connecting";
    case DAT_EP_STATE_COMPLETION_PENDING:
      return "accepting";
    case DAT_EP_STATE_CONNECTED:
      return "connected";
    case DAT_EP_STATE_DISCONNECT_PENDING:
      return "disconnecting";
    case DAT_EP_STATE_DISCONNECTED:
      return "disconnected";
    default:
      return "unconnected";  // A request that holds the endpoint has a record of its own.
  }
}

void add_traffic(const EndpointCounters& counters, status::Connection& record) {
  // The counter of the bytes follows that of the messages.
  const auto add = [&](std::initializer_list<std::size_t> kinds, std::uint64_t& messages,
                       std::uint64_t& bytes) {
    for (const std::size_t kind : kinds) {
      messages += counters[kind].total();
      bytes += counters[kind + 1].total();
    }
  };
  add({DCNT_EP_POST_SEND, DCNT_EP_POST_SEND_UD}, record.sends, record.send_bytes);
  add({DCNT_EP_POST_WRITE, DCNT_EP_POST_WRITE_IMM}, record.writes, record.write_bytes);
  add({DCNT_EP_POST_READ}, record.reads, record.read_bytes);
  add({DCNT_EP_RECV, DCNT_EP_RECV_UD, DCNT_EP_RECV_IMM, DCNT_EP_RECV_RDMA_IMM}, record.receives,
      record.receive_bytes);
  record.atomics = counters[DCNT_EP_POST_FETCH_ADD].total() + counters[DCNT_EP_POST_CMP_SWAP].total();
}

/// Only a CQE tells how far an adapter has come, and a suppressed request may have succeeded without one.
QueuePair::Backlog backlog_by_cqes(const WorkQueue& requests, bool waits_for_receives) {
  QueuePair::Backlog backlog{.requests = requests.outstanding()};
  bool may_need_receive = false;
  requests.for_each_outstanding([&](const Wqe& wqe) {
    may_need_receive = may_need_receive || (waits_for_receives && uses_receive(wqe.opcode));
    if (!backlog.wait && wqe.is_signalled())
      backlog.wait = may_need_receive ? waits_for::receive_or_ack : waits_for::ack;
  });
  return backlog;
}

/// The consumer may hold its lock while it waits for a task of this very thread.
WaitReason ask_consumer(const WaitQuery& query, std::uint32_t receives, CmThread& thread,
                        Clock::time_point deadline) {
  for (WaitReason reason;;) {
    const Clock::time_point now = Clock::now();
    const bool is_last_try = now >= deadline || thread.has_tasks();
    if (query.ask(query.context, receives, is_last_try ? now : now + std::chrono::milliseconds(1), reason))
      return reason;
    if (is_last_try) return waits_for::call;
  }
}

}  // namespace

WaitReason ConnectionState::add_status(status::Connection& record) const {
  const DAT_EP_STATE state = ending_ ? DAT_EP_STATE_DISCONNECT_PENDING : context_.state;
  record.state = name_for_status(state);
  if (context_.is_datagram()) {
    if (state == DAT_EP_STATE_UNCONNECTED) record.state = "datagram";
  } else if (connection_ || ending_ || state == DAT_EP_STATE_DISCONNECTED) {
    record.role = active_ ? "active" : "passive";
    record.peer = peer_.host();
    record.qualifier = service_.name;
  }

  if (state == DAT_EP_STATE_DISCONNECTED) {
    const char* cause = broken_by_;
    record.cause = cause != nullptr ? cause : dapl_describe_event(ended_by_).meaning;
  }
  if (qp_drain_) return waits_for::flush;
  if (ending_) return waits_for::drep;
  if (state != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING && state != DAT_EP_STATE_COMPLETION_PENDING) return {};
  if (const WaitReason wait = connection_->wait_in_handshake()) return wait;
  return active_ ? waits_for::accept : waits_for::rtu;
}

WaitReason Endpoint::add_backlog(status::Connection& record, Clock::time_point deadline) {
  DtoQueue& requests = send_queue_.queue();
  DtoQueue& receives = recv_queue_.queue();
  // A WQE that has completed is not outstanding, whether or not its event has been dequeued.
  const std::optional<Evd::Pending> completions = requests.evd().count_events(deadline);
  if (!completions || !receives.evd().count_events(deadline)) return waits_for::call;
  const std::unique_lock guard(context_.lock, deadline);
  if (!guard) return waits_for::call;

  record.receives_posted =
      context_.srq ? context_.srq->count_posted(deadline) : receives.wqes().outstanding();
  const QueuePair* queue_pair = context_.queue_pair();
  std::optional<QueuePair::Backlog> backlog = queue_pair != nullptr ? queue_pair->backlog() : std::nullopt;
  if (!backlog) {
    backlog = backlog_by_cqes(requests.wqes(), ia().device().info().waits_for_receives);
    if (backlog->wait && completions->may_have_more) backlog->wait = waits_for::dequeue;
  }
  record.requests_outstanding = backlog->requests;
  record.bytes_under_way = backlog->bytes_under_way;
  record.peer_requests = backlog->peer_requests;
  return backlog->wait;
}

status::Connection Endpoint::status(Clock::time_point deadline) {
  status::Connection record{.id = serial(), .has_srq = bool{context_.srq}};
  if (const QueuePair* queue_pair = context_.queue_pair()) {
    const QueuePair::Link link = queue_pair->link();
    record.link = link.name;
    if (link.peer_process != 0) record.peer_pid = link.peer_process;
  }

  const WaitReason of_transfers = add_backlog(record, deadline);
  add_traffic(context_.counters, record);
  WaitReason wait = connection_.add_status(record);
  if (!wait) wait = of_transfers;
  const WaitQuery* query = wait_query_;
  if (!wait && query != nullptr && context_.state == DAT_EP_STATE_CONNECTED && record.receives_posted)
    wait = ask_consumer(*query, static_cast<std::uint32_t>(*record.receives_posted), ia().thread(), deadline);
  if (wait) {
    record.waits_for = wait.id;
    record.cause = wait.cause;
  }
  return record;
}

}  // namespace dapl
