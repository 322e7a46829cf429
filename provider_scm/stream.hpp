#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <optional>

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
};

/// A handshake's TCP socket, on the CM thread. It never blocks, and reassembles partial reads.
/// One wait is pending at a time; its action may destroy the stream. Once a wait has begun, its action is
/// sure to run, even if memory runs out.
class Stream : NonCopyable {
 public:
  /// Connects from the IA's address. Throws if connect() fails at once, except with ECONNREFUSED.
  static std::unique_ptr<Stream> connect_to(const Context& context, const SocketAddress& peer);

  Stream(const Context& context, Descriptor socket);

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

  [[nodiscard]] SocketAddress local_address() const { return SocketAddress::of_socket(socket_.get()); }
  /// Includes the time in the listener's backlog. Valid only until the first send.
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
  std::optional<CmThread::Watch> watch_;
  int connect_error_ = 0;
  int read_error_ = 0;  // Never ECONNRESET, which counts as a close.
  std::array<std::byte, header_size + max_private_data + legacy_header_extra> input_{};
  std::size_t filled_ = 0;
  std::function<void(int error)> on_event_;
  OnMessage on_message_;
  std::function<void(std::optional<ShortMessage> message)> on_rtu_;
};

}  // namespace dapl::scm
