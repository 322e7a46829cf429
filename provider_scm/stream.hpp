#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <optional>

#include "common/sys/net/unix_socket.hpp"
#include "dapl/hca/cm_thread.hpp"
#include "provider_scm/message.hpp"

namespace dapl::sa {
class PathResolver;
}

namespace dapl::scm {

/// What the sockets of one HCA share.
struct Context {
  CmThread& thread;
  SocketAddress address;                        ///< The IA's, with port 0.
  std::chrono::milliseconds handshake_timeout;  ///< For each message that the passive side waits for.
  std::chrono::seconds silence_timeout;         ///< TCP keep-alive limit; 0 disables it.
  sa::PathResolver* paths;                      ///< Null unless paths are looked up at the SA.
  bool prefers_unix_sockets;                    ///< Between processes of one user on this host.
  mutable std::uint16_t last_unix_port = 0;     ///< Stands in for TCP's ephemeral ports there.
};

/// Where a listener on `address` takes the handshakes of its own user on this host.
unix_socket::AbstractAddress unix_address_of(const SocketAddress& address);

/// A handshake's TCP or Unix socket, on the CM thread. It never blocks, and reassembles partial reads.
/// One wait is pending at a time; its action may destroy the stream. Once a wait has begun, its action is
/// sure to run, even if memory runs out.
class Stream : NonCopyable {
 public:
  /// Connects from the IA's address. Throws if connect() fails at once, except with ECONNREFUSED.
  static std::unique_ptr<Stream> connect_to(const Context& context, const SocketAddress& peer);
  /// The result is connected. It is null unless a process of our user listens on a Unix socket for `peer`;
  /// and then `is_busy` says whether some listener's backlog was full.
  static std::unique_ptr<Stream> connect_locally(const Context& context, const SocketAddress& peer,
                                                 bool& is_busy);

  /// A TCP socket.
  Stream(const Context& context, Descriptor socket);
  /// A Unix socket, which stands for `own`.
  Stream(const Context& context, Descriptor socket, const SocketAddress& own, pid_t peer);

  /// `action` gets 0, or the errno value of a failed connect.
  void when_connected(std::function<void(int error)> action);

  /// `action` gets the message, or why none came.
  using OnMessage = std::function<void(std::optional<Message> message, std::string_view problem)>;
  void read_message(OnMessage action);
  /// `action` gets nothing if the peer closed first.
  void read_rtu(std::function<void(std::optional<ShortMessage> message)> action);
  /// Waits for any byte or the end of the stream. `action` gets 0, or why contact was lost, as an errno
  /// value.
  void when_readable(std::function<void(int error)> action);

  /// One write, since the reference does not reassemble. If the peer has gone, the next read fails.
  void send(const Message& message);
  void send(const ShortMessage& message) noexcept;

  [[nodiscard]] bool is_unix() const { return unix_.has_value(); }
  [[nodiscard]] SocketAddress local_address() const {
    return unix_ ? unix_->own : SocketAddress::of_socket(socket_.get());
  }
  /// Over TCP, includes the time in the listener's backlog, and is valid only until the first send.
  [[nodiscard]] std::chrono::milliseconds age() const;
  [[nodiscard]] bool has_read_anything() const { return filled_ > 0; }
  /// Whether a read has failed because the peer's host does not answer.
  [[nodiscard]] bool has_lost_contact() const { return read_error_ != 0; }

  /// Offers the socket to `queue_pair`, and returns whether it took it.
  bool hand_over(Connectable& queue_pair);

 private:
  /// After one failed attempt, the reference takes us for an old peer and sends a header that is two bytes
  /// longer. Only its length identifies that form, and nothing else follows a request.
  static constexpr std::size_t legacy_header_extra = 2;

  struct Unix {
    SocketAddress own;
    LocalPeer peer;  // With the files of the message that is being read.
    Clock::time_point made = Clock::now();
    Backoff send_backoff{};
  };

  void send_with_files(std::vector<std::byte> bytes, std::vector<SharedDescriptor> files);
  void await_connection();
  void await_byte();
  void await_message();
  void await_rtu();
  /// Empty while the message is incomplete. Throws if it is invalid or the stream has closed.
  std::optional<Message> take_message();

  enum class Fill { complete, incomplete, closed };
  Fill fill(std::size_t size);
  CmThread::Watch& watch();
  [[nodiscard]] int pending_error() const;

  CmThread& thread_;
  Descriptor socket_;
  std::optional<Unix> unix_;
  std::optional<CmThread::Watch> watch_;
  std::optional<CmThread::Timer> delayed_send_;
  int connect_error_ = 0;
  int read_error_ = 0;  // Never ECONNRESET, which counts as a close.
  std::array<std::byte, header_size + max_private_data + legacy_header_extra> input_{};
  std::size_t filled_ = 0;
  std::function<void(int error)> on_event_;
  OnMessage on_message_;
  std::function<void(std::optional<ShortMessage> message)> on_rtu_;
};

}  // namespace dapl::scm
