#pragma once

#include "test/adapters/preload/state.hpp"

namespace dapl::adapters {

ibv_mw* alloc_mw(ibv_pd* domain, ibv_mw_type type);

/// False too if no region has that key.
bool allows_remote_write(Locked& state, const ibv_pd* domain, std::uint32_t lkey);

}  // namespace dapl::adapters
