#include "mpi_bridge/provider/domain.hpp"

namespace dapl::bridge {

class Domain::Region : public Object<Region, fid_mr, FI_CLASS_MR> {
 public:
  Region(Domain& domain, const iovec& memory, std::uint64_t access, void* context)
      : Object(context),
        domain_(&domain),
        memory_(memory),
        access_(access),
        registration_(domain, memory.iov_base, memory.iov_len, access) {
    mem_desc = reinterpret_cast<void*>(std::uintptr_t{registration_.lkey()});
    key = registration_.rkey();
    const std::lock_guard guard(domain.regions_mutex_);
    domain.regions_[key] = this;
  }

  ~Region() {
    const std::lock_guard guard(domain_->regions_mutex_);
    domain_->regions_.erase(key);
  }

  [[nodiscard]] bool allows(const fi_rma_iov& range, std::uint64_t access) const {
    const std::uint64_t offset = range.addr - address_of(memory_.iov_base);
    return (access & ~access_) == 0 && offset <= memory_.iov_len && range.len <= memory_.iov_len - offset;
  }

 private:
  UseRef<Domain> domain_;
  iovec memory_;
  std::uint64_t access_;
  Registration registration_;
};

namespace {

constexpr DAT_COUNT reads_in_flight = 16;

// The keys are the device's and addresses are virtual, so a requested key and an offset mean nothing.
int register_memory(fid_t domain, const iovec* parts, std::size_t count, std::uint64_t access,
                    std::uint64_t /*offset*/, std::uint64_t /*key*/, std::uint64_t /*flags*/, fid_mr** region,
                    void* context) {
  return at_boundary([&] {
    require(count <= 1, FI_EINVAL, "a memory region has one part");
    *region = new Domain::Region(Domain::of(domain), count == 1 ? *parts : iovec{}, access, context);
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

/// No write right unless it is asked for: what is sent may be read-only memory.
DAT_MEM_PRIV_FLAGS rights_for(std::uint64_t access, const Entry& entry) {
  if ((access & FI_READ) != 0 && entry.reads_need_remote_write) access |= FI_REMOTE_WRITE;
  unsigned rights = DAT_MEM_PRIV_LOCAL_READ_FLAG;
  if ((access & (FI_RECV | FI_READ | FI_REMOTE_WRITE)) != 0) rights |= DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
  if ((access & FI_REMOTE_READ) != 0) rights |= DAT_MEM_PRIV_REMOTE_READ_FLAG;
  if ((access & FI_REMOTE_WRITE) != 0) rights |= DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
  return static_cast<DAT_MEM_PRIV_FLAGS>(rights);
}

}  // namespace

Domain::Domain(Fabric& fabric, fi_ops_domain& operations, void* context) : Object(context), fabric_(&fabric) {
  ops = &operations;
  mr = &memory_operations;
  DAT_PZ_HANDLE zone = DAT_HANDLE_NULL;
  check(dat_pz_create(fabric.adapter(), &zone), "create a protection zone");
  zone_.reset(zone);
}

DAT_EP_HANDLE Domain::create_endpoint(Queue receives, Queue requests, DAT_EVD_HANDLE events,
                                      std::size_t segments, DAT_SRQ_HANDLE srq) const {
  const Entry& entry = fabric().entry();
  DAT_EP_ATTR attributes{};
  attributes.service_type = DAT_SERVICE_TYPE_RC;
  attributes.max_message_size = attributes.max_rdma_size = static_cast<DAT_SEG_LENGTH>(entry.max_transfer);
  attributes.max_recv_dtos = static_cast<DAT_COUNT>(receives.depth);
  attributes.max_request_dtos = static_cast<DAT_COUNT>(requests.depth);
  attributes.max_recv_iov = attributes.max_request_iov = attributes.max_rdma_read_iov =
      attributes.max_rdma_write_iov = static_cast<DAT_COUNT>(std::min(segments, entry.max_segments));
  attributes.max_rdma_read_in = attributes.max_rdma_read_out = std::min(reads_in_flight, entry.max_reads);
  DAT_EP_HANDLE endpoint = DAT_HANDLE_NULL;
  check(srq != DAT_HANDLE_NULL
            ? dat_ep_create_with_srq(fabric().adapter(), zone(), receives.completions, requests.completions,
                                     events, srq, &attributes, &endpoint)
            : dat_ep_create(fabric().adapter(), zone(), receives.completions, requests.completions, events,
                            &attributes, &endpoint),
        "create an endpoint");
  return endpoint;
}

bool Domain::use_region(const fi_rma_iov& range, std::uint64_t access, const std::function<void()>& use) {
  const std::lock_guard guard(regions_mutex_);
  const auto found = regions_.find(range.key);
  if (found == regions_.end() || !found->second->allows(range, access)) return false;
  use();
  return true;
}

Registration::Registration(const Domain& domain, const void* memory, std::size_t size, std::uint64_t access) {
  if (size == 0) return;
  DAT_LMR_HANDLE region = DAT_HANDLE_NULL;
  const auto create = [&] {
    return dat_lmr_create(domain.fabric().adapter(), DAT_MEM_TYPE_VIRTUAL,
                          {.for_va = const_cast<void*>(memory)}, size, domain.zone(),
                          rights_for(access, domain.fabric().entry()), DAT_VA_TYPE_VA, &region, &lkey_,
                          &rkey_, nullptr, nullptr);
  };
  DAT_RETURN status = create();
  // A cache must not be why there is no room under `ulimit -l`.
  if (DAT_GET_TYPE(status) == DAT_INSUFFICIENT_RESOURCES && domain.drop_cached_registrations())
    status = create();
  check(status, "register memory");
  region_.reset(region);
}

}  // namespace dapl::bridge
