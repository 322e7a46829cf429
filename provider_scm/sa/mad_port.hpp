#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>

#include "common/sys/descriptor.hpp"
#include "common/sys/reactor.hpp"
#include "provider_scm/sa/subnet_port.hpp"

namespace dapl::sa {

/// A management datagram.
struct Mad {
  static constexpr std::size_t capacity = 256;

  std::array<std::byte, capacity> bytes{};
  std::size_t size = 0;
  bool timed_out = false;  ///< The kernel has returned our request unanswered.
};

/// A port's MAD device for queries to the SA, and the reactor that waits on it. No call blocks, and failures
/// throw Error. Destruction waits only for a running callback; a forked child must not destroy it.
class MadPort final : Reactor::Handler, NonCopyable {
 public:
  using Deadline = Reactor::Timer::Deadline;
  /// Runs on the reactor's thread, and must not throw. It may find nothing to do, even before the first
  /// arm().
  using Callback = std::function<void(MadPort&)>;

  MadPort(const InfiniBandPort& port, Callback callback);
  ~MadPort() { closing_ = true; }

  /// The kernel accepts a response for as long as `timeout`, and then returns the request.
  void send(const Mad& request, const SaAddress& to, std::chrono::milliseconds timeout);
  /// Empty if no MAD is waiting.
  std::optional<Mad> try_receive();

  /// Requests a callback when a MAD is waiting, the device has failed, or `deadline` has come. It replaces
  /// the previous deadline. Any thread.
  void arm(Deadline deadline) noexcept;

 private:
  void on_ready() noexcept override;

  std::string name_;
  Callback callback_;
  Descriptor device_;
  bool is_simulated_;  // ibsim's descriptor is not the kernel's, so epoll cannot watch it.
  int agent_;
  std::atomic<bool> closing_{false};  // Keeps a callback from arming a watch that is already destroyed.
  Reactor reactor_{"dapl-path"};
  Reactor::Timer timer_;
  Reactor::Watch watch_;
};

}  // namespace dapl::sa
