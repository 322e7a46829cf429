#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "provider_ucm/protocol/protocol.hpp"

/// ucm's protocol on a simulated network, in simulated time.
namespace dapl::test::simulation {

using ucm::Message;
using ucm::Operation;
using Time = Clock::duration;  ///< Since the start.

class Node;

class Network : NonCopyable {
 public:
  /// After how long each copy of a datagram arrives. None is a loss.
  using Fate = std::function<std::vector<Time>(const Message& message)>;
  static constexpr Time latency = std::chrono::microseconds(2);

  [[nodiscard]] Time now() const { return now_; }
  void after(Time delay, std::function<void()> action) { events_.emplace(now_ + delay, std::move(action)); }
  void run_for(Time span);
  /// Until nothing is left to happen. Throws if that takes more than a day.
  void run();

  Fate fate = [](const Message& /*message*/) { return std::vector{latency}; };

 private:
  friend Node;

  Time now_{};
  std::multimap<Time, std::function<void()>> events_;
  std::map<std::uint16_t, Node*> nodes_;
};

/// One HCA. All have the same QPN, so that only the LID or the GID tells them apart.
class Node final : ucm::Transport, ucm::Alarm, ConnectionManager::Observer, NonCopyable {
 public:
  static constexpr std::uint32_t cm_qpn = 0x51;

  struct Setup {
    std::uint16_t number;  ///< The LID, or on RoCE the end of the GID.
    bool is_roce = false;
    ucm::Options options = ucm::Options::from_settings();
    std::uint32_t first_id = 1000;
    Time clock_offset{};
    /// For each datagram. With none, the receive queue never fills.
    Time service_time{};
  };

  Node(Network& network, const Setup& setup);

  [[nodiscard]] Network& network() const { return network_; }
  [[nodiscard]] UcmAddress ia_address() const { return ia_address_of(address_); }
  [[nodiscard]] std::size_t counter(DAT_IA_COUNTERS which) const { return counters_.at(which); }
  /// Datagrams that found the receive queue full.
  [[nodiscard]] std::size_t overruns() const { return overruns_; }
  [[nodiscard]] std::size_t forgotten_paths() const { return forgotten_paths_; }
  ucm::Protocol& protocol() { return protocol_; }

  /// As if it had just come.
  void receive(const Message& message);

 private:
  [[nodiscard]] const QueuePairAddress& address() const override { return address_; }
  [[nodiscard]] UcmAddress ia_address_of(const QueuePairAddress& queue_pair) const noexcept override {
    return {queue_pair.lid, queue_pair.number, queue_pair.gid};
  }
  QueuePairAddress resolve(const UcmAddress& peer) override;
  void forget_path(const QueuePairAddress& /*peer*/) noexcept override { ++forgotten_paths_; }
  void send(const QueuePairAddress& peer, std::span<const std::byte> datagram) noexcept override;
  [[nodiscard]] Clock::time_point now() const noexcept override;
  void set_alarm(Clock::time_point time) noexcept override;
  void count(DAT_IA_COUNTERS which) noexcept override { ++counters_.at(which); }
  void on_arrival(const ucm::Datagram& datagram);

  Network& network_;
  Setup setup_;
  QueuePairAddress address_;
  std::array<std::size_t, DCNT_IA_ALL_COUNTERS> counters_{};
  std::size_t overruns_ = 0;
  std::size_t forgotten_paths_ = 0;
  std::size_t alarms_ = 0;
  Time busy_until_{};
  ucm::Protocol protocol_;
};

}  // namespace dapl::test::simulation
