#pragma once

// What the bridge offers, as libfabric's fi_info says it.

#include <rdma/fabric.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>

#include "mpi_bridge/entries.hpp"

namespace dapl::bridge {

constexpr std::size_t max_segments = 4;
constexpr std::size_t max_inject = 256;
constexpr std::size_t default_depth = 128;

/// The depth of the send queue that an endpoint gets for `wanted`.
constexpr std::size_t request_depth(std::size_t wanted) {
  return std::bit_ceil(std::max<std::size_t>(wanted, 32));
}

/// An RMA that is longer than the adapter's transfers goes in pieces, which may fill half of the send queue.
constexpr std::size_t max_rma_size(std::size_t depth, std::size_t max_transfer) {
  return depth / 2 * max_transfer;
}

/// In DAT, a write or send overtakes an earlier read unless it is fenced.
constexpr std::uint64_t orders_after_read = FI_ORDER_WAR | FI_ORDER_SAR | FI_ORDER_RMA_WAR;

struct FreeInfo {
  void operator()(fi_info* info) const noexcept;
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

/// Whether `info` was made for a utility provider layered over this one, which is ofi_rxm.
bool is_for_utility_provider(const fi_info& info);

/// Returns an empty fi_info for null.
Info copy_info(const fi_info* info);
void set_destination(fi_info& info, const SocketAddress& address);

/// Empty for null. Throws unless `address` is an IP address.
std::optional<SocketAddress> read_address(const void* address, std::size_t size);
/// Returns an address as fi_getname does.
int copy_address(const SocketAddress& address, void* buffer, std::size_t* size) noexcept;

/// The provider's fi_getinfo.
int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** list);

}  // namespace dapl::bridge
