#pragma once

#include <infiniband/verbs.h>

#include <memory>

#include "common/util/error.hpp"

namespace dapl::verbs {

template <auto destroy>
struct Destroy {
  template <typename T>
  void operator()(T* object) const noexcept {
    // A destroy fails when the device has gone, and then the kernel has freed the object already.
    if (destroy(object) != 0) log(Log::devices, "a verbs object could not be destroyed");
  }
};

/// In place of ibv_dealloc_mw, which has no linkage.
inline int deallocate_window(ibv_mw* window) { return ibv_dealloc_mw(window); }

using OwnedContext = std::unique_ptr<ibv_context, Destroy<ibv_close_device>>;
using OwnedChannel = std::unique_ptr<ibv_comp_channel, Destroy<ibv_destroy_comp_channel>>;
using OwnedPd = std::unique_ptr<ibv_pd, Destroy<ibv_dealloc_pd>>;
using OwnedMr = std::unique_ptr<ibv_mr, Destroy<ibv_dereg_mr>>;
using OwnedCq = std::unique_ptr<ibv_cq, Destroy<ibv_destroy_cq>>;
using OwnedQp = std::unique_ptr<ibv_qp, Destroy<ibv_destroy_qp>>;
using OwnedSrq = std::unique_ptr<ibv_srq, Destroy<ibv_destroy_srq>>;
using OwnedAh = std::unique_ptr<ibv_ah, Destroy<ibv_destroy_ah>>;
using OwnedMw = std::unique_ptr<ibv_mw, Destroy<deallocate_window>>;

OwnedChannel create_channel(ibv_context* context);
OwnedPd create_domain(ibv_context* context);

/// As os_error, for a call that pins memory: a shortage names the locked-memory limit.
Error pinning_error(std::string_view action, int error, DAT_RETURN_SUBTYPE resource);

}  // namespace dapl::verbs
