#pragma once

#include "test/adapters/preload/state.hpp"

namespace dapl::adapters {

int poll_cq(ibv_cq* queue, int room, ibv_wc* entries);

/// Soft-RoCE drops the one completion. An adapter's queue takes none ever again, and its queue pairs fail:
/// libibverbs/man/ibv_poll_cq.3, sw/rdmavt/cq.c
/// Returns whether that is news.
bool on_overrun(Locked& state, ibv_cq* queue);

}  // namespace dapl::adapters
