#include "dapltest/dat/objects.hpp"

#include <cstdint>

namespace dapltest {
namespace {

constexpr DAT_COUNT async_queue_length = 256;

DAT_RETURN close_abruptly(DAT_IA_HANDLE ia) { return dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG); }

}  // namespace

void free_checked(Handle& handle) {
  check(handle.get_deleter().free(handle.get()), "free an object");
  static_cast<void>(handle.release());
}

Handle open_ia(const std::string& entry) {
  std::string name = entry;  // dat_ia_open takes a non-const pointer.
  DAT_EVD_HANDLE async_events = nullptr;
  DAT_IA_HANDLE ia = nullptr;
  check(dat_ia_open(name.data(), async_queue_length, &async_events, &ia), text("open {}", entry));
  return {ia, {close_abruptly}};
}

Handle create_pz(DAT_IA_HANDLE ia) {
  DAT_PZ_HANDLE pz = nullptr;
  check(dat_pz_create(ia, &pz), "create a protection zone");
  return {pz, {dat_pz_free}};
}

Handle create_cno(DAT_IA_HANDLE ia) {
  DAT_CNO_HANDLE cno = nullptr;
  check(dat_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT{}, &cno), "create a CNO");
  return {cno, {dat_cno_free}};
}

Handle create_evd(DAT_IA_HANDLE ia, DAT_COUNT length, DAT_EVD_FLAGS flags, DAT_CNO_HANDLE cno) {
  DAT_EVD_HANDLE evd = nullptr;
  check(dat_evd_create(ia, length, cno, flags, &evd), text("create an EVD of length {}", length));
  return {evd, {dat_evd_free}};
}

Handle create_ep(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE transfers, DAT_EVD_HANDLE connections,
                 const DAT_EP_ATTR* attributes) {
  DAT_EP_HANDLE ep = nullptr;
  check(dat_ep_create(ia, pz, transfers, transfers, connections, attributes, &ep), "create an endpoint");
  return {ep, {dat_ep_free}};
}

Handle create_service_point(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE requests,
                            DAT_EP_HANDLE endpoint) {
  const std::string action = text("listen on qualifier {}", qualifier);
  DAT_HANDLE point = nullptr;
  if (endpoint != nullptr) {
    check(dat_rsp_create(ia, qualifier, endpoint, requests, &point), action);
    return {point, {dat_rsp_free}};
  }
  check(dat_psp_create(ia, qualifier, requests, DAT_PSP_CONSUMER_FLAG, &point), action);
  return {point, {dat_psp_free}};
}

DAT_LMR_TRIPLET Registration::triplet(Bytes part) const {
  return {reinterpret_cast<std::uintptr_t>(part.data()), static_cast<DAT_SEG_LENGTH>(part.size()), lkey};
}

Registration create_lmr(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, Bytes memory, DAT_MEM_PRIV_FLAGS rights) {
  Registration registration;
  DAT_LMR_HANDLE lmr = nullptr;
  DAT_VLEN length = 0;
  DAT_VADDR address = 0;
  check(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory.data()}, memory.size(), pz, rights,
                       DAT_VA_TYPE_VA, &lmr, &registration.lkey, &registration.rkey, &length, &address),
        text("register {} bytes", memory.size()));
  registration.lmr = {lmr, {dat_lmr_free}};
  return registration;
}

}  // namespace dapltest
