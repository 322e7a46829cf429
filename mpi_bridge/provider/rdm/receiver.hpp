#pragma once

#include "mpi_bridge/provider/rdm/connection.hpp"
#include "mpi_bridge/provider/rdm/peer.hpp"
#include "mpi_bridge/provider/rdm/reporter.hpp"

namespace dapl::bridge::rdm {

/// Matches an endpoint's messages with its receives, by source and tag, and places them. Under the engine's
/// lock. The calls throw for bad arguments and bad packets.
class Receiver : NonCopyable {
 public:
  /// `capabilities` may have FI_DIRECTED_RECV and FI_SOURCE.
  Receiver(Domain& domain, PeerTable& peers, Reporter& reporter, std::uint64_t capabilities);
  ~Receiver();

  /// `kind` is FI_MSG or FI_TAGGED. Returns 0 or a negative FI_E* value.
  ssize_t post(std::uint64_t kind, const Transfer& transfer);
  /// Does nothing unless a receive with that context waits.
  void cancel(void* context) noexcept;
  /// Without a completion. The program may free their buffers.
  void drop_receives() noexcept;

  /// An eager or a rendezvous packet.
  void on_message(Connection& connection, const Header& header, Payload payload);
  /// A peer has changed memory here, and has remote CQ data for that. `kind` is FI_RMA or FI_ATOMIC.
  void on_remote_write(const Peer& source, std::uint64_t kind, std::size_t length,
                       std::uint64_t data) noexcept;
  /// See ConnectionManager::Observer.
  bool on_connection_end(Connection& connection, int error, bool was_reported) noexcept;

  /// FI_OPT_MIN_MULTI_RECV.
  std::size_t min_multi_receive = 64;

 private:
  class Rendezvous;
  using Receives = std::list<Receive>;

  /// Of one kind of message.
  struct Queues {
    Receives receives;  // Those that take any source.
    IntrusiveList<Message> messages;
  };

  Message* find_message(Peer* source, const Receive& receive);
  ssize_t peek(Peer* source, const Receive& receive, const Transfer& transfer);
  void take_claimed(Receive& receive, const Transfer& transfer);
  void discard(Message& message) noexcept;
  void dispose(Message& message) noexcept;
  bool place(Receive& receive, const Peer& source, Connection* connection, const Header& header,
             Payload payload);
  bool place_any(Receive& receive, const Peer& source, Connection* connection, const Header& header,
                 Payload payload);
  void begin_rendezvous(Receive&& receive, const Completion& completion, Connection* connection,
                        const Header& header, Payload payload);
  [[nodiscard]] Completion completion_for(const Receive& receive, const Peer& source, const Header& header,
                                          std::size_t length) const;
  void complete(Receive& receive, Completion completion) noexcept;
  void fail(Receives& receives, Receives::iterator receive, int error) noexcept;

  Domain& domain_;
  PeerTable& peers_;
  Reporter& reporter_;
  bool is_directed_;
  bool names_sources_;
  std::array<Queues, 2> queues_;  // Untagged and tagged.
  Receives spare_;
  std::uint64_t posted_ = 0;
};

}  // namespace dapl::bridge::rdm
