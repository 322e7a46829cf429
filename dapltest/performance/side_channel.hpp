#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "dapltest/dat/endpoints.hpp"

namespace dapltest {

/// An extended test's second connection, which keeps the test's own traffic out of the queues that it
/// measures. It carries signals, whose meaning follows from their order, and a heartbeat.
class SideChannel {
 public:
  /// Its endpoint's index, and the least depth of that endpoint's queues.
  static constexpr std::size_t endpoint = 1;
  static constexpr std::uint32_t depth = 8;

  /// Posts the receives for signals.
  SideChannel(const ProtectionZone& zone, Endpoints& endpoints);

  /// Signals share their memory. So only the last of a series may have a value, and the next series must
  /// wait for an answer.
  void send(std::uint64_t value);
  void send();
  /// Whether a signal is among the completions that have been taken so far.
  [[nodiscard]] bool has_signal() const { return endpoints_.has_receive(endpoint); }
  void await_signal();
  std::uint64_t await_value();

  [[nodiscard]] MemoryRecord heartbeat_record() const { return heartbeat_in_.record(); }
  [[nodiscard]] std::uint64_t peer_heartbeat() const;
  /// Shows that this side makes progress, by an RDMA write a few times a second. Cheap to call more often.
  void beat(const MemoryRecord& peer);

 private:
  Endpoints& endpoints_;
  Buffer signal_out_;
  Buffer signal_in_;
  Buffer heartbeat_out_;
  Buffer heartbeat_in_;
  std::chrono::nanoseconds last_beat_;
};

}  // namespace dapltest
