#include "provider_scm/stream.hpp"

#include <netinet/tcp.h>

#include <cstring>

#include "common/sys/net/keep_alive.hpp"
#include "common/sys/net/socket_io.hpp"
#include "common/util/error.hpp"

namespace dapl::scm {
namespace {

void enable_option(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

}  // namespace

unix_socket::AbstractAddress unix_address_of(const SocketAddress& address) {
  return unix_socket::AbstractAddress(text("dapl-{}%{}:{}", address, address.scope(), address.port()));
}

std::unique_ptr<Stream> Stream::connect_locally(const Context& context, const SocketAddress& peer,
                                                bool& is_busy) {
  is_busy = false;
  if (!context.prefers_unix_sockets) return nullptr;
  Descriptor socket = Descriptor::try_stream_socket(AF_UNIX);
  const unix_socket::AbstractAddress address = unix_address_of(peer);
  if (!socket || connect(socket.get(), address.get(), address.size()) != 0) {
    is_busy = errno == EAGAIN;
    return nullptr;
  }
  const std::optional<pid_t> process = unix_socket::same_users_peer(socket);
  if (!process) return nullptr;
  context.last_unix_port = static_cast<std::uint16_t>(context.last_unix_port % UINT16_MAX + 1);
  return std::make_unique<Stream>(context, std::move(socket),
                                  context.address.with_port(context.last_unix_port), *process);
}

std::unique_ptr<Stream> Stream::connect_to(const Context& context, const SocketAddress& peer) {
  constexpr DAT_RETURN unreachable = failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE);
  auto stream = std::make_unique<Stream>(context, Descriptor::stream_socket(peer.family()));
  // Otherwise this socket's ephemeral port could keep a service point from listening there.
  enable_option(stream->socket_, SOL_SOCKET, SO_REUSEADDR);
  // The source decides the route where there are source rules. connect() picks the port, as it can give
  // one port to connections with different peers.
  enable_option(stream->socket_, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
  const SocketAddress& own = context.address;
  if (bind(stream->socket_.get(), own.get(), own.size()) != 0) {
    if (errno != EADDRNOTAVAIL) throw os_error(text("bind a socket to {}", own));
    throw Error(unreachable, text("the IA has lost its address {}", own));
  }
  if (connect(stream->socket_.get(), peer.get(), peer.size()) == 0 || errno == EINPROGRESS) return stream;

  const int error = errno;
  if (error == EADDRNOTAVAIL)
    throw os_error("find a free local port (see net.ipv4.ip_local_port_range)", EAGAIN);
  if (error == EINVAL && own.is_loopback())
    throw Error(unreachable, text("the IA has the loopback address {}, so it reaches no other host", own));
  if (error != ECONNREFUSED) throw Error(unreachable, text("{} from {}", system_reason(error), own));
  stream->connect_error_ = error;
  return stream;
}

Stream::Stream(const Context& context, Descriptor socket)
    : thread_(context.thread), socket_(std::move(socket)) {
  enable_option(socket_, IPPROTO_TCP, TCP_NODELAY);
  keep_alive(socket_.get(), context.silence_timeout);
  limit_retransmission(socket_.get(), context.silence_timeout);
}

Stream::Stream(const Context& context, Descriptor socket, const SocketAddress& own, pid_t peer)
    : thread_(context.thread), socket_(std::move(socket)), unix_({.own = own, .peer = {.process = peer}}) {}

CmThread::Watch& Stream::watch() { return watch_ ? *watch_ : watch_.emplace(thread_, socket_.get()); }

int Stream::pending_error() const {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

std::chrono::milliseconds Stream::age() const {
  if (unix_) return std::chrono::floor<std::chrono::milliseconds>(Clock::now() - unix_->made);
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return std::chrono::milliseconds(info.tcpi_last_data_sent);
}

void Stream::when_connected(std::function<void(int error)> action) {
  on_event_ = std::move(action);
  await_connection();
}

void Stream::await_connection() {
  watch().when_writable([this] {
    const int error = connect_error_ != 0 ? connect_error_ : pending_error();
    if (error != 0) return std::exchange(on_event_, {})(error);
    const SocketAddress peer = SocketAddress::of_peer(socket_.get());
    // Asio may report readiness that belonged to a socket that has just been closed.
    if (peer.family() == AF_UNSPEC) return await_connection();
    // Where nobody listens on an ephemeral port of this host, the kernel may pick it as the source too: a TCP
    // self-connect.
    const SocketAddress own = local_address();
    const bool to_itself = peer.port() == own.port() && peer.as_ipv6() == own.as_ipv6();
    if (to_itself) {
      const linger reset{.l_onoff = 1, .l_linger = 0};  // TIME_WAIT would keep the port from the next try.
      setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
    std::exchange(on_event_, {})(to_itself ? ECONNREFUSED : 0);
  });
}

void Stream::when_readable(std::function<void(int error)> action) {
  on_event_ = std::move(action);
  await_byte();
}

void Stream::await_byte() {
  watch().when_readable([this] {
    if (fill(1) == Fill::incomplete) return await_byte();
    std::exchange(on_event_, {})(int{read_error_});
  });
}

// Never past `size`: what follows the handshake may be the software device's.
Stream::Fill Stream::fill(std::size_t size) {
  if (filled_ >= size) return Fill::complete;
  const std::span<std::byte> room = std::span(input_).first(size).subspan(filled_);
  // Files come with the first bytes of a message.
  const long count = unix_ && size == header_size
                         ? unix_socket::receive(socket_, room, unix_->peer.files, unix_->peer.lost_files)
                         : socket_io::receive(socket_.get(), room);
  if (socket_io::would_block(count)) return Fill::incomplete;
  if (count < 0 && errno != ECONNRESET) read_error_ = errno;
  if (count <= 0) return Fill::closed;
  filled_ += static_cast<std::size_t>(count);
  return filled_ == size ? Fill::complete : Fill::incomplete;
}

void Stream::read_message(OnMessage action) {
  on_message_ = std::move(action);
  await_message();
}

void Stream::await_message() {
  watch().when_readable([this] {
    std::optional<Message> message;
    try {
      message = take_message();
    } catch (const std::exception& error) {
      return std::exchange(on_message_, {})(std::nullopt, cause_of(error));
    }
    if (!message) return await_message();
    std::exchange(on_message_, {})(std::move(message), {});
  });
}

std::optional<Message> Stream::take_message() {
  const Header header = std::span(input_).first<header_size>();
  std::size_t size = 0;
  Fill progress = fill(header_size);
  if (progress == Fill::complete) {
    size = private_data_size(header);
    progress = fill(header_size + size);
  }
  if (progress == Fill::incomplete) return std::nullopt;
  if (progress == Fill::closed) {
    throw std::runtime_error(has_lost_contact() ? host_is_silent
                                                : "the peer closed the connection during the handshake");
  }

  const auto decoded = [&] { return decode(header, std::span(input_).first(filled_).last(size)); };
  Message message = decoded();
  if (message.operation == Operation::request && !message.extension &&
      fill(filled_ + legacy_header_extra) == Fill::complete) {
    message = decoded();
  }
  if (unix_) message.queue_pair.local = std::exchange(unix_->peer, {.process = unix_->peer.process});
  filled_ = 0;
  return message;
}

void Stream::read_rtu(std::function<void(std::optional<ShortMessage> message)> action) {
  on_rtu_ = std::move(action);
  await_rtu();
}

void Stream::await_rtu() {
  watch().when_readable([this] {
    ShortMessage message{};
    const Fill progress = fill(message.size());
    if (progress == Fill::incomplete) return await_rtu();
    std::memcpy(message.data(), input_.data(), message.size());
    filled_ = 0;
    std::exchange(on_rtu_, {})(progress == Fill::complete ? std::optional(message) : std::nullopt);
  });
}

// A socket that has carried nothing but the handshake always has room for a message.
void Stream::send(const Message& message) {
  if (unix_ && message.queue_pair.local)
    return send_with_files(encode(message), message.queue_pair.local->files);
  socket_io::send(socket_.get(), encode(message));
}

// A user may have only `ulimit -n` descriptors under way, and the kernel does not say when there are fewer.
void Stream::send_with_files(std::vector<std::byte> bytes, std::vector<SharedDescriptor> files) {
  if (unix_socket::send(socket_, bytes, files) >= 0) return;
  if (errno != ETOOMANYREFS) {
    shutdown(socket_.get(), SHUT_RDWR);  // So that the next read fails, whatever the cause.
    return;
  }
  delayed_send_.emplace(
      thread_, unix_->send_backoff.next(),
      [this, bytes = std::move(bytes), files = std::move(files)] { send_with_files(bytes, files); });
}

void Stream::send(const ShortMessage& message) noexcept {
  socket_io::send(socket_.get(), std::as_bytes(std::span(message)));
}

bool Stream::hand_over(Connectable& queue_pair) {
  watch_.reset();
  queue_pair.start(socket_);
  return !socket_;
}

}  // namespace dapl::scm
