#include <dat/dat12_types.h>

#include "dapl/api/boundary.hpp"
#include "dapl/core/endpoint/endpoint.hpp"
#include "dapl/core/memory/rmr.hpp"

namespace dapl::api {
namespace {

bool is_needed(const Object& object) { return object.in_use(); }
bool is_needed(const Lmr& lmr) { return Rmr::any_holds(lmr); }

/// These need not go through the CM thread, which keeps registration cheap.
template <typename T, DAT_RETURN_SUBTYPE in_use>
DAT_RETURN free(DAT_HANDLE handle) {
  return unless_inherited<T>(handle, [&] {
    return with<T>(handle, [](T& object) {
      require(!is_needed(object), failure(DAT_INVALID_STATE, in_use), "other objects still use it");
      destroy(object);
    });
  });
}

DAT_RETURN pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE* pz_handle) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    DAT_PZ_HANDLE& made = output(pz_handle, 2);
    made = ia.objects().create<Pz>().handle();
  });
}

/// `position` is that of the rights; the address type follows them.
MrAttr mr_attr_of(std::span<std::byte> memory, DAT_MEM_PRIV_FLAGS rights, DAT_VA_TYPE va_type, int position) {
  constexpr unsigned known_rights = DAT_MEM_PRIV_ALL_FLAG | remote_rights;
  require((rights & ~known_rights) == 0, bad_argument(position), "unknown rights");
  require(va_type == DAT_VA_TYPE_VA || va_type == DAT_VA_TYPE_ZB, bad_argument(position + 1),
          "unknown address type");
  return {.memory = memory, .rights = rights, .zero_based = va_type == DAT_VA_TYPE_ZB};
}

std::span<std::byte> memory_of(const IaContext& ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region,
                               DAT_VLEN length) {
  if (type == DAT_MEM_TYPE_LMR) return argument<Lmr>(ia, region.for_lmr_handle).mr_attr().memory;
  const bool shared = type == DAT_MEM_TYPE_SHARED_VIRTUAL;
  require(type == DAT_MEM_TYPE_VIRTUAL || shared, bad_argument(2), "unknown memory type");
  void* begin = shared ? region.for_shared_memory.virtual_address : region.for_va;
  const auto address = reinterpret_cast<std::uintptr_t>(begin);
  require(length > 0, failure(DAT_LENGTH_ERROR), "the region is empty");
  require(address != 0, bad_argument(3), "the region's address is null");
  require(!shared || region.for_shared_memory.shared_memory_id != nullptr, bad_argument(3),
          "the shared memory's cookie is null");
  const auto most = std::min<std::uint64_t>(ia.device().info().max_region_size, UINTPTR_MAX - address);
  if (length > most) {
    throw Error(bad_argument(4),
                text("cannot register {} bytes: the device and the address space allow {}", length, most));
  }
  return {static_cast<std::byte*>(begin), static_cast<std::size_t>(length)};
}

DAT_RETURN lmr_create(DAT_IA_HANDLE ia_handle, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region,
                      DAT_VLEN length, DAT_PZ_HANDLE pz_handle, DAT_MEM_PRIV_FLAGS rights,
                      DAT_VA_TYPE va_type, DAT_LMR_HANDLE* lmr_handle, DAT_LMR_CONTEXT* lmr_context,
                      DAT_RMR_CONTEXT* rmr_context, DAT_VLEN* registered_size,
                      DAT_VADDR* registered_address) {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    Pz& zone = argument<Pz>(ia, pz_handle);
    const MrAttr mr_attr = mr_attr_of(memory_of(ia, type, region, length), rights, va_type, 6);
    DAT_LMR_HANDLE& made = output(lmr_handle, 8);

    const Lmr& lmr = ia.objects().create<Lmr>(zone, mr_attr, type, region);
    made = lmr.handle();
    set_if_wanted(lmr_context, lmr.region().lkey());
    set_if_wanted(rmr_context, lmr.rkey());
    set_if_wanted(registered_size, mr_attr.memory.size());
    set_if_wanted(registered_address, mr_attr.address());
  });
}

