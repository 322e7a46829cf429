// The ucm provider: verbs queue pairs, connected by datagrams over one UD queue pair for each HCA.

#include <cstring>

#include "common/sys/random.hpp"
#include "common/util/settings.hpp"
#include "common/util/words.hpp"
#include "dapl/api/data_path.hpp"
#include "dapl/verbs/data_path.hpp"
#include "provider_ucm/cm_queue_pair.hpp"
#include "provider_ucm/protocol/protocol.hpp"

namespace dapl {
namespace ucm {
namespace {

class DatagramConnectionManager final : public ConnectionManager, Alarm {
 public:
  DatagramConnectionManager(CmThread& thread, verbs::PortDevice& device, const std::string& port_reason,
                            const Options& options, BackendObserver& observer)
      : thread_(thread),
        queue_pair_(thread, device, options, observer,
                    [this](std::span<const std::byte> datagram) { protocol_.on_datagram(datagram); }),
        protocol_(options, queue_pair_, *this, observer, random_value<std::uint32_t>()),
        info_{.name = "UCM",
              .address = IaAddress(queue_pair_.ia_address_of(queue_pair_.address())),
              .address_reason = "it names this process's own queue pair, so each process has another",
              .port_reason = port_reason,
              .max_connect_data = max_private_data,
              .max_accept_data = max_private_data,
              .max_reject_data = max_private_data,
              .serves_datagrams = true} {}

  [[nodiscard]] const ConnectionManagerInfo& info() const override { return info_; }
  [[nodiscard]] std::uint16_t port_for(DAT_CONN_QUAL qualifier) const override { return port_of(qualifier); }
  [[nodiscard]] DAT_CONN_QUAL qualifier_for(std::uint16_t port) const override { return port; }

  // The reference ignores the family, so a program that builds an address may leave it 0.
  [[nodiscard]] IaAddress address_from(const sockaddr& address) const override {
    if (address.sa_family != AF_INET6 && address.sa_family != AF_UNSPEC) {
      throw Error(failure(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED),
                  "a ucm entry takes no IP address, but the one that the peer gets from dat_ia_query");
    }
    sockaddr_in6 whole{};
    std::memcpy(&whole, &address, sizeof whole);
    return IaAddress(UcmAddress::from(whole));
  }

  std::unique_ptr<Listener> listen(DAT_CONN_QUAL qualifier, Listener::Observer& observer) override {
    return protocol_.listen(qualifier, observer);
  }

  std::unique_ptr<Connection> connect(Connectable& queue_pair, const IaAddress& peer, DAT_CONN_QUAL qualifier,
                                      PrivateData data, Connection::Observer& observer) override {
    return protocol_.connect(queue_pair, peer.ucm(), qualifier, data, observer);
  }

  bool drain() noexcept override { return !protocol_.awaits_dreps() && queue_pair_.drain(); }

 private:
  [[nodiscard]] Clock::time_point now() const noexcept override { return Clock::now(); }
  void set_alarm(Clock::time_point time) noexcept override {
    alarm_.emplace(thread_, std::chrono::ceil<std::chrono::microseconds>(time - now()),
                   [this] { protocol_.on_alarm(); });
  }

  CmThread& thread_;
  CmQueuePair queue_pair_;
  Protocol protocol_;
  ConnectionManagerInfo info_;
  std::optional<CmThread::Timer> alarm_;
};

}  // namespace
}  // namespace ucm

void api::add_data_path(DAT_PROVIDER& table, const DeviceString& /*words*/) {
  add_data_path_of<verbs::DataPath>(table);
}

Backend open_backend(const DeviceString& words, CmThread& thread, BackendObserver& observer) {
  const std::optional<unsigned> number = verbs::port_number_in(words);
  if (!number || lower_case(words[0]) == "soft") {
    throw Error(failure(DAT_INVALID_PARAMETER),
                text(R"(the device string "{}" is not "DEVICE PORT" or "auto PORT" of an RDMA adapter)",
                     joined(words)),
                FailureCause::bad_device_string);
  }
  verbs::OpenedPort port = verbs::open_ib_transport_port(words[0], *number);
  const std::string port_reason = port.reason;
  std::unique_ptr<verbs::PortDevice> device = verbs::open_device(std::move(port), SocketAddress(), observer);
  if (!device->info().has_datagrams) {
    throw Error(failure(DAT_MODEL_NOT_SUPPORTED),
                text("{} has no datagram queue pairs, so it needs an scm or cma entry", device->info().name),
                FailureCause::bad_device_string);
  }
  if (setting::service_level.is_auto() && device->infiniband_port()) {
    log(Log::warnings, "ucm does not ask the subnet administrator, so {}=auto gives service level 0",
        setting::service_level.name());
  }
  auto connections = std::make_unique<ucm::DatagramConnectionManager>(
      thread, *device, port_reason, ucm::Options::from_settings(), observer);
  return {std::move(device), std::move(connections)};
}

}  // namespace dapl
