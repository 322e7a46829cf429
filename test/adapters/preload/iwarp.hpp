#pragma once

#include "test/adapters/preload/state.hpp"

/// iWARP's connection manager, on top of InfiniBand's: core/iwcm.c, core/cma.c
namespace dapl::adapters {

/// The kernel holds a queue pair until its connect is answered or times out.
void await_pending_connect(Locked& state, const ibv_qp* queue_pair);

}  // namespace dapl::adapters
