#pragma once

#include "test/adapters/preload/state.hpp"

namespace dapl::adapters {

ibv_mw* alloc_mw(ibv_pd* domain, ibv_mw_type type);

/// An adapter checks a shared receive in its SRQ's domain, but Soft-RoCE in the queue pair's. So while all of
/// an SRQ's queue pairs are in one other domain, its receives get keys of that domain.
void mirror_for_other_domain(Locked& state, const ibv_srq* queue, std::vector<ibv_sge>& segments);
void drop_mirrors(QueuePairState& known);

/// False too if no region has that key.
bool allows_remote_write(Locked& state, const ibv_pd* domain, std::uint32_t lkey);

}  // namespace dapl::adapters
