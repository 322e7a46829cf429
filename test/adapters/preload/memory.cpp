#include "test/adapters/preload/memory.hpp"

#include <utility>

#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/posts.hpp"
#include "test/adapters/preload/profile.hpp"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

namespace dapl::adapters {
namespace {

const ibv_mr* find_region(Locked& state, const ibv_pd* domain, std::uint32_t lkey, unsigned right) {
  for (const auto& [region, access] : state->access) {
    if (region->pd == domain && region->lkey == lkey && (access & right) != 0) return region;
  }
  return nullptr;
}

}  // namespace

// Soft-RoCE itself refuses a bind to a region without IBV_ACCESS_MW_BIND, as hw/mlx4/mr.c has the adapter do.
ibv_mw* alloc_mw(ibv_pd* domain, ibv_mw_type type) {
  const unsigned flag = type == IBV_MW_TYPE_1 ? IBV_DEVICE_MEM_WINDOW : IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  if (!profile().allocates_windows || (profile().window_flags & flag) == 0) return refuse(EOPNOTSUPP);
  return driver().ops.alloc_mw(domain, type);
}

void mirror_for_other_domain(Locked& state, const ibv_srq* queue, std::vector<ibv_sge>& segments) {
  ibv_qp* user = nullptr;
  for (const auto& [one, known] : state->queue_pairs) {
    if (one->srq != queue) continue;
    if (one->pd == queue->pd || (user != nullptr && one->pd != user->pd)) return;
    user = one;
  }
  if (user == nullptr) return;
  for (ibv_sge& segment : segments) {
    const ibv_mr* region = find_region(state, queue->pd, segment.lkey, IBV_ACCESS_LOCAL_WRITE);
    if (region == nullptr) continue;
    ibv_mr* mirror =
        DAPL_REAL(ibv_reg_mr_iova2)(user->pd, region->addr, region->length,
                                    reinterpret_cast<std::uintptr_t>(region->addr), IBV_ACCESS_LOCAL_WRITE);
    if (mirror == nullptr) die("a shared receive cannot be registered again");
    state->queue_pairs.at(user).mirrors.push_back(mirror);
    segment.lkey = mirror->lkey;
  }
}

void drop_mirrors(QueuePairState& known) {
  for (ibv_mr* mirror : std::exchange(known.mirrors, {})) DAPL_REAL(ibv_dereg_mr)(mirror);
}

bool allows_remote_write(Locked& state, const ibv_pd* domain, std::uint32_t lkey) {
  return find_region(state, domain, lkey, IBV_ACCESS_REMOTE_WRITE) != nullptr;
}

DAPL_INTERPOSED ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                                         unsigned access) {
  ibv_mr* region = DAPL_REAL(ibv_reg_mr_iova2)(pd, addr, length, iova, access);
  if (region != nullptr) Locked()->access[region] = access;
  return region;
}

DAPL_INTERPOSED ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                                        int access) {
  return ibv_reg_mr_iova2(pd, addr, length, iova, static_cast<unsigned>(access));
}

DAPL_INTERPOSED ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
  return ibv_reg_mr_iova(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr), access);
}

DAPL_INTERPOSED int ibv_dereg_mr(ibv_mr* mr) {
  Locked state;
  release_held_requests(state, mr->context);
  const int error = DAPL_REAL(ibv_dereg_mr)(mr);
  if (error == 0) state->access.erase(mr);
  return error;
}

}  // namespace dapl::adapters
