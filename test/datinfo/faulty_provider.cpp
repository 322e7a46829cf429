// A preloaded library that injects faults into DAT calls, for datinfo --check to detect. DAPL_TEST_FAULTS
// names the faults.

#include <dat2/udat.h>
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define DAPL_NEXT(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

bool has_fault(const char* name) {
  const char* faults = secure_getenv("DAPL_TEST_FAULTS");
  return faults != nullptr && std::strstr(faults, name) != nullptr;
}

[[noreturn]] void hang() {
  for (;;) pause();
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE endpoint, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                            DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  if (has_fault("refuse_sends")) return DAT_CLASS_ERROR | DAT_INTERNAL_ERROR;
  DAT_LMR_TRIPLET shifted{};
  if (has_fault("shift_send") && count == 1 && segments->segment_length == 1025) {
    shifted = *segments;
    --shifted.virtual_address;
    segments = &shifted;
  }
  return DAPL_NEXT(dat_ep_post_send)(endpoint, count, segments, cookie, flags);
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE endpoint, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                                  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote,
                                  DAT_COMPLETION_FLAGS flags) {
  DAT_LMR_TRIPLET cut{};
  if (has_fault("cut_write") && count == 1 && segments->segment_length == 1025) {
    cut = *segments;
    --cut.segment_length;
    segments = &cut;
  }
  return DAPL_NEXT(dat_ep_post_rdma_write)(endpoint, count, segments, cookie, remote, flags);
}

DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE* async_evd, DAT_IA_ATTR_MASK ia_mask,
                        DAT_IA_ATTR* of_ia, DAT_PROVIDER_ATTR_MASK provider_mask,
                        DAT_PROVIDER_ATTR* of_provider) {
  if (has_fault("hang_query")) hang();
  const DAT_RETURN code = DAPL_NEXT(dat_ia_query)(ia, async_evd, ia_mask, of_ia, provider_mask, of_provider);
  if (has_fault("overstate")) {
    ++of_ia->max_iov_segments_per_dto;
    of_provider->supports_multipath = DAT_TRUE;
  }
  if (has_fault("understate")) of_provider->ep_creator = DAT_PSP_CREATES_EP_NEVER;
  return code;
}

DAT_RETURN dat_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE* evd) {
  if (has_fault("die_in_wait")) {
    std::fputs("driver: last words\n", stderr);
    std::raise(SIGKILL);
  }
  return DAPL_NEXT(dat_cno_wait)(cno, timeout, evd);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
