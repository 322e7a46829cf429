// The bridge under ofi_rxm, as MPIs have it.

#include "test/mpi/harness.hpp"

namespace dapl::test {
namespace {

/// An FI_EP_RDM endpoint, with all that it needs.
struct RdmSide {
  RdmSide() {
    const Info hints = good_hints();
    hints->ep_attr->type = FI_EP_RDM;
    info = offer_for(*hints);
    REQUIRE(info);
    fi_av_attr of_addresses{};
    fi_cq_attr of_completions{};
    of_completions.format = FI_CQ_FORMAT_CONTEXT;

    fabric = opened<fid_fabric>([&](auto made) { return fi_fabric(info->fabric_attr, made, nullptr); });
    domain =
        opened<fid_domain>([&](auto made) { return fi_domain(fabric.get(), info.get(), made, nullptr); });
    region = opened<fid_mr>([&](auto made) {
      return fi_mr_reg(domain.get(), &memory, sizeof memory, FI_REMOTE_WRITE, 0, 0, 0, made, nullptr);
    });
    addresses =
        opened<fid_av>([&](auto made) { return fi_av_open(domain.get(), &of_addresses, made, nullptr); });
    completions =
        opened<fid_cq>([&](auto made) { return fi_cq_open(domain.get(), &of_completions, made, nullptr); });
    endpoint =
        opened<fid_ep>([&](auto made) { return fi_endpoint(domain.get(), info.get(), made, nullptr); });
    REQUIRE(fi_ep_bind(endpoint.get(), &addresses->fid, 0) == 0);
    REQUIRE(fi_ep_bind(endpoint.get(), &completions->fid, FI_TRANSMIT | FI_RECV) == 0);
    REQUIRE(fi_enable(endpoint.get()) == 0);
  }

  [[nodiscard]] fi_addr_t address_of(const RdmSide& peer) const {
    sockaddr_storage name{};
    std::size_t size = sizeof name;
    fi_addr_t address = FI_ADDR_UNSPEC;
    REQUIRE(fi_getname(&peer.endpoint->fid, &name, &size) == 0);
    REQUIRE(fi_av_insert(addresses.get(), &name, 1, &address, 0, nullptr) == 1);
    return address;
  }

  /// Reading the CQ also drives ofi_rxm's connection set-up.
  [[nodiscard]] ssize_t read() const {
    fi_cq_entry entry{};
    return fi_cq_read(completions.get(), &entry, 1);
  }

  std::uint64_t memory = 0;
  Info info;
  Open<fid_fabric> fabric;
  Open<fid_domain> domain;
  Open<fid_mr> region;
  Open<fid_av> addresses;
  Open<fid_cq> completions;
  Open<fid_ep> endpoint;
};

}  // namespace

TEST_CASE("under ofi_rxm, an inject that fails gives the program an error entry") {
  const RdmSide client;
  const RdmSide server;
  const fi_addr_t peer = client.address_of(server);
  const std::uint64_t outside = reinterpret_cast<std::uintptr_t>(&server.memory) + sizeof server.memory;
  REQUIRE(eventually([&] {
    return server.read() == -FI_EAGAIN && client.read() == -FI_EAGAIN &&
           fi_inject_write(client.endpoint.get(), "x", 1, peer, outside, fi_mr_key(server.region.get())) == 0;
  }));
  REQUIRE(eventually([&] { return client.read() == -FI_EAVAIL; }));
  fi_cq_err_entry failure{};
  REQUIRE(fi_cq_readerr(client.completions.get(), &failure, 0) == 1);
  CHECK((failure.op_context == nullptr && failure.err == FI_EACCES));
}

}  // namespace dapl::test
