#include "mpi_bridge/provider/rdm/domain.hpp"

#include <sys/epoll.h>

#include "mpi_bridge/provider/rdm/atomics.hpp"
#include "mpi_bridge/provider/rdm/endpoint.hpp"
#include "mpi_bridge/provider/rdm/poll_set.hpp"

namespace dapl::bridge::rdm {
namespace {

constinit fi_ops_domain domain_operations = table<fi_ops_domain>([](fi_ops_domain& ops) {
  ops.av_open = [](fid_domain* domain, fi_av_attr* attributes, fid_av** vector, void* context) {
    return at_boundary([&] { *vector = new AddressVector(Domain::of(domain), *attributes, context); });
  };
  ops.cq_open = [](fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue, void* context) {
    return at_boundary([&] { *queue = new CompletionQueue(Domain::of(domain), *attributes, context); });
  };
  ops.cntr_open = [](fid_domain* domain, fi_cntr_attr* attributes, fid_cntr** counter, void* context) {
    return at_boundary([&] { *counter = new Counter(Domain::of(domain), *attributes, context); });
  };
  ops.endpoint = [](fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
    return at_boundary([&] { *endpoint = new Endpoint(Domain::of(domain), *info, context); });
  };
  ops.poll_open = [](fid_domain* domain, fi_poll_attr* attributes, fid_poll** set) {
    return at_boundary([&] { *set = new PollSet(Domain::of(domain), *attributes); });
  };
  ops.query_atomic = [](fid_domain*, fi_datatype datatype, fi_op operation, fi_atomic_attr* attributes,
                        std::uint64_t flags) {
    if ((flags & ~(FI_FETCH_ATOMIC | FI_COMPARE_ATOMIC)) != 0 ||
        flags == (FI_FETCH_ATOMIC | FI_COMPARE_ATOMIC))
      return flags == FI_TAGGED ? -FI_EOPNOTSUPP : -FI_EBADFLAGS;
    const AtomicCall call = flags == 0                 ? AtomicCall::plain
                            : flags == FI_FETCH_ATOMIC ? AtomicCall::fetch
                                                       : AtomicCall::compare;
    const std::size_t size = atomic_size(call, datatype, operation);
    if (size == 0) return -FI_EOPNOTSUPP;
    if (attributes != nullptr) *attributes = {.count = max_atomic_bytes / size, .size = size};
    return 0;
  };
  ops.scalable_ep = unsupported;
  ops.stx_ctx = unsupported;
  ops.srx_ctx = unsupported;
  ops.query_collective = unsupported;
});

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : bridge::Domain(fabric, domain_operations, context), registrations_(*this), engine_(*this) {
  if (given(info.domain_attr).data_progress != FI_PROGRESS_AUTO) return;
  progress_thread_.emplace("dapl-fi-data");
  watch_.emplace(*progress_thread_, static_cast<Handler&>(*this), engine_.completions().descriptor(),
                 EPOLLIN);
  on_ready();
}

void Domain::on_ready() noexcept {
  const std::lock_guard guard(engine_.lock());
  engine_.arm();
}

}  // namespace dapl::bridge::rdm
