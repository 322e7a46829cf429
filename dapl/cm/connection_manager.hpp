#pragma once

#include <dat2/udat.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "common/sys/net/port_range.hpp"
#include "dapl/cm/ia_address.hpp"
#include "dapl/device/device.hpp"

/// The interface beside the DAT objects: a connection manager connects queue pairs.
/// Everything here is called, calls back and is destroyed on the CM thread.
namespace dapl {

using PrivateData = std::span<const std::byte>;

/// One end of a connection, from the REQ on. The destructor disconnects.
class Connection : NonCopyable {
 public:
  /// No call destroys the connection, and any may come before connect or accept has returned.
  class Observer {
   public:
    virtual void on_established(PrivateData data) noexcept = 0;
    /// The last call. `cause` is empty for an end that the peer chose.
    virtual void on_ended(DAT_EVENT_NUMBER event, std::string_view cause, PrivateData data) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~Connection() = default;
  [[nodiscard]] virtual std::uint16_t local_port() const = 0;
  /// A literal that says why a time-out would come now, if that is not the peer's doing. Otherwise null.
  [[nodiscard]] virtual const char* cause_of_delay() const { return nullptr; }
  /// During the handshake: what keeps this side from sending its REQ or REP, or from using the peer's.
  [[nodiscard]] virtual WaitReason wait_in_handshake() const { return {}; }

  enum class Closing { under_way, done, unanswered };
  /// Does what must come before the queue pair is stopped. Does not wait; the core asks again.
  virtual Closing close() noexcept { return Closing::done; }
};

/// A peer's REQ. One that is destroyed unanswered is refused on the provider's behalf.
class IncomingRequest : NonCopyable {
 public:
  virtual ~IncomingRequest() = default;
  [[nodiscard]] virtual IaAddress peer() const = 0;
  [[nodiscard]] virtual PrivateData private_data() const = 0;
  /// Whether the peer only wants the address of a datagram queue pair.
  [[nodiscard]] virtual bool is_datagram() const { return false; }

  /// After an exception, the request is still unanswered.
  virtual std::unique_ptr<Connection> accept(Connectable& queue_pair, PrivateData data,
                                             Connection::Observer& observer) = 0;
  virtual void reject(PrivateData data) = 0;
};

/// Listens until it is destroyed. The requests that it has delivered live on.
class Listener : NonCopyable {
 public:
  class Observer {
   public:
    virtual void on_request(std::unique_ptr<IncomingRequest> request) = 0;
    /// For messages.
    [[nodiscard]] virtual const char* entry_name() const noexcept = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~Listener() = default;
};

struct ConnectionManagerInfo {
  const char* name;
  IaAddress address;
  std::string address_reason;  ///< Why that address was chosen, for datinfo.
  std::string port_reason{};   ///< Likewise of the device's port, if the entry leaves the choice to us.
  /// The most private data in each kind of message.
  std::size_t max_connect_data;
  std::size_t max_accept_data;
  std::size_t max_reject_data;
  bool serves_datagrams;
  PortRange automatic_ports{};
};

/// No manager delivers more than this with one message.
constexpr std::size_t private_data_capacity = 256;

class ConnectionManager : NonCopyable {
 public:
  class Observer {
   public:
    /// For what belongs to no one IA, such as a message that is dropped.
    virtual void count(DAT_IA_COUNTERS counter) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~ConnectionManager() = default;
  /// Any thread.
  [[nodiscard]] virtual const ConnectionManagerInfo& info() const = 0;

  /// Any thread. Copies an address that the consumer has given, and throws unless it is of this manager's
  /// kind: by default, an IP address of the IA's family.
  [[nodiscard]] virtual IaAddress address_from(const sockaddr& address) const;
  /// Any thread. The port that stands for `qualifier` on the wire.
  [[nodiscard]] virtual std::uint16_t port_for(DAT_CONN_QUAL qualifier) const = 0;
  /// Any thread. The lowest qualifier that has `port`.
  [[nodiscard]] virtual DAT_CONN_QUAL qualifier_for(std::uint16_t port) const = 0;

  /// Throws qualifier_in_use if `qualifier` cannot be had.
  virtual std::unique_ptr<Listener> listen(DAT_CONN_QUAL qualifier, Listener::Observer& observer) = 0;
  /// `peer` has the port for `qualifier`. The caller keeps the time-out.
  virtual std::unique_ptr<Connection> connect(Connectable& queue_pair, const IaAddress& peer,
                                              DAT_CONN_QUAL qualifier, PrivateData data,
                                              Connection::Observer& observer) = 0;

  /// Once the last IA has closed: whether all that the peers must still be told has left. Does not wait; the
  /// HCA asks again.
  virtual bool drain() noexcept { return true; }
};

/// Without the error class: programs that scan for a free qualifier compare the whole word.
constexpr DAT_RETURN qualifier_in_use = DAT_CONN_QUAL_IN_USE;

class Error;
/// For a bind or listen that failed with the errno value `error`; or, with 0, for a qualifier that has port
/// 0.
Error cannot_listen(const IaAddress& address, DAT_CONN_QUAL qualifier, int error);

}  // namespace dapl
