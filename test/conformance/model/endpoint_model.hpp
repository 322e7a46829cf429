#pragma once

#include <initializer_list>

#include "test/conformance/model/evd_model.hpp"

namespace dapl::test::model {

/// An endpoint: its state, its unfinished work, and the events that each change makes due. The model makes no
/// DAT call, and applies every effect at once, so the provider has to catch up.
class EndpointModel {
 public:
  static constexpr DAT_COUNT depth = 4;

  struct Work {
    enum Kind { receive, send, rdma, rdma_with_wrong_key } kind;
    std::uint64_t cookie;
    std::size_t length;
    bool suppressed = false;
  };

  EndpointModel(DAT_EP_HANDLE handle, EvdModel& receives, EvdModel& requests, EvdModel& connection)
      : handle_(handle), receive_evd_(&receives), request_evd_(&requests), connection_evd_(&connection) {}

  [[nodiscard]] DAT_EP_STATE state() const { return state_; }
  [[nodiscard]] DAT_COUNT receives() const { return static_cast<DAT_COUNT>(receives_.size()); }
  [[nodiscard]] DAT_COUNT requests() const { return static_cast<DAT_COUNT>(requests_.size()); }
  /// Whether one more transfer could end the connection.
  [[nodiscard]] bool may_disconnect() const;

  /// The expected failure, if any, of a call that only the given states allow, or forbid.
  [[nodiscard]] std::optional<Failure> refuses_unless(std::initializer_list<DAT_EP_STATE> allowed) const;
  [[nodiscard]] std::optional<Failure> refuses_if(std::initializer_list<DAT_EP_STATE> forbidden) const;
  [[nodiscard]] std::optional<Failure> refuses(const Work& work) const;

  /// A change that gives no event.
  void enter(DAT_EP_STATE state) { state_ = state; }
  void move_receives_to(EvdModel& evd) { receive_evd_ = &evd; }
  void establish(EndpointModel& peer);
  void post(const Work& work);
  void disconnect(DAT_CLOSE_FLAGS how);
  /// Flushes all work, gives the one event, and ends the peer's connection too.
  void end(DAT_EVENT_NUMBER event);
  void free();

 private:
  void advance();
  void complete(const Work& work, Completion completion);
  void flush();
  void end_own(DAT_EVENT_NUMBER event, bool may_be_broken);

  DAT_EP_HANDLE handle_;
  EvdModel* receive_evd_;
  EvdModel* request_evd_;
  EvdModel* connection_evd_;
  DAT_EP_STATE state_ = DAT_EP_STATE_UNCONNECTED;
  EndpointModel* peer_ = nullptr;
  std::deque<Work> receives_;
  std::deque<Work> requests_;
};

}  // namespace dapl::test::model
