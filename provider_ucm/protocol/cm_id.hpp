#pragma once

#include "dapl/cm/connect_retry.hpp"
#include "dapl/cm/connection_manager.hpp"
#include "provider_ucm/protocol/message.hpp"
#include "provider_ucm/protocol/timer_queue.hpp"

namespace dapl::ucm {

class Protocol;

/// What tells one connection of a CM queue pair from the others.
struct ConnectionKey {
  /// For a message to the active side. The local port is ours to choose, so neither id nor GID is needed.
  static ConnectionKey active(const Message::End& peer, std::uint16_t local_port);
  static ConnectionKey passive(const Message::End& peer, std::uint16_t local_port);

  std::array<std::uint8_t, 16> gid;  ///< Only where there is no LID.
  std::uint32_t cm_qpn;
  std::uint32_t peer_id;
  std::uint16_t lid;
  std::uint16_t peer_port;
  std::uint16_t local_port;
  std::uint16_t is_active;  ///< Not a bool, so that there is no padding to hash.

  bool operator==(const ConnectionKey&) const = default;
};

using ClosingHook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<struct Closing>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// The state machine of one end of a connection, or of a datagram endpoint's address resolution. It outlives
/// the core's use of it: to resend its DREQ, and then to answer the peer's resends as it did the first time.
class CmId final : public TimerQueue::Timer, public ClosingHook, NonCopyable {
 public:
  /// `outgoing` has both ends, as our messages name them.
  CmId(Protocol& protocol, const ConnectionKey& key, Message outgoing, QueuePairAddress peer_cm);

  [[nodiscard]] const ConnectionKey& key() const { return key_; }
  [[nodiscard]] std::uint16_t local_port() const { return outgoing_.sender.port; }
  [[nodiscard]] bool is_in_time_wait() const { return state_ == State::time_wait; }

  // For the core:

  /// Sends the REQ.
  void connect(Connectable& queue_pair, Connection::Observer& observer) noexcept;
  /// A failure is reported as the connection's end.
  void accept(Connectable& queue_pair, PrivateData data, Connection::Observer& observer) noexcept;
  void reject(PrivateData data) noexcept;
  /// The last call. Tells the peer, if it does not know of the end.
  void release() noexcept;

  // For the protocol:

  /// Whether a message with this connection's key is for it, and not for an earlier one.
  [[nodiscard]] bool owns(const Message& message) const;
  /// Whether a REQ with this connection's key asks for a new one.
  [[nodiscard]] bool is_superseded_by(const Message& request) const;
  /// Ends the connection without a word to the peer, which has forgotten it.
  void supersede() noexcept;
  void receive(const Message& message) noexcept;

 private:
  enum class State : std::uint8_t {
    request_sent,
    awaiting_listener,  // Nobody listened, and the REQ will be sent again.
    request_received,
    reply_sent,
    established,
    ended,  // The core has yet to release it.
    dreq_sent,
    time_wait,
    superseded,
  };

  [[nodiscard]] bool awaits_reply() const {
    return state_ == State::request_sent || state_ == State::awaiting_listener;
  }

  void on_repeated_request() noexcept;
  void on_reply(const Message& reply) noexcept;
  void on_repeated_reply(const Message& reply) noexcept;
  void on_reject(const Message& reject) noexcept;
  void on_dreq() noexcept;
  void on_drep() noexcept;
  void on_timeout() noexcept override;

  /// Enters a state that awaits an answer, and sends what asks for it.
  void begin_sending(State state) noexcept;
  void send_and_wait() noexcept;
  /// False if the tries are used up.
  bool resend(DAT_IA_COUNTERS counter) noexcept;
  void send(Operation operation) noexcept;
  void refuse(Operation operation, RejectReason reason = RejectReason::unspecified) noexcept;
  void establish(PrivateData data) noexcept;
  void end(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data = {}) noexcept;
  void enter_time_wait() noexcept;

  Protocol& protocol_;
  ConnectionKey key_;
  Message outgoing_;  // The REQ, REP or reject that was last sent.
  QueuePairAddress peer_cm_;
  State state_;
  bool was_established_ = false;
  bool dreq_is_unanswered_ = false;
  std::uint8_t resends_ = 0;  // In this state.
  ConnectRetry listener_retry_;
  Clock::time_point handshake_time_;  // Of the REQ's arrival, and then of the RTU's.
  Connectable* queue_pair_ = nullptr;
  Connection::Observer* observer_ = nullptr;  // Null once the end has been reported.
};

}  // namespace dapl::ucm
