#pragma once

#include <dat2/dat_ib_extensions.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/sys/descriptor.hpp"
#include "common/sys/lock.hpp"
#include "common/util/arithmetic.hpp"
#include "dapl/device/fabric_path.hpp"
#include "dapl/device/work_request.hpp"

/// The seam below the DAT objects: a device moves bytes, with the semantics of verbs.
/// Set-up calls throw Error. Observers are called on any thread, possibly under locks, so they only pass word
/// on.
namespace dapl {

/// Memory, and what may be done with it.
struct MrAttr {
  std::span<std::byte> memory;
  DAT_MEM_PRIV_FLAGS rights;
  bool zero_based;  // A peer names offsets into it, and not addresses.

  [[nodiscard]] std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(memory.data()); }
  /// What to add to an address that a peer names.
  [[nodiscard]] std::uint64_t origin() const { return zero_based ? address() : 0; }
};

/// The second is for atomics.
constexpr unsigned remote_write_rights = DAT_MEM_PRIV_REMOTE_WRITE_FLAG | DAT_MEM_PRIV_EXTENSION_BASE;
constexpr unsigned remote_rights = DAT_MEM_PRIV_REMOTE_READ_FLAG | remote_write_rights;

class MemoryRegion : NonCopyable {
 public:
  /// Returns only when no transfer can still touch the memory.
  virtual ~MemoryRegion() = default;
  [[nodiscard]] virtual std::uint32_t lkey() const = 0;
  [[nodiscard]] virtual std::uint32_t rkey() const = 0;
};

/// A key of its own for a part of a region, given by a request. Called and destroyed with no lock held.
class MemoryWindow : NonCopyable {
 public:
  /// As for a region.
  virtual ~MemoryWindow() = default;
  /// After a bind: returns when no transfer can still use a key that the device has ended by now.
  virtual void settle() noexcept {}
};

/// Receives that any of several queue pairs may take. The owner makes one call at a time.
class SharedReceiveQueue : NonCopyable {
 public:
  class Observer {
   public:
    virtual void on_low() noexcept = 0;
    virtual void on_failure() noexcept = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~SharedReceiveQueue() = default;
  /// False if the device refuses it. Never more than the depth.
  virtual bool post(const WorkRequest& work) = 0;
  virtual void grow(std::uint32_t depth) = 0;
  /// Has on_low called once, when a receive is taken and fewer than `mark` are left.
  virtual void set_low_mark(std::uint32_t mark) = 0;
};

class ProtectionDomain : NonCopyable {
 public:
  virtual ~ProtectionDomain() = default;
  virtual std::unique_ptr<MemoryRegion> register_memory(const MrAttr& mr_attr) = 0;
  /// With DAT_RMR_SCOPE_EP it serves one queue pair, is unbound before each bind, and is destroyed first.
  virtual std::unique_ptr<MemoryWindow> create_window(DAT_RMR_SCOPE scope) = 0;
  virtual std::unique_ptr<SharedReceiveQueue> create_srq(std::uint32_t depth, std::uint32_t segments,
                                                         SharedReceiveQueue::Observer& observer) = 0;
};

/// Every call is made under the lock that the queue was created with.
class CompletionQueue : NonCopyable {
 public:
  class Observer {
   public:
    /// While notification is on: after each completion, or once after several.
    virtual void on_completion() noexcept = 0;
    virtual void on_overflow() noexcept = 0;
    /// Asks the owner to poll now. This call alone comes with no lock held.
    virtual void drain() noexcept = 0;

   protected:
    ~Observer() = default;
  };

  /// A failure counts as solicited.
  enum class Notification { off, solicited, all };

  static constexpr std::size_t max_poll = 16;

  virtual ~CompletionQueue() = default;
  /// Takes the oldest completion, if there is one.
  virtual bool poll_one(Completion& completion) noexcept = 0;
  /// Takes the oldest completions, max_poll at most, and returns how many.
  virtual std::size_t poll(std::span<Completion> completions) noexcept = 0;
  /// Poll after turning it on: what came before is not announced.
  virtual void set_notification(Notification wanted) noexcept = 0;
  /// Says that the caller stops polling, to sleep.
  virtual void leave() noexcept {}
  virtual void resize(std::uint32_t depth) = 0;
  /// For a flush, or other completions that the consumer has not reckoned with.
  virtual void make_room(std::uint32_t depth) { resize(depth); }
};

enum class DeviceKind : std::uint8_t { verbs = 1, soft = 2 };

/// What one queue pair must learn of another to connect to it, where no fabric service does that for them.
struct QueuePairAddress {
  using Details = std::array<std::uint8_t, 32>;

  std::uint32_t number = 0;
  std::uint16_t lid = 0;
  std::array<std::uint8_t, 16> gid{};
  std::uint8_t mtu_code = 0;
  std::uint8_t reads_in = 0;
  bool is_datagram = false;
  /// For the same kind of device only. Absent from a peer that runs the reference.
  std::optional<Details> details;
  /// The way there, if this side has asked the subnet administrator. It is never sent.
  std::optional<FabricPath> path{};
};

/// The steps of a handshake over a stream socket, on the CM thread.
class Connectable : NonCopyable {
 public:
  /// The active side's address.
  virtual QueuePairAddress offer() = 0;
  /// Connects the passive side, and returns its address.
  virtual QueuePairAddress answer(const QueuePairAddress& offer) = 0;
  /// Connects the active side.
  virtual void confirm(const QueuePairAddress& answer) = 0;
  /// Last on both sides. Whoever takes `stream` reports the end of the connection itself.
  virtual void start(Descriptor& stream) = 0;

