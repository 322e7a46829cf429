#include "test/traffic/checker.hpp"

#include <algorithm>
#include <cstring>

#include "common/util/text.hpp"
#include "test/support/peer_ordering.hpp"
#include "test/traffic/failure.hpp"

namespace dapl::test::traffic {
namespace {

/// A write's last 8 bytes land after all its others.
constexpr std::size_t tail_length = 8;

std::string describe_request(const char* whose, const EndpointPlan& plan, std::size_t request) {
  return text("{} request {} ({})", whose, request, describe(plan.requests.at(request)));
}

Completion extension_completion(const DAT_EVENT& event, DAT_IB_EXT_TYPE type) {
  const Extended extended = extended_of(event);
  expect(extended.type == type, "the extension's type that was posted");
  return extended.completion;
}

Completion plain_completion(const DAT_EVENT& event, DAT_DTOS operation) {
  const Completion completion = completion_of(event);
  expect(completion.status != DAT_DTO_SUCCESS ||
             event.event_data.dto_completion_event_data.operation == operation,
         "the operation that was posted");
  return completion;
}

Completion request_completion(const WorkRequest& request, const DAT_EVENT& event) {
  if (request.is_bind()) return bind_completion_of(event);
  if (request.is_send()) return plain_completion(event, DAT_DTO_SEND);
  if (request.is_read()) return plain_completion(event, DAT_DTO_RDMA_READ);
  if (request.opcode == Opcode::write) return plain_completion(event, DAT_DTO_RDMA_WRITE);
  if (request.opcode == Opcode::write_immediate) return extension_completion(event, DAT_IB_RDMA_WRITE_IMMED);
  return extension_completion(
      event, request.opcode == Opcode::fetch_add ? DAT_IB_FETCH_AND_ADD : DAT_IB_CMP_AND_SWAP);
}

void expect_length(const Completion& completion, const WorkRequest& request) {
  if (completion.length == request.data.size()) return;
  throw_expected(text("the length {}, not {}", request.data.size(), completion.length));
}

/// Whether the request's success proves that it, and every earlier request, has reached the peer.
bool confirms_arrival(const WorkRequest& request) {
  if (request.is_send()) return request.has(DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  return !request.data.empty();
}

}  // namespace

Checker::Checker(const EndpointContext& context, EndpointMemory& memory)
    : context_(context), memory_(memory) {
  const Data& initial = context.plan.initial_target;
  memory.target.store({{{0, initial.size()}}}, initial);
}

void Checker::before_request(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  const WorkRequest& request = context_.plan.requests[index];
  if ((request.is_send() || request.is_write()) && !request.forwards) {
    memory_.requests.store(request.local, request.data);
  }
  if (request.stale_key) context_.state.announce(Disruption::access_error);
  context_.state.posted = index + 1;
}

void Checker::after_request(std::size_t index) {
  const WorkRequest& request = context_.plan.requests[index];
  const bool is_inline = (request.opcode == Opcode::send || request.opcode == Opcode::write) &&
                         request.data.size() <= max_inline && !request.has(DAT_COMPLETION_BARRIER_FENCE_FLAG);
  if (!is_inline) return;
  const std::scoped_lock lock(mutex_);
  memory_.requests.erase(request.local);
}

void Checker::before_receive() {
  const std::scoped_lock lock(mutex_);
  ++posted_receives_;
}

void Checker::freeze(Area& area) {
  const std::scoped_lock lock(mutex_);
  area.freeze();
}

void Checker::on_request(std::size_t index, const DAT_EVENT& event) {
  const std::scoped_lock lock(mutex_);
  if (index < completed_requests_ || index >= context_.state.posted) {
    throw_expected(text("request {} to complete, not {}", completed_requests_, index));
  }
  complete_suppressed(index);
  const WorkRequest& request = context_.plan.requests[index];
  in_context([&] { return describe_request("own", context_.plan, index); },
             [&] {
               const Completion completion = request_completion(request, event);
               if (completion.status == DAT_DTO_SUCCESS) {
                 expect(!request.has(DAT_COMPLETION_SUPPRESS_FLAG), "no event for its success");
                 expect_length(completion, request);
               } else {
                 expect_allowed_failure(completion.status);
                 expect(context_.state.disruption != Disruption::graceful ||
                            context_.peer_state.disruption != Disruption::none,
                        "a graceful disconnect to finish it");
               }
               complete_request(completion.status == DAT_DTO_SUCCESS);
             });
}

/// A request may pass without an event only if it was suppressed and has succeeded.
void Checker::complete_suppressed(std::size_t end) {
  while (completed_requests_ < end) {
    const std::size_t index = completed_requests_;
    in_context([&] { return describe_request("own", context_.plan, index); },
               [&] {
                 expect(context_.plan.requests[index].has(DAT_COMPLETION_SUPPRESS_FLAG), "its completion");
                 complete_request(true);
               });
  }
}

void Checker::complete_request(bool succeeded) {
  const WorkRequest& request = context_.plan.requests[completed_requests_];
  if (succeeded) {
    expect(context_.state.succeeded == completed_requests_, "no success after a failure");
    expect(!request.stale_key, "its key to be refused");
    if (request.is_read() || request.is_atomic())
      memory_.requests.expect_contents(request.local, request.data);
    ++context_.state.succeeded;
  }
  if (!request.forwarded || !succeeded) memory_.requests.erase(request.local);
  ++completed_requests_;
}

void Checker::on_receive(std::size_t index, const DAT_EVENT& event) {
  const std::scoped_lock lock(mutex_);
  if (index != completed_receives_ || index >= posted_receives_) {
    throw_expected(text("receive {} to complete, not {}", completed_receives_, index));
  }
  complete_receive(event, memory_.receives, context_.plan.receives[index].local);
}

void Checker::on_shared_receive(const DAT_EVENT& event, Area& area, const SgList& buffer) {
  const std::scoped_lock lock(mutex_);
  complete_receive(event, area, buffer);
}

void Checker::complete_receive(const DAT_EVENT& event, Area& area, const SgList& buffer) {
  const auto& reported = event.event_data.dto_completion_event_data;
  const std::size_t receive = completed_receives_++;
  if (reported.status != DAT_DTO_SUCCESS) {
    in_context([&] { return text("receive {}", receive); }, [&] { expect_allowed_failure(reported.status); });
    area.erase(buffer);
    return;
  }
  const EndpointPlan& peer = context_.peer_plan;
  expect(messages_ == receive, "no receive to succeed after one has failed");
  expect(receive < peer.messages.size() && peer.messages[receive] < context_.peer_state.posted,
         "no more messages than were sent");
  const std::size_t index = peer.messages[messages_++];
  const WorkRequest& request = peer.requests[index];
  in_context([&] { return text("receive {}, for {}", receive, describe_request("the peer's", peer, index)); },
             [&] {
               if (request.opcode == Opcode::write_immediate) {
                 expect_length(extension_completion(event, DAT_IB_RDMA_WRITE_IMMED_DATA), request);
                 expect(extended_of(event).immediate == request.operand, "its immediate data");
               } else {
                 const bool invalidates = request.opcode == Opcode::send_invalidate;
                 const auto operation = invalidates ? DAT_DTO_RECEIVE_WITH_INVALIDATE : DAT_DTO_RECEIVE;
                 expect_length(plain_completion(event, operation), request);
                 expect(!invalidates || reported.rmr_context == context_.state.window_key, "the RMR's key");
                 area.expect_contents(buffer, request.data);
                 area.erase(buffer, request.data.size());
               }
               expect_writes(index + 1);
             });
}

/// Poisons the writes that have landed, as an MPI clears them, so that a byte stored twice shows.
void Checker::expect_writes(std::size_t end) {
  for (; seen_requests_ < end; ++seen_requests_) {
    const WorkRequest& write = context_.peer_plan.requests[seen_requests_];
    if (!write.exclusive) continue;
    in_context([&] { return describe_request("the peer's", context_.peer_plan, seen_requests_); },
               [&] { memory_.target.expect_contents({write.remote}, write.data); });
    memory_.target.erase({write.remote});
  }
}

bool Checker::sees_write(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  if (index < seen_requests_) return true;
  const Range place = context_.peer_plan.requests[index].remote;
  const auto tail =
      memory_.target.bytes().subspan(place.offset, place.length).last(std::min(place.length, tail_length));
  for (std::uint8_t& byte : tail) {
    if (std::atomic_ref(byte).load(std::memory_order_acquire) == poison) return false;
  }
  ordering::after_receiving_from_peer();  // The peer itself may have stored them.
  expect_writes(index + 1);
  return true;
}

void Checker::on_connection_event(DAT_EVENT_NUMBER event) {
  const std::scoped_lock lock(mutex_);
  expect(!std::exchange(ended_, true), "one event for the end of a connection");
  expect(is_disrupted(), text("the connection to last, not {}", name_of(event)));
  const bool may_break = disruption() == Disruption::access_error || !target().is_soft;
  expect(event == DAT_CONNECTION_EVENT_DISCONNECTED || (may_break && event == DAT_CONNECTION_EVENT_BROKEN),
         text("DISCONNECTED, not {}", name_of(event)));
}

std::size_t Checker::request_events_until(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  std::size_t events = 0;
  for (std::size_t index = completed_requests_; index < count; ++index) {
    if (!context_.plan.requests[index].has(DAT_COMPLETION_SUPPRESS_FLAG)) ++events;
  }
  return events;
}

std::size_t Checker::receive_events_until(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  return count - std::min(count, completed_receives_);
}

bool Checker::has_ended() {
  const std::scoped_lock lock(mutex_);
  return ended_;
}

Disruption Checker::disruption() const {
  return std::max(context_.state.disruption.load(), context_.peer_state.disruption.load());
}

/// On verbs, a transfer may fail on a peer that has gone before the DREQ arrives.
void Checker::expect_allowed_failure(DAT_DTO_COMPLETION_STATUS status) const {
  const int number = status;
  if (!is_disrupted()) throw_expected(text("success, not status {}", number));
  if (status != DAT_DTO_ERR_FLUSHED && target().is_soft && disruption() != Disruption::access_error) {
    throw_expected(text("success or a flush, not status {}", number));
  }
}

void Checker::expect_all_completed() {
  const std::scoped_lock lock(mutex_);
  complete_suppressed(context_.state.posted);
  if (completed_receives_ < posted_receives_) {
    throw_expected(text("receive {} to complete before the connection's last event", completed_receives_));
  }
}

void Checker::abandon_work() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  for (std::size_t index = completed_requests_; index < context_.state.posted; ++index) {
    memory_.requests.erase(context_.plan.requests[index].local);
  }
  for (std::size_t index = completed_receives_; index < posted_receives_; ++index) {
    memory_.receives.erase(context_.plan.receives[index].local);
  }
}

void Checker::check_outcome() {
  const std::scoped_lock lock(mutex_);
  for (const Area* area : {&memory_.requests, &memory_.receives, &memory_.target})
    area->expect_no_stray_write();
  memory_.requests.expect_poison();
  memory_.receives.expect_poison();
  if (!abandoned_) expect_sends_arrived();
  expect_target();
}

/// A send that has succeeded arrives, unless the receiver has cut it off, or the sender was killed.
void Checker::expect_sends_arrived() const {
  const EndpointPlan& peer = context_.peer_plan;
  std::size_t arrived = context_.peer_state.succeeded;
  if (context_.state.disruption != Disruption::none || context_.peer_state.disruption >= Disruption::killed) {
    while (arrived != 0 && !confirms_arrival(peer.requests[arrived - 1])) --arrived;
  }
  if (messages_ < peer.messages.size() && peer.messages[messages_] < arrived) {
    throw_expected(text("{} to arrive, since it has succeeded",
                        describe_request("the peer's", peer, peer.messages[messages_])));
  }
}

/// Successful writes and atomics must have landed, in order. Any byte of a flushed one may have.
void Checker::expect_target() {
  const auto actual = memory_.target.bytes();
  Data model = context_.plan.initial_target;
  model.resize(actual.size(), poison);
  const std::size_t succeeded = context_.peer_state.succeeded;
  const std::size_t posted = context_.peer_state.posted;
  for (std::size_t index = 0; index < posted; ++index) {
    const WorkRequest& request = context_.peer_plan.requests[index];
    if (!request.is_write() && !request.is_atomic()) continue;
    if (request.stale_key || (request.exclusive && index < seen_requests_)) continue;
    const Data& stored = request.is_atomic() ? request.new_word : request.data;
    const std::uint8_t* from = stored.data();
    const std::uint8_t* found = actual.data() + request.remote.offset;
    std::uint8_t* to = model.data() + request.remote.offset;
    if (index < succeeded) {
      std::ranges::copy(stored, to);
      continue;
    }
    for (std::size_t i = 0, length = stored.size(); i < length; ++i) {
      if (found[i] == from[i]) to[i] = from[i];
    }
  }
  in_context([&] { return text("after {} of the peer's {} requests have succeeded", succeeded, posted); },
             [&] {
               memory_.target.expect_contents({{{0, model.size()}}}, model);
             });
}

}  // namespace dapl::test::traffic
