#pragma once

#include <unordered_map>

#include "common/sys/reactor.hpp"
#include "mpi_bridge/provider/rdm/connection.hpp"
#include "mpi_bridge/provider/rdm/peer.hpp"
#include "mpi_bridge/provider/rdm/waiters.hpp"

namespace dapl::bridge::rdm {

/// An endpoint's listener and connections. A connection is made when a peer is first used.
///
/// A thread of its own takes the connection events. A rank may compute for hours, and a request that waited
/// for its next call would hold its sender up, or time out on rdma_cm.
class ConnectionManager final : Reactor::Handler, NonCopyable {
 public:
  class Observer : public Connection::Observer {
   public:
    /// The connection is about to go. If messages may have been lost with it, `error` is a positive FI_E*
    /// value. Returns whether the program has heard of that, as `was_reported` says it has so far.
    virtual bool on_connection_end(Connection& connection, int error, bool was_reported) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  /// Listens on `name`, or on a free port if it has none. Requests wait until `start`.
  ConnectionManager(Engine& engine, PeerTable& peers, Observer& observer, const SocketAddress& name);

  [[nodiscard]] const SocketAddress& name() const { return name_; }

  // These take the engine's lock:
  void start();
  /// Lets the transfers finish that the program takes for done, for at most FI_DAPL_LINGER_S, and then ends
  /// all connections. False on a time-out.
  bool close();

  /// Under the lock. The connection may be still connecting. Throws for a failure that the program has not
  /// heard of.
  Connection& connection_to(Peer& peer) {
    if (peer.connection == nullptr || peer.error != 0) [[unlikely]] {
      dial_or_fail(peer);
    }
    return *peer.connection;
  }

 private:
  struct Link {
    std::unique_ptr<Connection> connection;
    std::uint64_t dial;  // 0 for a connection that was accepted.
  };

  void on_ready() noexcept override;
  void dial_or_fail(Peer& peer);
  Connection& dial(Peer& peer);
  Connection& add(Peer& peer, std::uint64_t dial, const std::function<void(DAT_EP_HANDLE)>& begin);
  [[nodiscard]] ConnectData connect_data(std::uint64_t dial) const;
  void on_request(DAT_CR_HANDLE request);
  void on_event(DAT_EVENT_NUMBER event, const DAT_CONNECTION_EVENT_DATA& data);
  void on_failed_dial(Connection& connection, DAT_EVENT_NUMBER event);
  void report_unreachable(const Peer& peer, const char* cause) const;
  /// `error` is a positive FI_E* value, or 0 if the peer has closed in good order.
  void remove(Connection& connection, int error) noexcept;

  Engine& engine_;
  PeerTable& peers_;
  Observer& observer_;
  const Fabric& fabric_;
  SocketAddress name_;
  Dispatcher events_;
  Owned<dat_csp_free> listener_;
  std::unordered_map<DAT_EP_HANDLE, Link> links_;
  std::mutex taking_events_;  // Before the engine's lock.
  Waiters closer_;
  bool is_closing_ = false;
  std::optional<Reactor> thread_;
  std::optional<Reactor::Watch> watch_;
};

}  // namespace dapl::bridge::rdm
