#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "common/sys/descriptor.hpp"
#include "common/util/wait_reason.hpp"
#include "dapl/device/completion_queue.hpp"
#include "dapl/device/fabric_path.hpp"
#include "dapl/device/memory.hpp"
#include "dapl/device/work_queue.hpp"

namespace dapl {

/// What passes only between two processes of one user on one host.
struct LocalPeer {
  pid_t process = 0;  // The sender. 0 if this process cannot see it.
  std::vector<SharedDescriptor> files{};
  bool lost_files = false;  // For lack of descriptors.
};

/// What one queue pair must learn of another to connect, where no fabric service tells it.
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
  /// The path to the peer, if this side has asked the subnet administrator. Never sent.
  std::optional<FabricPath> path{};
  /// Arrives only over a Unix socket.
  std::optional<LocalPeer> local{};
};

/// A queue pair's steps in a handshake, on the CM thread.
class Connectable : NonCopyable {
 public:
  /// The active side's address, for the REQ.
  virtual QueuePairAddress offer() = 0;
  /// Connects the passive side, and returns its address for the REP.
  virtual QueuePairAddress answer(const QueuePairAddress& offer) = 0;
  /// Connects the active side.
  virtual void confirm(const QueuePairAddress& answer) = 0;
  /// After the RTU, on both sides. A device that takes `stream` reports the end of the connection itself.
  virtual void start(Descriptor& stream) = 0;

 protected:
  ~Connectable() = default;
};

/// Receives may be posted from the start, and requests once the queue pair has a peer.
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

  /// How many requests the core may add to the consumer's: an unbind before a bind, and a drain WR.
  static constexpr std::uint32_t internal_requests = 2;

  /// Without the lock. No completion follows, and those not yet polled may be dropped.
  virtual ~QueuePair() = default;
  /// The QPN, which is unique among the device's live queue pairs.
  [[nodiscard]] virtual std::uint32_t number() const = 0;

  struct Link {
    const char* name = "";   // For datinfo. Empty until the handshake has chosen one.
    pid_t peer_process = 0;  // If the peer is known to be on this host.
  };
  /// On the CM thread.
  [[nodiscard]] virtual Link link() const = 0;

  // Under the lock that the queue pair was created with:

  /// Each takes the WQE that was last posted to its work queue. False if the device refuses it.
  virtual bool post_request(Wqe& wqe) noexcept = 0;
  virtual bool post_receive(Wqe& wqe) noexcept = 0;
  /// After a refusal: whether the queue pair has entered the error state, where some drivers take no posts.
  [[nodiscard]] virtual bool has_stopped() const noexcept { return false; }
  /// Enters the error state. Unfinished and later requests complete as flushed, and so does an SRQ receive
  /// that the queue pair had taken.
  virtual void stop() noexcept = 0;

  enum class Drain {
    peer_copies,  // Memory can still change, whatever this side does.
    flushing,     // An SRQ receive may yet complete. Destroying the queue pair would drop its CQE.
    done,         // Only the completions of requests may be still to come.
    device_lost,  // No completion will come.
  };
  /// The progress since `stop`. Does not wait; the core asks again.
  virtual Drain drain() noexcept = 0;
  /// How many SRQ receives are taken and not completed, or DAT_VALUE_UNKNOWN.
  [[nodiscard]] virtual DAT_COUNT srq_receives_held() const = 0;

  struct Backlog {
    std::uint32_t requests = 0;  // That have not finished.
    std::optional<std::uint64_t> bytes_under_way{};
    std::optional<std::uint32_t> peer_requests{};  // How many this end has carried out. The count wraps.
    WaitReason wait{};
  };
  /// Empty where only CQEs tell.
  [[nodiscard]] virtual std::optional<Backlog> backlog() const { return std::nullopt; }
};

/// An RC queue pair, which serves one connection.
class ConnectedQueuePair : public QueuePair, public Connectable {
 public:
  /// Posts a bind, and returns the window's new rkey; without a `region`, an unbind. Throws if the device
  /// refuses the post.
  virtual std::uint32_t post_bind(Wqe& wqe, MemoryWindow& window, const MemoryRegion* region,
                                  const MrAttr& mr_attr) = 0;
};

/// The path to a peer's port, for the UD queue pairs of one domain.
class AddressHandle : NonCopyable {
 public:
  virtual ~AddressHandle() = default;
};

class DatagramQueuePair : public QueuePair, NonCopyable {
 public:
  // On the CM thread, without the lock:

  /// Makes the queue pair ready to send and receive, if it is not, and returns its address.
  virtual QueuePairAddress activate() = 0;
  virtual std::unique_ptr<AddressHandle> create_address_handle(const QueuePairAddress& peer) = 0;
};

struct QueuePairSpec {
  struct Queue {
    WorkQueue& wqes;
    CompletionQueue& completions;

    /// How many WQEs may be outstanding.
    [[nodiscard]] std::uint32_t depth() const { return wqes.size().depth + wqes.size().reserve; }
  };

  using CoreMemory = std::array<std::span<const std::byte>, 4>;

  ProtectionDomain& domain;
  Queue requests;
  Queue receives;
  SharedReceiveQueue* srq;  // If not null, the depth and the segments of `receives` are 0.
  std::uint32_t request_segments;
  std::uint8_t reads_in;
  std::uint8_t reads_out;
  BiasedLock& lock;
  QueuePair::Observer& observer;
  /// What the core reads for a post or an event, for a device that can tell when to prefetch it.
  CoreMemory core_memory{};
};

}  // namespace dapl
