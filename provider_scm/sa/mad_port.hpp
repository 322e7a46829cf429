#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>

#include "common/sys/descriptor.hpp"
#include "provider_scm/sa/pid_guard.hpp"
#include "provider_scm/sa/subnet_port.hpp"

namespace dapl::sa {

/// A management datagram.
struct Mad {
  static constexpr std::size_t capacity = 256;

  std::array<std::byte, capacity> bytes{};
  std::size_t size = 0;
  bool timed_out = false;  ///< It is a request of ours, which nobody has answered.
};

/// A port's MAD device, for talking to the subnet administrator, with a receive that another thread can end.
///
/// One thread at a time sends and receives; any may cancel or stop. In a forked child, cancel, stop and
/// destruction do nothing. Failures throw Error.
class MadPort : NonCopyable {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  enum class Outcome { received, timed_out, cancelled, stopped };

  explicit MadPort(const InfiniBandPort& port);

  /// The kernel lets an answer through for as long as `timeout`, and then sends the request back.
  void send(const Mad& request, const SaAddress& to, std::chrono::milliseconds timeout);
  /// A stop comes before a cancel, and that before a datagram, which stays for the next call.
  Outcome receive(Mad& into, Deadline deadline = Deadline::max());

  /// Ends the receive that is blocked, or else the next one. Cancels that none has yet taken merge.
  void cancel() noexcept { raise(cancelled_); }
  /// Ends that receive and every later one.
  void stop() noexcept { raise(stopped_); }

 private:
  struct Descriptors {
    Descriptor device;
    std::pair<Descriptor, Descriptor> bell;  // The receiver's end, and everyone else's.
  };

  void raise(std::atomic<bool>& flag) noexcept;
  /// Sleeps until the bell rings, at most. True if the device has a datagram.
  bool await(std::chrono::milliseconds limit);
  bool read(Mad& into);

  std::string name_;
  PidGuarded<Descriptors> descriptors_;
  int agent_ = -1;
  std::chrono::milliseconds longest_sleep_ = std::chrono::hours(24);
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> stopped_{false};
};

}  // namespace dapl::sa
