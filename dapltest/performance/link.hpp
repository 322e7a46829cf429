#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "dapltest/dat/endpoints.hpp"
#include "dapltest/exchange/test_listeners.hpp"
#include "dapltest/performance/side_channel.hpp"
#include "dapltest/protocol/messages.hpp"

namespace dapltest {

/// One side's memory and connections in a performance test, and the plan's operation on them. The constructor
/// allocates all resources, before the peer depends on them.
class PerformanceLink {
 public:
  /// The index of the endpoint that is measured.
  static constexpr std::size_t data = 0;

  PerformanceLink(const Adapter& adapter, const PerformancePlan& plan, Side side, Seconds timeout);

  /// Each returns once this side knows the peer's memory, and has the receives for the peer's stream.
  void connect(const Destination& first, Dialect server);
  void accept(TestListeners& listeners, Dialect client, const std::function<bool()>& client_is_gone);
  /// The client says that it is done, and disconnects; the server waits for both.
  void finish();

  [[nodiscard]] const PerformancePlan& plan() const { return plan_; }
  [[nodiscard]] Side side() const { return side_; }
  /// The most operations in flight.
  [[nodiscard]] std::uint32_t pipeline() const { return pipeline_; }
  Endpoints& endpoints() { return endpoints_; }
  /// Of an extended test only.
  SideChannel& side_channel() { return side_channel_.value(); }
  /// The memory of this side's operations, and that of the peer's.
  [[nodiscard]] const Buffer& local() const { return local_; }
  [[nodiscard]] const Buffer& target() const { return target_; }

  void post();
  /// Waits for the oldest operation in flight. Throws ValidationError if an atomic's result is wrong.
  void reap();
  [[nodiscard]] std::uint32_t in_flight() const { return static_cast<std::uint32_t>(posted_ - reaped_); }
  void post_receive() { endpoints_.post_receive(data, target_); }
  /// Whether the peer streams sends to this side.
  [[nodiscard]] bool receives_stream() const;
  /// Call after each step of this side's own operations. Throws after a signal.
  void keep_alive();

 private:
  /// Halves `pipeline_` until the adapter can create an endpoint of that depth.
  Endpoints deepest_endpoints();
  void exchange_setup();
  void check_atomic(std::uint64_t number) const;

  PerformancePlan plan_;
  Side side_;
  WaitOptions wait_;
  std::uint32_t pipeline_;
  std::uint64_t first_qualifier_ = 0;
  PerformanceSetup peer_{};
  std::uint64_t posted_ = 0;
  std::uint64_t reaped_ = 0;
  MemoryReservation memory_;
  ProtectionZone zone_;
  Buffer local_;
  Buffer target_;
  Buffer message_out_;
  Buffer message_in_;
  std::optional<SideChannel> side_channel_;
  Endpoints endpoints_;  // Freed first, so that the peer loses access before the memory goes.
};

}  // namespace dapltest
