#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dapltest/dat/buffer.hpp"
#include "dapltest/dat/event_queue.hpp"
#include "dapltest/dat/listener.hpp"

namespace dapltest {

/// Where a client connects.
struct Destination {
  Address address;
  DAT_CONN_QUAL qualifier = 0;
  DAT_QOS qos = DAT_QOS_BEST_EFFORT;
};

/// The remote consumer, not its provider, rejected a connection request, as a full server does.
class Rejected : public Failure {
 public:
  using Failure::Failure;
};

/// Endpoints that share their EVDs, and are named by index. Not thread-safe.
///
/// Completions of different endpoints arrive in any order, so each endpoint counts its own. Every buffer that
/// was posted, or advertised to the peer, must outlive this object.
class Endpoints {
 public:
  struct Config {
    std::uint32_t count = 1;
    /// The queue depths of each endpoint.
    std::uint32_t receives = 1;
    std::uint32_t requests = 1;
    std::uint32_t segments = 1;
    /// The most SGEs in an RDMA read.
    std::uint32_t read_segments = 1;
    bool through_cno = false;
  };

  Endpoints(const ProtectionZone& zone, const Config& config, WaitOptions wait);

  [[nodiscard]] std::size_t size() const { return endpoints_.size(); }
  [[nodiscard]] DAT_EP_HANDLE handle(std::size_t index) const { return endpoints_[index].handle.get(); }
  void set_wait_options(WaitOptions wait) { wait_ = std::move(wait); }
  void set_polling(bool polling) { completions_.set_polling(polling); }

  /// connect and accept return once the connection is established.
  void connect(std::size_t index, Destination destination, std::string private_data = {});
  void accept(std::size_t index, ConnectionRequest request);
  /// Thread-safe.
  [[nodiscard]] bool is_connected(std::size_t index) const;

  /// The message must fill `buffer` exactly.
  void post_receive(std::size_t index, Buffer& buffer);
  void post_send(std::size_t index, Buffer& buffer);
  /// A send, which ignores `remote`, or an RDMA write or read.
  void post(std::size_t index, Transfer transfer, Buffer& buffer, const MemoryRecord& remote);
  /// An atomic that takes the `remote` word from `before` to `after`, and leaves the old value in `result`.
  void post_atomic(std::size_t index, Transfer transfer, std::uint64_t before, std::uint64_t after,
                   DAT_LMR_TRIPLET result, const MemoryRecord& remote);

  /// Goes by the completions that waits have taken so far.
  [[nodiscard]] bool has_receive(std::size_t index) const {
    return endpoints_[index].receives.succeeded > endpoints_[index].receives_awaited;
  }

  /// Waits for one completion of any endpoint. Throws if any has been flushed.
  void await_completion();
  /// Polls until the peer's RDMA write has given `byte` that value. Throws likewise.
  void await_write(std::uint8_t& byte, std::uint8_t value);
  /// Waits for the oldest receive that has not been awaited yet.
  void await_receive(std::size_t index);
  /// Waits until no more than `max_outstanding` requests are outstanding.
  void await_requests(std::size_t index, std::uint32_t max_outstanding = 0);
  /// For a test's last message, whose completion may lose the race with the peer's disconnect.
  void await_requests_or_disconnect(std::size_t index);

  /// Disconnects every endpoint, and waits for the disconnect events.
  void disconnect();
  /// Waits until every connection has ended. Throws unless each ended with a graceful disconnect.
  void await_disconnects();

 private:
  /// Counts the work requests of an endpoint's receive queue or send queue.
  struct QueueCounters {
    std::uint64_t posted = 0;
    std::uint64_t succeeded = 0;
    bool flushed = false;
  };

  struct Endpoint {
    Handle handle;
    QueueCounters receives{};
    QueueCounters requests{};
    std::uint64_t receives_awaited = 0;
    bool established = false;
    /// The event that ended the connection or the connection attempt.
    std::optional<DAT_EVENT_NUMBER> end{};
  };

  /// False if the queue was flushed before `count` of its work requests succeeded.
  bool await_successes(const QueueCounters& queue, std::uint64_t count, std::string_view awaited);
  void throw_if_flushed(std::string_view awaited) const;
  void on_completion(const DAT_DTO_COMPLETION_EVENT_DATA& completion);
  void on_connection_event(const DAT_EVENT& event);
  void await_established(const Endpoint& endpoint, const WaitOptions& wait, std::string_view action);

  WaitOptions wait_;
  EventQueue completions_;
  EventQueue connection_events_;
  std::vector<Endpoint> endpoints_;
};

}  // namespace dapltest
