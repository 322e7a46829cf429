#pragma once

#include <optional>

#include "common/util/error.hpp"
#include "dapl/cm/connect_retry.hpp"
#include "dapl/status/waits.hpp"
#include "dapl/verbs/queue_pair.hpp"
#include "provider_cma/async_id_destroyer.hpp"
#include "provider_cma/channel.hpp"

namespace dapl::cma {

/// The DAPL_CM_* settings, read when the HCA opens.
struct ResolveSettings {
  struct Step {
    int timeout_ms;
    unsigned tries;
  };

  ResolveSettings();

  Step address;
  Step route;
  std::uint8_t type_of_service;
};

/// Base of the active and passive sides.
///
/// The queue pair is the endpoint's, made on a verbs context of our own and not on librdmacm's. So rdma_cm is
/// given only its number, and we move it through its states with the attributes from rdma_init_qp_attr.
class CmConnection : public Connection, protected Channel::Handler {
 public:
  ~CmConnection() override { release_id(); }
  [[nodiscard]] std::uint16_t local_port() const override;
  Closing close() noexcept override;

 protected:
  CmConnection(Channel& channel, Connectable& queue_pair, Observer& observer)
      : channel_(channel),
        queue_pair_(static_cast<verbs::VerbsQueuePair&>(queue_pair)),
        observer_(observer) {}

  /// Handles an event during the handshake. If this throws, the connection ends with `failure_event`.
  virtual void on_handshake_event(Event& event) = 0;
  [[nodiscard]] virtual DAT_EVENT_NUMBER failure_event() const = 0;

  void attempt(const auto& step) noexcept {
    try {
      step();
    } catch (const std::exception& error) {
      end(failure_event(), cause_of(error));
    }
  }
  [[nodiscard]] rdma_conn_param parameters(PrivateData data, std::uint8_t reads_in,
                                           std::uint8_t reads_out) const;
  void make_queue_pair_ready(std::uint8_t reads_in, std::uint8_t reads_out);
  void establish(PrivateData data) noexcept;
  void end(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data = {}) noexcept;
  /// Sends the DREP for the peer's DREQ, and ends the connection.
  void reply_to_disconnect() noexcept;

  Channel& channel_;
  verbs::VerbsQueuePair& queue_pair_;
  Id id_;
  bool awaits_driver_ = false;  // From rdma_connect or rdma_accept until its outcome.

 private:
  void on_event(Event& event) final;
  void release_id() noexcept;

  Observer& observer_;
  bool established_ = false;
  std::optional<std::chrono::steady_clock::time_point> disconnect_deadline_;
  std::optional<AsyncIdDestroyer> id_destroyer_;
};

class ActiveConnection final : public CmConnection {
 public:
  /// `peer` includes the port, and `request` is the private data as it is sent. `bound_id` is bound to `own`.
  ActiveConnection(Channel& channel, Connectable& queue_pair, Observer& observer,
                   const ResolveSettings& settings, const Id& bound_id, const SocketAddress& own,
                   const SocketAddress& peer, Bytes request);

  [[nodiscard]] WaitReason wait_in_handshake() const override {
    return awaits_driver_ ? WaitReason{} : status::waits_for::contact;
  }

 private:
  void on_handshake_event(Event& event) override;
  [[nodiscard]] DAT_EVENT_NUMBER failure_event() const override {
    return DAT_CONNECTION_EVENT_NON_PEER_REJECTED;
  }

  void resolve_address();
  void resolve_route();
  void send_request();
  void on_rejected(const Event& event);
  /// Whether to retry the step that failed with `event`. If not, the connection has ended.
  bool should_retry(const Event& event, const ResolveSettings::Step& step, std::string_view goal);
  /// rdma_cm reports a peer or route error even when the local port is down.
  [[nodiscard]] std::string local_port_fault_or(const std::string& cause) const;

  const ResolveSettings& settings_;
  const Id& bound_id_;
  SocketAddress own_;
  SocketAddress peer_;
  Bytes request_;
  unsigned failures_ = 0;  // Of the current step.
  ConnectRetry retry_;
  std::optional<CmThread::Timer> retry_timer_;
};

class PassiveConnection final : public CmConnection {
 public:
  PassiveConnection(Channel& channel, Connectable& queue_pair, Observer& observer)
      : CmConnection(channel, queue_pair, observer) {}

  /// Takes the id from `request`, and sends the REP. A failure is reported as the connection's end.
  void accept(Event& request, PrivateData data) noexcept;

 private:
  void on_handshake_event(Event& event) override;
  [[nodiscard]] DAT_EVENT_NUMBER failure_event() const override {
    return DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR;
  }
};

}  // namespace dapl::cma
