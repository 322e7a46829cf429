#include "dapl/verbs/memory.hpp"

#include <unistd.h>

#include "dapl/verbs/srq.hpp"

namespace dapl::verbs {
namespace {

unsigned remote_access_for(DAT_MEM_PRIV_FLAGS rights) {
  unsigned access = 0;
  if ((rights & DAT_MEM_PRIV_REMOTE_READ_FLAG) != 0) access |= IBV_ACCESS_REMOTE_READ;
  if ((rights & DAT_MEM_PRIV_REMOTE_WRITE_FLAG) != 0) access |= IBV_ACCESS_REMOTE_WRITE;
  if ((rights & DAT_MEM_PRIV_EXTENSION_BASE) != 0) access |= IBV_ACCESS_REMOTE_ATOMIC;
  return access;
}

OwnedMr pin(ibv_pd* domain, const MrAttr& mr_attr, std::uint64_t first_address, unsigned access) {
  // Verbs gives a remote write or atomic only along with the local write.
  const bool writes = (mr_attr.rights & (DAT_MEM_PRIV_LOCAL_WRITE_FLAG | remote_write_rights)) != 0;
  if (writes) access |= IBV_ACCESS_LOCAL_WRITE;
  const auto attempt = [&](unsigned flags) {
    return OwnedMr(
        ibv_reg_mr_iova2(domain, mr_attr.memory.data(), mr_attr.memory.size(), first_address, flags));
  };
  OwnedMr region = attempt(access);
  // The kernel pins for writing wherever a window may be bound, which read-only pages do not allow.
  if (!region && errno == EFAULT && !writes) region = attempt(access & ~unsigned{IBV_ACCESS_MW_BIND});
  if (!region)
    throw pinning_error(text("register {} bytes", mr_attr.memory.size()), errno, DAT_RESOURCE_MEMORY_REGION);
  return region;
}

class VerbsRegion final : public MemoryRegion {
 public:
  VerbsRegion(ibv_pd* domain, const MrAttr& mr_attr, const DeviceInfo& device) {
    require(mr_attr.origin() % static_cast<unsigned>(getpagesize()) == 0, bad_argument(3),
            "on verbs, a zero-based region must begin on a page boundary");
    // Both keys of a verbs region take the same addresses, so offsets for the peer need a second one.
    const unsigned remote = remote_access_for(mr_attr.rights);
    // A read's sink is named by address, so on iWARP the first region needs that right all the same.
    const unsigned for_reads = device.reads_need_remote_write ? remote & IBV_ACCESS_REMOTE_WRITE : 0;
    const unsigned for_windows = device.max_windows > 0 ? unsigned{IBV_ACCESS_MW_BIND} : 0;
    region_ =
        pin(domain, mr_attr, mr_attr.address(), (mr_attr.zero_based ? for_reads : remote) | for_windows);
    if (mr_attr.zero_based && remote != 0) zero_based_ = pin(domain, mr_attr, 0, remote);
  }

  [[nodiscard]] std::uint32_t lkey() const override { return region_->lkey; }
  [[nodiscard]] std::uint32_t rkey() const override { return (zero_based_ ? zero_based_ : region_)->rkey; }
  [[nodiscard]] ibv_mr* get() const { return region_.get(); }

 private:
  OwnedMr region_;
  OwnedMr zero_based_;
};

}  // namespace

VerbsWindow::VerbsWindow(ibv_pd* domain, DAT_RMR_SCOPE scope)
    : window_(ibv_alloc_mw(domain, scope == DAT_RMR_SCOPE_EP ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1)) {
  if (!window_) throw os_error("create a memory window", errno, DAT_RESOURCE_MEMORY_REGION);
}

std::uint32_t VerbsWindow::post_bind(ibv_qp* queue_pair, ibv_send_wr request, const MemoryRegion* region,
                                     const MrAttr& mr_attr) {
  // Drivers look at the region even to unbind, so it is the one that is bound; which its owner still holds.
  ibv_mw_bind_info info{.mr = bound_to_, .addr = 0, .length = 0, .mw_access_flags = 0};
  if (region != nullptr) {
    require(!mr_attr.zero_based || window_->type == IBV_MW_TYPE_2, failure(DAT_MODEL_NOT_SUPPORTED),
            "on verbs, only an RMR that was made for an endpoint can be zero-based");
    info = {.mr = static_cast<const VerbsRegion*>(region)->get(),
            .addr = mr_attr.address(),
            .length = mr_attr.memory.size(),
            .mw_access_flags = remote_access_for(mr_attr.rights) |
                               (mr_attr.zero_based ? unsigned{IBV_ACCESS_ZERO_BASED} : 0)};
  }

  int error = 0;
  if (window_->type == IBV_MW_TYPE_1 && info.mr != nullptr) {
    ibv_mw_bind bind{.wr_id = request.wr_id, .send_flags = request.send_flags, .bind_info = info};
    error = ibv_bind_mw(queue_pair, window_.get(), &bind);
  } else {
    const std::uint32_t key = region != nullptr ? ibv_inc_rkey(window_->rkey) : window_->rkey;
    if (region != nullptr) {
      request.opcode = IBV_WR_BIND_MW;
      request.bind_mw = {.mw = window_.get(), .rkey = key, .bind_info = info};
    } else if (bound_to_ != nullptr) {
      request.opcode = IBV_WR_LOCAL_INV;
      request.invalidate_rkey = key;
    } else {
      request.opcode = IBV_WR_RDMA_WRITE;  // An empty one, since there is nothing to do but complete.
    }
    ibv_send_wr* refused = nullptr;
    error = ibv_post_send(queue_pair, &request, &refused);
    if (error == 0) window_->rkey = key;
  }
  if (error != 0) throw os_error("post the bind of a memory window", error);
  bound_to_ = region != nullptr ? info.mr : nullptr;
  return window_->rkey;
}

VerbsDomain::VerbsDomain(ibv_context* context, const DeviceInfo& device, DriverCalls driver)
    : device_(device), driver_(driver), domain_(create_domain(context)) {}

std::unique_ptr<MemoryRegion> VerbsDomain::register_memory(const MrAttr& mr_attr) {
  return std::make_unique<VerbsRegion>(get(), mr_attr, device_);
}

std::unique_ptr<MemoryWindow> VerbsDomain::create_window(DAT_RMR_SCOPE scope) {
  require(scope == DAT_RMR_SCOPE_EP ? device_.has_endpoint_windows : device_.has_zone_windows,
          failure(DAT_MODEL_NOT_SUPPORTED), "the adapter has no memory windows of that kind");
  return std::make_unique<VerbsWindow>(get(), scope);
}

std::unique_ptr<SharedReceiveQueue> VerbsDomain::create_srq(std::uint32_t depth, std::uint32_t segments,
                                                            BiasedLock& /*lock*/,
                                                            SharedReceiveQueue::Observer& observer) {
  return std::make_unique<VerbsSrq>(get(), driver_, depth, segments, observer);
}

}  // namespace dapl::verbs
