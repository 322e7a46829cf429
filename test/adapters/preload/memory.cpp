#include "test/adapters/preload/memory.hpp"

#include <algorithm>

#include "test/adapters/preload/interpose.hpp"
#include "test/adapters/preload/posts.hpp"
#include "test/adapters/preload/profile.hpp"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

namespace dapl::adapters {

// Soft-RoCE itself refuses a bind to a region without IBV_ACCESS_MW_BIND, as hw/mlx4/mr.c has the adapter do.
ibv_mw* alloc_mw(ibv_pd* domain, ibv_mw_type type) {
  const unsigned flag = type == IBV_MW_TYPE_1 ? IBV_DEVICE_MEM_WINDOW : IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  if (!profile().allocates_windows || (profile().window_flags & flag) == 0) return refuse(EOPNOTSUPP);
  return driver().ops.alloc_mw(domain, type);
}

bool allows_remote_write(Locked& state, const ibv_pd* domain, std::uint32_t lkey) {
  return std::ranges::any_of(state->access, [&](const auto& region) {
    return region.first->pd == domain && region.first->lkey == lkey &&
           (region.second & IBV_ACCESS_REMOTE_WRITE) != 0;
  });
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