 protected:
  ~Connectable() = default;
};

/// Receives may be posted from the start, requests once it has a peer.
/// Its owner never has more work outstanding than the depths that it asked for.
class QueuePair {
 public:
  class Observer {
   public:
    virtual void on_peer_closed() noexcept = 0;
    /// `cause` is a literal.
    virtual void on_broken(const char* cause) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  /// How many requests the core may add to the consumer's: an unbind before a bind, and a marker at the end.
  static constexpr std::uint32_t internal_requests = 2;

  /// Without the lock. No completion follows, and those not yet polled may be dropped.
  virtual ~QueuePair() = default;
  /// No other of the device has it meanwhile.
  [[nodiscard]] virtual std::uint32_t number() const = 0;

  // Under the lock that the queue pair was created with:

  /// False if the device refuses it.
  virtual bool post_request(const WorkRequest& work) = 0;
  virtual bool post_receive(const WorkRequest& work) = 0;
  /// After a refusal: whether that is because it has stopped by itself. Some drivers then take no more.
  [[nodiscard]] virtual bool has_stopped() const noexcept { return false; }
  /// Ends all transfers. Requests that had not finished, and later ones, complete as flushed; and so does a
  /// shared receive that it had taken.
  virtual void stop() noexcept = 0;

  enum class Drain {
    peer_copies,  // Memory can still change, whatever this side does.
    flushing,     // A shared receive may yet complete. Destroying the queue pair would drop that.
    done,         // Only the completions of its requests may be still to come.
    device_lost,  // No completion will come.
  };
  /// How far it has got since `stop`. It does not wait, and is asked again and again.
  virtual Drain drain() noexcept = 0;
  /// How many shared receives it has taken and not completed, or DAT_VALUE_UNKNOWN.
  [[nodiscard]] virtual DAT_COUNT srq_receives_held() const = 0;
};

/// Serves one connection.
class ConnectedQueuePair : public QueuePair, public Connectable {
 public:
  /// Posts a request that gives `window` a new key, which is returned; or that unbinds it, without a
  /// `region`. Throws if the device refuses it.
  virtual std::uint32_t post_bind(const WorkRequest& work, MemoryWindow& window, const MemoryRegion* region,
                                  const MrAttr& mr_attr) = 0;
};

/// The way to a peer's port, for the datagram queue pairs of one domain.
class AddressHandle : NonCopyable {
 public:
  virtual ~AddressHandle() = default;
};

class DatagramQueuePair : public QueuePair, NonCopyable {
 public:
  // On the CM thread, without the lock:

  /// It neither sends nor receives before this has been called.
  virtual QueuePairAddress announce() = 0;
  virtual std::unique_ptr<AddressHandle> create_address_handle(const QueuePairAddress& peer) = 0;
};

struct QueuePairSpec {
  struct Queue {
    CompletionQueue& completions;
    std::uint32_t depth;
    std::uint32_t segments;
  };

  ProtectionDomain& domain;
  Queue requests;
  Queue receives;
  SharedReceiveQueue* shared;  // If not null, the depth and the segments of `receives` are 0.
  std::uint8_t reads_in;
  std::uint8_t reads_out;
  Lock& lock;
  QueuePair::Observer& observer;
};

struct DeviceInfo {
  DeviceKind kind;
  std::string name;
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

  bool has_atomics;
  bool has_immediate_data;
  bool has_datagrams;
  bool has_zone_windows;
  bool has_endpoint_windows;
  bool shares_across_domains;    // A queue pair may take receives from a queue of another domain.
  bool waits_for_receives;       // Otherwise a send that finds none breaks the connection.
  bool reads_need_remote_write;  // In the region that they fill.
  /// Only the response to a later read tells that a request which has completed has also arrived.
  bool completes_before_arrival;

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
  /// The port's part of the provider's named attributes, as it is now.
  [[nodiscard]] virtual NamedAttributes port_attributes() const = 0;
  /// Those of the link's or the diagnostic counters that the port keeps, as they are now.
  [[nodiscard]] virtual PortCounters port_counters(DAT_IA_COUNTER_TYPE /*group*/) const { return {}; }
  [[nodiscard]] virtual std::optional<InfiniBandPort> infiniband_port() const { return std::nullopt; }

  virtual std::unique_ptr<ProtectionDomain> create_domain() = 0;
  virtual std::unique_ptr<CompletionQueue> create_completion_queue(std::uint32_t depth, Lock& lock,
                                                                   CompletionQueue::Observer& observer) = 0;
  virtual std::unique_ptr<ConnectedQueuePair> create_queue_pair(const QueuePairSpec& spec) = 0;
  virtual std::unique_ptr<DatagramQueuePair> create_datagram_queue_pair(const QueuePairSpec& spec) = 0;

  /// Returns when the completed sends of the queue pairs that are gone have reached their peers' hosts.
  /// Not on the CM thread.
  virtual void await_delivery() noexcept {}
};

}  // namespace dapl
