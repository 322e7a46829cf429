#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "dapl/core/endpoint/private_data_buffer.hpp"
#include "dapl/core/endpoint/qp_drain.hpp"
#include "dapl/core/endpoint/ud_resolver.hpp"

namespace dapl {

/// What a connection is asked for.
struct ServiceId {
  DAT_CONN_QUAL qualifier;
  /// The consumer's name for the service: the qualifier, or the port of a common service point.
  DAT_CONN_QUAL name;
};

/// An endpoint's state machine, from a connect or accept to the one event that ends the connection. Every
/// end takes the same steps: close the connection, drain the queue pair, flush, and post the event.
/// A datagram endpoint has a UdResolver in place of a connection, and ends only by a failure or a free.
///
/// For the CM thread, unless a call says otherwise.
class ConnectionState final : Connection::Observer, NonCopyable {
 public:
  ConnectionState(EndpointContext& context, SendQueue& send_queue, RecvQueue& recv_queue);

  /// Throws unless the endpoint has a zone and a connection EVD.
  void require_connectable() const;
  /// The port in `host` plays no part.
  void connect(const IaAddress& host, ServiceId service, DAT_TIMEOUT timeout, PrivateData data);
  /// Connects to where `model` is connected.
  void connect_like(const ConnectionState& model, DAT_TIMEOUT timeout, PrivateData data);
  void accept(IncomingRequest& request, ServiceId service, PrivateData data);
  void disconnect(DAT_CLOSE_FLAGS how);

  /// Goes on with an end that has begun, without waiting. True once no memory is touched any more and all
  /// WQEs have been reported.
  bool drain() noexcept;
  /// Ends all traffic, ahead of the endpoint's destruction. To be called until it returns true, as `drain`.
  bool shut_down() noexcept;

  /// For the moves that a service point makes: those between UNCONNECTED and the states that await an accept.
  void set_state(DAT_EP_STATE state) noexcept;
  /// Under the endpoint's lock.
  void reset() noexcept;
  /// Null unless the endpoint is for datagrams.
  UdResolver* ud_resolver() { return ud_resolver_ ? &*ud_resolver_ : nullptr; }
  /// For an EVD that has ceased to be the endpoint's.
  void forget_private_data_on(Evd& evd) noexcept { evd.forget_private_data(private_data_events_); }

  /// Fills in the state and the peer. Returns what the beginning or the end of the connection waits for.
  WaitReason add_status(status::Connection& record) const;
  /// Fills in the peer and the ports. Any thread, under the endpoint's lock.
  void describe(DAT_EP_PARAM& parameters);

  // Any thread, under any lock. The first cause wins.

  void schedule_end(DAT_EVENT_NUMBER event) noexcept;
  /// `cause` is a literal.
  void on_broken(const char* cause) noexcept;
  void on_failed_transfer(Opcode opcode, Status status) noexcept;

 private:
  /// How the end of a connection began.
  struct Ending {
    bool by_consumer;
    bool could_receive;
  };

  void on_established(PrivateData data) noexcept override;
  void on_ended(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept override;
  void begin_connection(DAT_EP_STATE state, const IaAddress& peer, ServiceId service,
                        const std::function<std::unique_ptr<Connection>(Connectable&)>& start);
  void begin_resolution(const std::function<void(UdResolver::Resources)>& start);
  void advance();
  void end_connection(DAT_EVENT_NUMBER event) noexcept;
  void end_without_connection() noexcept;
  bool connection_is_closed() noexcept;
  bool queue_pair_is_drained() noexcept;
  void finish_end() noexcept;
  DAT_EVENT_NUMBER account_for(Ending ending) noexcept;
  void log_end(std::string_view cause) const noexcept;

  EndpointContext& context_;
  SendQueue& send_queue_;
  RecvQueue& recv_queue_;

  /// The first report of the connection's end, on which advance_ acts.
  static constexpr DAT_EVENT_NUMBER not_ended = DAT_CONNECTION_EVENT_ESTABLISHED;
  std::atomic<DAT_EVENT_NUMBER> ended_by_{not_ended};
  std::atomic<const char*> broken_by_{nullptr};
  CmThread::Task advance_;

  // Changed under the endpoint's lock.
  IaAddress peer_;
  DAT_PORT_QUAL peer_port_ = 0;
  DAT_PORT_QUAL local_port_ = 0;

  ServiceId service_{};
  bool active_ = false;
  PrivateDataBuffer private_data_;
  EventQueue::PrivateDataEvents private_data_events_;
  std::optional<CmThread::Timer> timer_;  // The connect's time-out, the delay of the end, or the next drain.
  Backoff drain_backoff_;
  std::optional<QpDrain> qp_drain_;
  std::optional<Ending> ending_;
  std::unique_ptr<Connection> connection_;
  std::optional<UdResolver> ud_resolver_;
};

}  // namespace dapl
