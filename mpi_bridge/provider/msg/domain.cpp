#include "mpi_bridge/provider/msg/domain.hpp"

#include "mpi_bridge/provider/msg/endpoint.hpp"
#include "mpi_bridge/provider/offers.hpp"

namespace dapl::bridge::msg {
namespace {

constinit fi_ops_domain domain_operations = table<fi_ops_domain>([](fi_ops_domain& ops) {
  ops.cq_open = [](fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue, void* context) {
    return at_boundary([&] { *queue = new CompletionQueue(Domain::of(domain), *attributes, context); });
  };
  ops.endpoint = [](fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
    return at_boundary([&] { *endpoint = Endpoint::open(Domain::of(domain), *info, context); });
  };
  ops.srx_ctx = [](fid_domain* domain, fi_rx_attr* attributes, fid_ep** receives, void* context) {
    return at_boundary(
        [&] { *receives = SharedReceives::open(Domain::of(domain), given(attributes), context); });
  };
  ops.av_open = unsupported;
  ops.scalable_ep = unsupported;
  ops.cntr_open = unsupported;
  ops.poll_open = unsupported;
  ops.stx_ctx = unsupported;
  ops.query_atomic = unsupported;
  ops.query_collective = unsupported;
});

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : bridge::Domain(fabric, domain_operations, context), is_under_rxm_(is_for_utility_provider(info)) {}

std::size_t Domain::depth_for(std::size_t wanted) const {
  require(wanted <= fabric().entry().max_depth, FI_EINVAL, "the adapter's queues are not that long");
  return wanted != 0 ? wanted : default_depth;
}

}  // namespace dapl::bridge::msg
