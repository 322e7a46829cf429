#include "test/conformance/model/endpoint_model.hpp"

#include <algorithm>
#include <utility>

#include "test/conformance/states.hpp"

namespace dapl::test::model {
namespace {

bool is_among(DAT_EP_STATE state, std::initializer_list<DAT_EP_STATE> states) {
  return std::find(states.begin(), states.end(), state) != states.end();
}

}  // namespace

bool EndpointModel::may_disconnect() const {
  const auto has_wrong_key = [](const Work& work) { return work.kind == Work::rdma_with_wrong_key; };
  return state_ == DAT_EP_STATE_DISCONNECT_PENDING ||
         std::any_of(requests_.begin(), requests_.end(), has_wrong_key);
}

std::optional<Failure> EndpointModel::refuses_unless(std::initializer_list<DAT_EP_STATE> allowed) const {
  return is_among(state_, allowed) ? std::nullopt : std::optional(refusal_in(state_));
}

std::optional<Failure> EndpointModel::refuses_if(std::initializer_list<DAT_EP_STATE> forbidden) const {
  return is_among(state_, forbidden) ? std::optional(refusal_in(state_)) : std::nullopt;
}

std::optional<Failure> EndpointModel::refuses(const Work& work) const {
  const bool is_receive = work.kind == Work::receive;
  if (!is_receive) {
    if (auto refusal = refuses_unless({DAT_EP_STATE_CONNECTED, DAT_EP_STATE_DISCONNECTED})) return refusal;
  }
  if ((is_receive ? receives() : requests()) == depth) return error(DAT_INSUFFICIENT_RESOURCES);
  return std::nullopt;
}

void EndpointModel::establish(EndpointModel& peer) {
  peer_ = &peer;
  peer.peer_ = this;
  for (EndpointModel* end : {this, &peer}) {
    end->state_ = DAT_EP_STATE_CONNECTED;
    end->connection_evd_->due.push_back({Stream::connection, end->handle_, DAT_CONNECTION_EVENT_ESTABLISHED});
  }
}

void EndpointModel::post(const Work& work) {
  (work.kind == Work::receive ? receives_ : requests_).push_back(work);
  if (state_ == DAT_EP_STATE_DISCONNECTED) flush();
  if (peer_ != nullptr) (work.kind == Work::receive ? peer_ : this)->advance();
}

void EndpointModel::disconnect(DAT_CLOSE_FLAGS how) {
  if (state_ == DAT_EP_STATE_DISCONNECTED) return;
  if (how == DAT_CLOSE_ABRUPT_FLAG || peer_ == nullptr) return end(DAT_CONNECTION_EVENT_DISCONNECTED);
  state_ = DAT_EP_STATE_DISCONNECT_PENDING;
  advance();
}

void EndpointModel::end(DAT_EVENT_NUMBER event) {
  // The peer of a broken connection may see either the error or the disconnect first.
  if (peer_ != nullptr)
    peer_->end_own(DAT_CONNECTION_EVENT_DISCONNECTED, event == DAT_CONNECTION_EVENT_BROKEN);
  end_own(event, false);
}

void EndpointModel::free() {
  if (is_among(state_, {DAT_EP_STATE_UNCONNECTED, DAT_EP_STATE_DISCONNECTED})) return flush();
  end(DAT_CONNECTION_EVENT_DISCONNECTED);
}

// Requests complete in order, and a send blocks the rest until the peer has a receive.
void EndpointModel::advance() {
  while (!requests_.empty()) {
    const Work request = requests_.front();
    if (request.kind == Work::send) {
      if (peer_->receives_.empty()) return;
      const Work receive = peer_->receives_.front();
      peer_->receives_.pop_front();
      peer_->complete(receive, done(receive.cookie, request.length));
    }
    requests_.pop_front();
    if (request.kind == Work::rdma_with_wrong_key) {
      complete(request, failed(request.cookie, DAT_DTO_ERR_REMOTE_ACCESS));
      return end(DAT_CONNECTION_EVENT_BROKEN);
    }
    if (!request.suppressed) complete(request, done(request.cookie, request.length));
  }
  if (state_ == DAT_EP_STATE_DISCONNECT_PENDING) end(DAT_CONNECTION_EVENT_DISCONNECTED);
}

void EndpointModel::complete(const Work& work, Completion completion) {
  const bool is_receive = work.kind == Work::receive;
  EvdModel& evd = is_receive ? *receive_evd_ : *request_evd_;
  evd.due.push_back(
      {is_receive ? Stream::receives : Stream::requests, handle_, DAT_DTO_COMPLETION_EVENT, completion});
}

void EndpointModel::flush() {
  for (std::deque<Work>* queue : {&requests_, &receives_}) {
    for (const Work& work : std::exchange(*queue, {})) complete(work, flushed(work.cookie));
  }
}

void EndpointModel::end_own(DAT_EVENT_NUMBER event, bool may_be_broken) {
  peer_ = nullptr;
  state_ = DAT_EP_STATE_DISCONNECTED;
  flush();
  connection_evd_->due.push_back({Stream::connection, handle_, event, {}, may_be_broken});
}

}  // namespace dapl::test::model
