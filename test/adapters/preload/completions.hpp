#pragma once

#include "test/adapters/preload/state.hpp"

namespace dapl::adapters {

int poll_cq(ibv_cq* queue, int room, ibv_wc* entries);

/// On a CQ overrun Soft-RoCE drops one CQE. A real adapter's CQ takes no more CQEs, and its QPs fail:
/// libibverbs/man/ibv_poll_cq.3, sw/rdmavt/cq.c
/// Returns whether this is the CQ's first overrun.
bool on_overrun(Locked& state, ibv_cq* queue);

}  // namespace dapl::adapters
