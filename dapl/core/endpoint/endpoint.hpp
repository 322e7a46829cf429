#pragma once

#include "dapl/core/endpoint/connection_state.hpp"

namespace dapl {

/// A DAT endpoint: a send queue, a receive queue and a connection state around one queue pair. Any thread may
/// create an endpoint, post on it and query it. Only the CM thread changes its state and resources, or frees
/// it.
class Endpoint final : public Object, CqeTranslator::Owner, QueuePair::Observer {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_EP;

  /// Any may be null.
  struct Resources {
    Pz* zone;
    Evd* receive_evd;
    Evd* request_evd;
    Evd* connection_evd;
  };

  struct Activity {
    DAT_EP_STATE state;
    bool receives_idle;
    bool requests_idle;
  };

  Endpoint(IaContext& ia, Resources resources, const DAT_EP_ATTR& attributes, Srq* srq = nullptr);
  ~Endpoint() override;

  SendQueue& send_queue() { return send_queue_; }
  RecvQueue& recv_queue() { return recv_queue_; }
  ConnectionState& connection() { return connection_; }

  // Any thread:

  DAT_EP_PARAM query();
  Activity activity();
  std::span<Counter> counters() override { return context_.counters; }
  [[nodiscard]] bool is_datagram() const { return context_.is_datagram(); }
  void set_wait_query(const WaitQuery* query) { wait_query_ = query; }

  // On the CM thread:

  [[nodiscard]] Resources resources() const;
  [[nodiscard]] const DAT_EP_ATTR& attributes() const { return context_.attributes; }
  /// `changed` says which of the resources and attributes the consumer has set.
  void modify(DAT_EP_PARAM_MASK changed, Resources resources, const DAT_EP_ATTR& attributes);
  void reset();
  /// Throws the error that names the present state, unless that is one of `allowed`.
  void require_state(std::initializer_list<DAT_EP_STATE> allowed) const { context_.require_state(allowed); }
  /// Whether the provider has made the endpoint for a request that is still unanswered.
  [[nodiscard]] bool is_tentative() const {
    return context_.state == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
  }
  /// Leaves out what needs a lock that cannot be had by `deadline`.
  status::Connection status(Clock::time_point deadline);

 private:
  void on_failed_transfer(Opcode opcode, Status status) noexcept override {
    connection_.on_failed_transfer(opcode, status);
  }
  void on_bound() noexcept override { send_queue_.on_bound(); }
  // The zone cannot change while a receive can complete.
  void on_invalidated(DAT_RMR_CONTEXT key) noexcept override { context_.zone->rkeys().on_invalidated(key); }
  void on_srq_receive() noexcept override { recv_queue_.on_srq_receive(); }
  void on_peer_closed() noexcept override { connection_.schedule_end(DAT_CONNECTION_EVENT_DISCONNECTED); }
  void on_broken(const char* cause) noexcept override { connection_.on_broken(cause); }

  AttachedQp create_queue_pair(const Pz* zone, DtoQueue& requests, DtoQueue& receives,
                               const DAT_EP_ATTR& attributes);
  void replace_queues(Resources resources, const DAT_EP_ATTR& attributes);
  WaitReason add_backlog(status::Connection& record, Clock::time_point deadline);

  EndpointContext context_;
  RecvQueue recv_queue_;
  SendQueue send_queue_;
  ConnectionState connection_;
  std::atomic<const WaitQuery*> wait_query_{nullptr};
};

}  // namespace dapl
