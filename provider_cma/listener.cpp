#include "provider_cma/listener.hpp"

#include "common/sys/fd_creation_guard.hpp"
#include "common/util/error.hpp"
#include "provider_cma/connection.hpp"

namespace dapl::cma {
namespace {

/// Destroying an unanswered request makes the kernel send a REJ without data, which counts as a provider
/// reject.
class CmRequest final : public IncomingRequest {
 public:
  CmRequest(Channel& channel, Event event)
      : channel_(channel),
        event_(std::move(event)),
        peer_(SocketAddress::copy_of(rdma_get_peer_addr(event_.request.get())).value_or(SocketAddress())) {}

  [[nodiscard]] IaAddress peer() const override { return peer_; }
  [[nodiscard]] PrivateData private_data() const override { return event_.private_data(); }

  std::unique_ptr<Connection> accept(Connectable& queue_pair, PrivateData data,
                                     Connection::Observer& observer) override {
    auto connection = std::make_unique<PassiveConnection>(channel_, queue_pair, observer);
    connection->accept(event_, data);
    return connection;
  }

  void reject(PrivateData data) override {
    const Bytes message = encode_reject(data);
    // rdma_reject fails only if the peer has given up.
    rdma_reject(event_.request.get(), message.data(), static_cast<std::uint8_t>(message.size()));
  }

 private:
  Channel& channel_;
  Event event_;
  SocketAddress peer_;
};

}  // namespace

CmListener::CmListener(Channel& channel, const SocketAddress& address, DAT_CONN_QUAL qualifier,
                       Observer& observer)
    : channel_(channel),
      address_(address.with_port(port_of(qualifier))),
      qualifier_(qualifier),
      observer_(observer) {
  listen();
}

void CmListener::listen() {
  id_.reset();
  if (address_.port() == 0) throw cannot_listen(address_, qualifier_, 0);
  id_ = channel_.create_id(*this);
  const FdCreationGuard creating_fds;
  constexpr int default_backlog = 0;
  if (rdma_bind_addr(id_.get(), address_.get()) != 0 || rdma_listen(id_.get(), default_backlog) != 0) {
    throw cannot_listen(address_, qualifier_, errno);
  }
}

void CmListener::on_event(Event& event) {
  // The id is tied to the port that had the address before.
  if (event.type == RDMA_CM_EVENT_ADDR_CHANGE) return listen();
  if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) return id_.reset();
  if (event.type != RDMA_CM_EVENT_CONNECT_REQUEST) return;

  const auto asked = take_qualifier({event.data.data(), event.data.size()}, address_.port());
  auto request = std::make_unique<CmRequest>(channel_, std::move(event));
  if (asked.value_or(qualifier_) == qualifier_) return observer_.on_request(std::move(request));
  log(Log::warnings, "{}: connection from {}, qualifier {}: refused: it is for {}, which has the same port",
      observer_.entry_name(), request->peer(), qualifier_, asked.value_or(qualifier_));
}

}  // namespace dapl::cma
