#include "provider_scm/listener.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "common/util/error.hpp"
#include "provider_scm/connection.hpp"

namespace dapl::scm {
namespace {

/// A real peer sends its request at once. At the limit of pending sockets, one that is older than this is
/// dropped.
constexpr std::chrono::seconds request_grace_period{1};

/// Sockets that have sent no request must leave descriptors for real connections.
std::size_t max_pending_sockets() {
  constexpr rlim_t least = 128;
  constexpr rlim_t most = 4096;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp(descriptors.rlim_cur / 2, least, most);
}

class SocketRequest final : public IncomingRequest {
 public:
  SocketRequest(const Context& context, std::unique_ptr<Stream> stream, const SocketAddress& peer,
                Message message)
      : context_(context), stream_(std::move(stream)), peer_(peer), message_(std::move(message)) {}

  ~SocketRequest() override {
    if (stream_) send_reject(*stream_, message_.device(), RejectReason::unspecified);
  }

  [[nodiscard]] IaAddress peer() const override { return peer_; }
  [[nodiscard]] PrivateData private_data() const override { return message_.private_data; }
  [[nodiscard]] bool is_datagram() const override { return message_.queue_pair.is_datagram; }

  std::unique_ptr<Connection> accept(Connectable& queue_pair, PrivateData data,
                                     Connection::Observer& observer) override {
    auto connection = std::make_unique<PassiveConnection>(context_, queue_pair, observer);
    connection->accept(std::move(stream_), message_, data);
    return connection;
  }

  void reject(PrivateData data) override {
    stream_->send({.operation = Operation::consumer_reject, .private_data = {data.begin(), data.end()}});
    stream_.reset();
  }

 private:
  const Context& context_;
  std::unique_ptr<Stream> stream_;  // Null after an accept or a reject.
  SocketAddress peer_;
  Message message_;
};

/// Empty where a sandbox allows no Unix sockets.
Descriptor listen_locally(const SocketAddress& address, DAT_CONN_QUAL qualifier) {
  Descriptor socket = Descriptor::try_stream_socket(AF_UNIX);
  const unix_socket::AbstractAddress name = unix_address_of(address);
  if (socket && bind(socket.get(), name.get(), name.size()) == 0 && listen(socket.get(), SOMAXCONN) == 0)
    return socket;
  if (errno == EPERM || errno == EACCES || errno == EAFNOSUPPORT) return {};
  throw cannot_listen(address, qualifier, errno);
}

Descriptor listen_on(const SocketAddress& address, DAT_CONN_QUAL qualifier) {
  Descriptor socket = Descriptor::stream_socket(address.family());
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(socket.get(), address.get(), address.size()) == 0 && listen(socket.get(), SOMAXCONN) == 0)
    return socket;
  throw cannot_listen(address, qualifier, errno);
}

}  // namespace

SocketListener::SocketListener(const Context& context, const SocketAddress& address, DAT_CONN_QUAL qualifier,
                               DeviceKind device, Observer& observer)
    : context_(context),
      max_pending_(max_pending_sockets()),
      qualifier_(qualifier),
      device_(device),
      observer_(observer),
      address_(address.with_port(port_of(qualifier))) {
  if (address_.port() == 0) throw cannot_listen(address_, qualifier, 0);
  // First, so that whoever reaches the TCP port can find this too.
  if (Descriptor socket = context.prefers_unix_sockets ? listen_locally(address_, qualifier) : Descriptor())
    await_sockets(unix_.emplace(context.thread, std::move(socket)));
  await_sockets(tcp_.emplace(context.thread, listen_on(address_, qualifier)));
}

void SocketListener::await_sockets(ListeningSocket& listening) {
  listening.watch.when_readable([this, &listening] {
    try {
      if (accept_sockets(listening)) return await_sockets(listening);
    } catch (const std::exception& error) {
      if (!std::exchange(shortage_reported_, true))
        log(Log::errors, "{}: qualifier {}: {}", observer_.entry_name(), qualifier_, cause_of(error));
    }
    // The listening socket stays readable, so waiting for it would spin.
    listening.pause.emplace(context_.thread, std::chrono::milliseconds(50),
                            [this, &listening] { await_sockets(listening); });
  });
}

bool SocketListener::accept_sockets(ListeningSocket& listening) {
  constexpr int batch = 32;  // So that handshakes in progress are not starved.
  for (int count = 0; count < batch; ++count) {
    const bool full = pending_.size() == max_pending_;
    if (full && pending_.front().stream->age() < request_grace_period) return false;
    if (Descriptor socket = listening.descriptor.accept()) {
      await_request(std::move(socket), unix_ && &listening == &*unix_);
      if (pending_.size() > max_pending_) pending_.pop_front();
      shortage_reported_ = false;
    } else if (errno == EAGAIN) {
      break;
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
      throw os_error("accept a connection");
    }  // Any other error concerns only that connection.
  }
  return true;
}

void SocketListener::await_request(Descriptor socket, bool is_unix) {
  PendingSockets node(1);  // Spliced into `pending_` once nothing can throw.
  const auto pending = node.begin();
  if (is_unix) {
    const std::optional<pid_t> process = unix_socket::same_users_peer(socket);
    if (!process) return;  // Another user's process finds that out too, and takes TCP.
    pending->address = address_.with_port(0);
    pending->stream = std::make_unique<Stream>(context_, std::move(socket), address_, *process);
  } else {
    pending->address = SocketAddress::of_peer(socket.get());
    pending->stream = std::make_unique<Stream>(context_, std::move(socket));
  }
  pending->timeout.emplace(context_.thread, context_.handshake_timeout,
                           [this, pending] { pending_.erase(pending); });
  pending->stream->read_message([this, pending](std::optional<Message> message, std::string_view problem) {
    if (message && message->operation == Operation::request) return on_request(pending, std::move(*message));
    // Health checks connect and close all day.
    log(pending->stream->has_read_anything() ? Log::warnings : Log::connections,
        "{}: qualifier {}: dropped {}: {}", observer_.entry_name(), qualifier_, pending->address,
        message ? "it sent no request" : problem);
    pending_.erase(pending);
  });
  pending_.splice(pending_.end(), node);
}

void SocketListener::on_request(PendingSockets::iterator pending, Message request) {
  std::unique_ptr<Stream> stream = std::move(pending->stream);
  const SocketAddress peer = stream->is_unix() ? request.sender : pending->address;
  pending_.erase(pending);

  const auto reject = [&](RejectReason reject_reason, const std::string& cause) {
    log(Log::warnings, "{}: connection from {}, qualifier {}: {}", observer_.entry_name(), peer, qualifier_,
        cause);
    send_reject(*stream, device_, reject_reason);
  };
  if (request.device() != device_)
    return reject(RejectReason::other_device, device_mismatch(device_, request.device()));
  if (request.extension && request.extension->qualifier != qualifier_) {
    return reject(RejectReason::other_qualifier,
                  text("refused: it is for {}, which has the same TCP port", request.extension->qualifier));
  }
  observer_.on_request(
      std::make_unique<SocketRequest>(context_, std::move(stream), peer, std::move(request)));
}

}  // namespace dapl::scm
