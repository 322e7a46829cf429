#pragma once

#include <memory>
#include <unordered_map>

#include "common/util/hash_of_bytes.hpp"
#include "provider_ucm/protocol/cm_id.hpp"
#include "provider_ucm/protocol/options.hpp"
#include "provider_ucm/protocol/transport.hpp"

namespace dapl::ucm {

/// The listeners and connections of one CM queue pair. It hands each datagram to its connection, and answers
/// those that have none. For one thread; what it returns is destroyed before it.
class Protocol : NonCopyable {
 public:
  /// Ids and ports count up from `first_id`, which should differ from that of an earlier process.
  Protocol(const Options& options, Transport& transport, Alarm& alarm, ConnectionManager::Observer& observer,
           std::uint32_t first_id);

  // As ConnectionManager's:
  std::unique_ptr<Listener> listen(DAT_CONN_QUAL qualifier, Listener::Observer& observer);
  std::unique_ptr<Connection> connect(Connectable& queue_pair, const UcmAddress& peer,
                                      DAT_CONN_QUAL qualifier, PrivateData data,
                                      Connection::Observer& observer);

  void on_datagram(std::span<const std::byte> datagram) noexcept;
  void on_alarm() noexcept;

  /// Whether the HCA should stay open to resend a DREQ.
  [[nodiscard]] bool awaits_dreps() const { return !awaiting_drep_.empty(); }
  /// Those that have ended and are not forgotten yet count too.
  [[nodiscard]] std::size_t connection_count() const { return connections_.size(); }

 private:
  friend CmId;
  class PortListener;
  using ClosingList = boost::intrusive::list<CmId, boost::intrusive::base_hook<ClosingHook>,
                                             boost::intrusive::constant_time_size<false>>;

  // For a CmId:
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Clock::time_point now() const { return alarm_.now(); }
  void count(DAT_IA_COUNTERS counter) noexcept { observer_.count(counter); }
  void send(const QueuePairAddress& peer_cm, const Message& message) noexcept;
  void forget_path(const QueuePairAddress& peer_cm) noexcept { transport_.forget_path(peer_cm); }
  /// Needs no connection.
  void answer(const Message& message, Operation operation,
              RejectReason reason = RejectReason::unspecified) noexcept;
  void start_timer(CmId& id, Clock::duration delay) noexcept;
  void await_at_close(CmId& id) noexcept { awaiting_drep_.push_back(id); }
  void start_time_wait(CmId& id, Clock::duration delay) noexcept;
  /// Destroys one that is in time-wait.
  void forget(const CmId& id) noexcept;

  void drop(const char* cause) noexcept;
  void on_request(const Message& request) noexcept;
  void deliver(const Message& request, Listener::Observer& observer);
  [[nodiscard]] CmId* find(const Message& message) const;
  [[nodiscard]] Message answer_to(const Message& message, Operation operation) const;
  std::uint32_t next_id() noexcept;
  std::uint16_t free_port_to(const Message::End& peer);
  std::shared_ptr<CmId> add(const ConnectionKey& key, Message outgoing, QueuePairAddress peer_cm);
  void set_alarm_by(Clock::time_point time) noexcept;

  const Options options_;
  Transport& transport_;
  Alarm& alarm_;
  ConnectionManager::Observer& observer_;
  std::uint32_t last_id_;
  std::uint16_t last_port_;
  TimerQueue timers_;
  Clock::time_point alarm_time_ = Clock::time_point::max();
  ClosingList awaiting_drep_;
  ClosingList in_time_wait_;  // Oldest first.
  std::unordered_map<std::uint16_t, PortListener*> listeners_;
  std::unordered_map<ConnectionKey, std::shared_ptr<CmId>, HashOfBytes> connections_;
};

}  // namespace dapl::ucm