/// Both devices are cache-coherent, so there is nothing to do.
DAT_RETURN lmr_sync(DAT_IA_HANDLE ia_handle, const DAT_LMR_TRIPLET* segments, DAT_VLEN count) {
  if (find<Ia>(ia_handle) == nullptr) return not_a<Ia>;
  return segments == nullptr && count > 0 ? bad_argument(2) : DAT_RETURN{DAT_SUCCESS};
}

template <DAT_RMR_SCOPE scope>
DAT_RETURN rmr_create(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE* rmr_handle) {
  return with<Pz>(pz_handle, [&](Pz& zone) {
    DAT_RMR_HANDLE& made = output(rmr_handle, 2);
    made = Ia::owner_of(zone).objects().create<Rmr>(zone, scope).handle();
  });
}

void check_window(const Lmr& lmr, const DAT_LMR_TRIPLET& range, unsigned rights) {
  const MrAttr& whole = lmr.mr_attr();
  require(range.lmr_context == lmr.region().lkey() &&
              contains(whole.address(), whole.memory.size(), range.virtual_address, range.segment_length),
          bad_argument(3), "the segment is not within the LMR");
  require((rights & DAT_MEM_PRIV_REMOTE_READ_FLAG) == 0 || (whole.rights & DAT_MEM_PRIV_LOCAL_READ_FLAG) != 0,
          failure(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_READ), "the LMR lacks the local read right");
  require((rights & remote_write_rights) == 0 || (whole.rights & DAT_MEM_PRIV_LOCAL_WRITE_FLAG) != 0,
          failure(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_WRITE),
          "the LMR lacks the local write right");
}

const Lmr& lmr_to_bind(Ia& ia, DAT_LMR_HANDLE handle, DAT_LMR_CONTEXT context) {
  if (handle != DAT12_LMR_BY_CONTEXT) return argument<Lmr>(ia, handle);
  // A search, since an index would cost every registration something, and only DAT 1.2's binds need it.
  const Lmr* found = nullptr;
  ia.objects().for_each<Lmr>([&](const Lmr& lmr) {
    if (lmr.region().lkey() == context) found = &lmr;
  });
  require(found != nullptr, bad_argument(3), "no LMR has the segment's context");
  return *found;
}

DAT_RETURN rmr_bind(DAT_RMR_HANDLE handle, DAT_LMR_HANDLE lmr_handle, const DAT_LMR_TRIPLET* range,
                    DAT_MEM_PRIV_FLAGS rights, DAT_VA_TYPE va_type, DAT_EP_HANDLE ep_handle,
                    DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT* rmr_context) {
  return with<Rmr>(handle, [&](Rmr& rmr) {
    require(range != nullptr, bad_argument(3), "the segment is null");
    const Lmr* lmr =
        range->segment_length > 0 ? &lmr_to_bind(Ia::owner_of(rmr), lmr_handle, range->lmr_context) : nullptr;
    const MrAttr mr_attr =
        mr_attr_of({bytes_at(range->virtual_address), range->segment_length}, rights, va_type, 4);
    auto& endpoint = argument<Endpoint>(rmr.ia(), ep_handle);
    DAT_RMR_CONTEXT& key = output(rmr_context, 9);
    if (lmr != nullptr) check_window(*lmr, *range, rights);
    key = rmr.bind(lmr, mr_attr, endpoint.send_queue(), cookie, flags);
  });
}

}  // namespace

void add_memory_calls(DAT_PROVIDER& table) {
  table.pz_create_func = pz_create;
  table.pz_query_func = query<Pz>;
  table.pz_free_func = free<Pz, DAT_INVALID_STATE_PZ_IN_USE>;
  table.lmr_create_func = lmr_create;
  table.lmr_query_func = query<Lmr>;
  table.lmr_free_func = free<Lmr, DAT_INVALID_STATE_LMR_IN_USE>;
  table.lmr_sync_rdma_read_func = recording_cause<lmr_sync>;
  table.lmr_sync_rdma_write_func = recording_cause<lmr_sync>;
  table.rmr_create_func = rmr_create<DAT_RMR_SCOPE_PZ>;
  table.rmr_create_for_ep_func = rmr_create<DAT_RMR_SCOPE_EP>;
  table.rmr_bind_func = rmr_bind;
  table.rmr_query_func = query<Rmr>;
  table.rmr_free_func = free<Rmr, DAT_NO_SUBTYPE>;
}

}  // namespace dapl::api
