#pragma once

#include <infiniband/verbs.h>

/// Ports, GIDs and paths. A simulated InfiniBand port has one GID, and for its LID the low half of the
/// Soft-RoCE device's IPv4 address.
namespace dapl::adapters {

int query_port(ibv_context* context, std::uint8_t number, ibv_port_attr* attributes, std::size_t size);

/// Checks `path` as the adapter would, and rewrites it for Soft-RoCE. Returns 0 or an errno value.
int translate_path(ibv_context* context, ibv_ah_attr& path);

}  // namespace dapl::adapters
