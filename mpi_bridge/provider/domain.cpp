#include "mpi_bridge/provider/domain.hpp"

#include "mpi_bridge/provider/completion_queue.hpp"
#include "mpi_bridge/provider/endpoint.hpp"

namespace dapl::bridge {
namespace {

class MemoryRegion : public Object<MemoryRegion, fid_mr, FI_CLASS_MR> {
 public:
  MemoryRegion(Domain& domain, const iovec& memory, std::uint64_t access, void* context)
      : Object(context), domain_(&domain), registration_(domain, memory.iov_base, memory.iov_len, access) {
    mem_desc = reinterpret_cast<void*>(std::uintptr_t{registration_.lkey()});
    key = registration_.rkey();
  }

 private:
  UseRef<Domain> domain_;
  Registration registration_;
};

// The keys are the device's and addresses are virtual, so a requested key and an offset mean nothing.
int register_memory(fid_t domain, const iovec* parts, std::size_t count, std::uint64_t access,
                    std::uint64_t /*offset*/, std::uint64_t /*key*/, std::uint64_t /*flags*/, fid_mr** region,
                    void* context) {
  return at_boundary([&] {
    require(count <= 1, FI_EINVAL, "a memory region has one part");
    *region = new MemoryRegion(Domain::of(domain), count == 1 ? *parts : iovec{}, access, context);
  });
}

constinit fi_ops_mr memory_operations = table<fi_ops_mr>([](fi_ops_mr& ops) {
  ops.regv = register_memory;
  ops.reg = [](fid_t domain, const void* memory, std::size_t size, std::uint64_t access, std::uint64_t offset,
               std::uint64_t key, std::uint64_t flags, fid_mr** region, void* context) {
    const iovec part{const_cast<void*>(memory), size};
    return register_memory(domain, &part, 1, access, offset, key, flags, region, context);
  };
  ops.regattr = [](fid_t domain, const fi_mr_attr* wanted, std::uint64_t flags, fid_mr** region) {
    return register_memory(domain, wanted->mr_iov, wanted->iov_count, wanted->access, wanted->offset,
                           wanted->requested_key, flags, region, wanted->context);
  };
});

constinit fi_ops_domain domain_operations = table<fi_ops_domain>([](fi_ops_domain& ops) {
  ops.cq_open = [](fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue, void* context) {
    return at_boundary([&] { *queue = new CompletionQueue(Domain::of(domain), *attributes, context); });
  };
  ops.endpoint = [](fid_domain* domain, fi_info* info, fid_ep** endpoint, void* context) {
    return at_boundary([&] { *endpoint = Endpoint::open(Domain::of(domain), *info, context); });
  };
  ops.av_open = unsupported;
  ops.scalable_ep = unsupported;
  ops.cntr_open = unsupported;
  ops.poll_open = unsupported;
  ops.stx_ctx = unsupported;
  ops.srx_ctx = unsupported;
  ops.query_atomic = unsupported;
  ops.query_collective = unsupported;
});

/// No write right unless it is asked for: what is sent may be read-only memory.
DAT_MEM_PRIV_FLAGS rights_for(std::uint64_t access) {
  unsigned rights = DAT_MEM_PRIV_LOCAL_READ_FLAG;
  if ((access & (FI_RECV | FI_READ | FI_REMOTE_WRITE)) != 0) rights |= DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
  if ((access & FI_REMOTE_READ) != 0) rights |= DAT_MEM_PRIV_REMOTE_READ_FLAG;
  if ((access & FI_REMOTE_WRITE) != 0) rights |= DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
  return static_cast<DAT_MEM_PRIV_FLAGS>(rights);
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : Object(context), fabric_(&fabric), is_under_rxm_(is_for_utility_provider(info)) {
  ops = &domain_operations;
  mr = &memory_operations;
  DAT_PZ_HANDLE zone = DAT_HANDLE_NULL;
  check(dat_pz_create(fabric.adapter(), &zone), "create a protection zone");
  zone_.reset(zone);
}

Registration::Registration(const Domain& domain, const void* memory, std::size_t size, std::uint64_t access) {
  if (size == 0) return;
  DAT_LMR_HANDLE region = DAT_HANDLE_NULL;
  check(dat_lmr_create(domain.fabric().adapter(), DAT_MEM_TYPE_VIRTUAL, {.for_va = const_cast<void*>(memory)},
                       size, domain.zone(), rights_for(access), DAT_VA_TYPE_VA, &region, &lkey_, &rkey_,
                       nullptr, nullptr),
        "register memory");
  region_.reset(region);
}

}  // namespace dapl::bridge
