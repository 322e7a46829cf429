// The socket-CM provider: queue pairs of either device, connected by a handshake over a socket.

#include "common/util/error.hpp"
#include "common/util/settings.hpp"
#include "common/util/words.hpp"
#include "dapl/api/data_path.hpp"
#include "dapl/soft/data_path.hpp"
#include "dapl/soft/device.hpp"
#include "dapl/verbs/data_path.hpp"
#include "dapl/verbs/device.hpp"
#include "dapl/verbs/port.hpp"
#include "provider_scm/connection.hpp"
#include "provider_scm/ia_address.hpp"
#include "provider_scm/listener.hpp"
#include "provider_scm/sa/path_resolver.hpp"

namespace dapl {
namespace scm {
namespace {

sa::PidGuarded<sa::PathResolver> path_resolver_for(const Device& device) {
  auto port = setting::service_level.is_auto() ? device.infiniband_port() : std::nullopt;
  if (!port) return nullptr;
  return sa::PathResolver::create(std::move(*port), static_cast<std::uint16_t>(setting::partition_key.get()),
                                  sa::response_timeout);
}

class SocketConnectionManager final : public ConnectionManager {
 public:
  SocketConnectionManager(CmThread& thread, const AddressChoice& own, const std::string& port_reason,
                          const Device& device)
      : paths_(path_resolver_for(device)),
        context_{.thread = thread,
                 .address = own.address,
                 .handshake_timeout = std::chrono::milliseconds(setting::handshake_timeout.get()),
                 .silence_timeout = std::chrono::seconds(setting::silence_timeout.get()),
                 .paths = paths_.get(),
                 .prefers_unix_sockets = device.info().shares_memory},
        info_{.name = "SCM",
              .address = own.address,
              .address_reason = own.reason,
              .port_reason = port_reason,
              .max_connect_data = max_private_data,
              .max_accept_data = max_private_data,
              .max_reject_data = max_private_data,
              .serves_datagrams = true},
        device_(device.info().kind) {}

  [[nodiscard]] const ConnectionManagerInfo& info() const override { return info_; }
  [[nodiscard]] std::uint16_t port_for(DAT_CONN_QUAL qualifier) const override { return port_of(qualifier); }
  [[nodiscard]] DAT_CONN_QUAL qualifier_for(std::uint16_t port) const override {
    return static_cast<std::uint16_t>(port - port_of(0));
  }

  std::unique_ptr<Listener> listen(DAT_CONN_QUAL qualifier, Listener::Observer& observer) override {
    return std::make_unique<SocketListener>(context_, context_.address, qualifier, device_, observer);
  }

  std::unique_ptr<Connection> connect(Connectable& queue_pair, const IaAddress& peer, DAT_CONN_QUAL qualifier,
                                      PrivateData data, Connection::Observer& observer) override {
    return std::make_unique<ActiveConnection>(context_, queue_pair, observer, peer.ip(),
                                              Extension{device_, qualifier}, data);
  }

 private:
  sa::PidGuarded<sa::PathResolver> paths_;
  Context context_;
  ConnectionManagerInfo info_;
  DeviceKind device_;
};

[[noreturn]] void refuse_device_string(const DeviceString& words) {
  throw Error(failure(DAT_INVALID_PARAMETER),
              text("the device string \"{}{}interfaces, addresses or subnets, with commas and no blanks",
                   joined(words),
                   R"(" is not "DEVICE PORT", "auto PORT", "soft auto" or "soft LIST", where LIST has )"),
              FailureCause::bad_device_string);
}

bool names_soft_device(const DeviceString& words) { return !words.empty() && lower_case(words[0]) == "soft"; }

}  // namespace
}  // namespace scm

void api::add_data_path(DAT_PROVIDER& table, const DeviceString& words) {
  scm::names_soft_device(words) ? add_data_path_of<soft::DataPath>(table)
                                : add_data_path_of<verbs::DataPath>(table);
}

Backend open_backend(const DeviceString& words, CmThread& thread, BackendObserver& observer) {
  if (words.size() > 2) scm::refuse_device_string(words);

  AddressChoice own;
  std::string port_reason;
  std::unique_ptr<Device> device;
  if (scm::names_soft_device(words)) {
    own = scm::address_for_soft(words.size() > 1 ? words[1] : "auto");
    device = soft::open_device(own.address);
  } else {
    const std::optional<unsigned> number = verbs::port_number_in(words);
    if (!number) scm::refuse_device_string(words);
    verbs::OpenedPort port = verbs::open_ib_transport_port(words[0], *number);
    port_reason = port.reason;
    own = scm::address_for_verbs();
    device = verbs::open_device(std::move(port), own.address, observer);
  }
  auto connections = std::make_unique<scm::SocketConnectionManager>(thread, own, port_reason, *device);
  return {std::move(device), std::move(connections)};
}

}  // namespace dapl
