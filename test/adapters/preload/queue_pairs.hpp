#pragma once

#include "test/adapters/preload/state.hpp"

namespace dapl::adapters {

/// Queries the kernel, unless the QP is already known to be in the error state.
bool is_in_error(Locked& state, ibv_qp* queue_pair);
/// The queue pair has been seen in the error state.
void on_error_state(Locked& state, ibv_qp* queue_pair);
void move_to_error(Locked& state, ibv_qp* queue_pair);
/// As ibv_modify_qp.
int modify_qp(Locked& state, ibv_qp* queue_pair, ibv_qp_attr attributes, int mask);

}  // namespace dapl::adapters
