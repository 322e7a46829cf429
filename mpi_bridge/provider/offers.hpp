#pragma once

// What the bridge offers, as fi_getinfo says it.

#include <algorithm>
#include <bit>

#include "mpi_bridge/provider/info.hpp"
#include "mpi_bridge/provider/transfer.hpp"

namespace dapl::bridge {

namespace msg {

constexpr std::size_t default_depth = 128;

/// The depth of the send queue that an endpoint gets for `wanted`.
constexpr std::size_t request_depth(std::size_t wanted) {
  return std::bit_ceil(std::max<std::size_t>(wanted, 32));
}

/// An RMA that is longer than the adapter's transfers goes in pieces, which may fill half of the send queue.
constexpr std::size_t max_rma_size(std::size_t depth, std::size_t max_transfer) {
  return depth / 2 * max_transfer;
}

/// Whether `info` was made for a utility provider layered over this one, which is ofi_rxm.
bool is_for_utility_provider(const fi_info& info);

}  // namespace msg

namespace rdm {

constexpr std::size_t max_message_size = std::size_t{1} << 40;

}  // namespace rdm

/// In DAT, a write or send overtakes an earlier read unless it is fenced.
constexpr std::uint64_t orders_after_read = FI_ORDER_WAR | FI_ORDER_SAR | FI_ORDER_RMA_WAR;

/// The orders between RMA and atomics. An RMA overtakes an atomic, which its target's CPU carries out.
constexpr std::uint64_t orders_after_atomic = FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW;

/// The provider's fi_getinfo.
int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** list);

}  // namespace dapl::bridge
