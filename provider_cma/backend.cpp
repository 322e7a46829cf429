// The rdma_cm provider: verbs queue pairs, connected by the kernel's connection manager.

#include "common/sys/net/interfaces.hpp"
#include "common/sys/rdma_ports.hpp"
#include "common/util/error.hpp"
#include "dapl/api/data_path.hpp"
#include "dapl/verbs/data_path.hpp"
#include "dapl/verbs/device.hpp"
#include "provider_cma/connection.hpp"
#include "provider_cma/ia_address.hpp"
#include "provider_cma/listener.hpp"

namespace dapl {
namespace cma {
namespace {

/// librdmacm gives nearly the same errno value for every address that it cannot use.
Error bind_error(const SocketAddress& address) {
  constexpr DAT_RETURN code = failure(DAT_INVALID_ADDRESS);
  const auto holder = interface_with(address);
  if (!holder)
    return Error::quiet(code, text("{} is not an address of this host", address), FailureCause::no_interface);
  const std::string subject = text("{} of the interface {}", address, holder->label);
  const auto port = rdma_port_of(holder->label);
  if (!port) return Error::quiet(code, subject + " is not on an RDMA device", FailureCause::not_rdma);
  verbs::open_port(port->device, port->number);  // Throws if the device is at fault.
  return {
      code,
      text("rdma_cm does not take {}; port {} of {} is {}", subject, port->number, port->device, port->state),
      port->state == "ACTIVE" ? FailureCause::other : FailureCause::port_down};
}

class RdmaConnectionManager final : public ConnectionManager, Channel::Handler {
 public:
  /// Binds to the first of `choices` that an RDMA device has.
  RdmaConnectionManager(CmThread& thread, const AddressChoices& choices, Device::Observer& observer)
      : observer_(observer), channel_(thread) {
    for (const AddressChoice& choice : choices) {
      SocketAddress address = choice.address;
      bound_id_ = channel_.create_id(*this);
      const int error = rdma_bind_addr(bound_id_.get(), address.get()) == 0 ? 0 : errno;
      if (error == 0 && bound_id_->verbs != nullptr) {
        info_.address = address;
        info_.address_reason = choice.reason;
        return;
      }
      if (error != 0 && error != ENODEV && error != EADDRNOTAVAIL && error != EACCES && error != ENOENT)
        throw os_error(text("bind {}", address), error);
    }
    throw bind_error(choices.front().address);
  }

  /// Not librdmacm's own context, which a forked child would share with its parent.
  [[nodiscard]] verbs::OpenedPort open_port() const {
    return verbs::open_port(ibv_get_device_name(bound_id_->verbs->device), bound_id_->port_num);
  }

  [[nodiscard]] const ConnectionManagerInfo& info() const override { return info_; }
  [[nodiscard]] std::uint16_t port_for(DAT_CONN_QUAL qualifier) const override { return port_of(qualifier); }
  [[nodiscard]] DAT_CONN_QUAL qualifier_for(std::uint16_t port) const override { return port; }

  std::unique_ptr<Listener> listen(DAT_CONN_QUAL qualifier, Listener::Observer& observer) override {
    return std::make_unique<CmListener>(channel_, info_.address.ip(), qualifier, observer);
  }

  std::unique_ptr<Connection> connect(Connectable& queue_pair, const IaAddress& peer, DAT_CONN_QUAL qualifier,
                                      PrivateData data, Connection::Observer& observer) override {
    return std::make_unique<ActiveConnection>(channel_, queue_pair, observer, settings_, bound_id_,
                                              info_.address.ip(), peer.ip(), encode_request(data, qualifier));
  }

 private:
  void on_event(Event& event) override {
    if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
      bound_id_.reset();
      observer_.on_async_error(Device::AsyncError::fatal, "the device has been removed");
    } else if (event.type == RDMA_CM_EVENT_ADDR_CHANGE) {
      observer_.on_async_error(Device::AsyncError::transient, "the IA's address has moved to another port");
    }
  }

  Device::Observer& observer_;
  ConnectionManagerInfo info_{.name = "CMA",
                              .address = {},
                              .address_reason = {},
                              .max_connect_data = max_connect_data,
                              .max_accept_data = max_accept_data,
                              .max_reject_data = max_reject_data,
                              .serves_datagrams = false};
  ResolveSettings settings_;
  Channel channel_;
  Id bound_id_;  // Bound to the IA's address, so that even an idle IA gets device and address events.
};

}  // namespace
}  // namespace cma

void api::add_data_path(DAT_PROVIDER& table, const DeviceString& /*words*/) {
  add_data_path_of<verbs::DataPath>(table);
}

// The device string's second word is 0 by convention, and is ignored.
Backend open_backend(const DeviceString& words, CmThread& thread, BackendObserver& observer) {
  if (words.size() > 1 && (words[0].ends_with(',') || words[1].starts_with(','))) {
    throw Error(failure(DAT_INVALID_PARAMETER), "a list in a device string must have no blanks",
                FailureCause::bad_device_string);
  }
  verbs::require_spare_descriptors();
  auto connections =
      std::make_unique<cma::RdmaConnectionManager>(thread, cma::addresses_for(words[0]), observer);
  auto device = verbs::open_device(connections->open_port(), connections->info().address.ip(), observer);
  return {std::move(device), std::move(connections)};
}

}  // namespace dapl
