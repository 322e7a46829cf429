#pragma once

#include <dat2/dat_ib_extensions.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/util/arithmetic.hpp"
#include "dapl/device/queue_pair.hpp"

/// The interface below the DAT objects: a device moves bytes, with the semantics of verbs. Set-up calls throw
/// Error. Observers are called on any thread, possibly under locks, so they only set flags and queue tasks.
namespace dapl {

enum class DeviceKind : std::uint8_t { verbs = 1, soft = 2 };

struct DeviceInfo {
  DeviceKind kind;
  std::string name;
  std::optional<std::uint8_t> port;
  std::uint32_t hardware_version;

  DAT_COUNT max_queue_pairs;
  DAT_COUNT max_completion_queues;
  DAT_COUNT max_domains;
  DAT_COUNT max_regions;
  DAT_COUNT max_windows;
  DAT_COUNT max_srqs;
  DAT_COUNT max_srq_depth;
  DAT_COUNT max_srq_segments;
  /// A queue pair's request queue may be deeper by QueuePair::own_requests.
  DAT_COUNT max_depth;
  DAT_COUNT max_completions;
  DAT_COUNT max_segments;
  DAT_COUNT max_read_segments;
  DAT_COUNT max_reads_in;
  DAT_COUNT max_reads_out;
  std::uint32_t max_message_size;
  std::uint64_t max_region_size;
  std::uint32_t mtu;  // The longest datagram.
  /// A request's WQE has room for at least this many SGEs, which the device may use for inline data.
  std::uint32_t inline_segments;

  bool has_atomics;
  bool has_immediate_data;
  bool has_datagrams;
  bool has_zone_windows;
  bool has_endpoint_windows;
  bool shares_across_domains;    // A queue pair may use an SRQ of another domain.
  bool waits_for_receives;       // Otherwise a send that finds none breaks the connection.
  bool reads_need_remote_write;  // In the MR that they fill.
  /// Only the response to a later read tells that a request which has completed has also arrived.
  bool completes_before_arrival;
  /// Gains by a handshake over a Unix socket, which gives it a LocalPeer.
  bool shares_memory = false;

  /// How long polling is likely to be cheaper than sleeping.
  std::chrono::microseconds spin_time;
};

using NamedAttributes = std::vector<std::pair<std::string, std::string>>;
using PortCounters = std::vector<std::pair<DAT_IA_COUNTERS, std::uint64_t>>;

class Device : NonCopyable {
 public:
  enum class AsyncError { transient, fatal };

  class Observer {
   public:
    /// `cause` is a literal.
    virtual void on_async_error(AsyncError error, const char* cause) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// The port's part of the provider's named attributes, freshly queried.
  [[nodiscard]] virtual NamedAttributes port_attributes() const = 0;
  /// The present values of the link or diagnostic counters that the port keeps.
  [[nodiscard]] virtual PortCounters port_counters(DAT_IA_COUNTER_TYPE /*group*/) const { return {}; }
  [[nodiscard]] virtual std::optional<InfiniBandPort> infiniband_port() const { return std::nullopt; }

  virtual std::unique_ptr<ProtectionDomain> create_domain() = 0;
  virtual std::unique_ptr<CompletionQueue> create_completion_queue(std::uint32_t depth, BiasedLock& lock,
                                                                   CompletionQueue::Observer& observer) = 0;
  virtual std::unique_ptr<ConnectedQueuePair> create_queue_pair(const QueuePairSpec& spec) = 0;
  virtual std::unique_ptr<DatagramQueuePair> create_datagram_queue_pair(const QueuePairSpec& spec) = 0;

  /// Returns when the completed sends of the queue pairs that are gone have reached their peers' hosts.
  /// Not on the CM thread.
  virtual void await_delivery() noexcept {}
};

}  // namespace dapl
