#pragma once

// fi_info and the addresses in it.

#include <rdma/fabric.h>

#include <memory>
#include <optional>

#include "mpi_bridge/entries.hpp"

namespace dapl::bridge {

struct FreeInfo {
  void operator()(fi_info* info) const noexcept;
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

/// An absent part of an fi_info asks for nothing.
template <typename Attributes>
Attributes given(const Attributes* attributes) {
  return attributes != nullptr ? *attributes : Attributes{};
}

/// With malloc, since fi_freeinfo frees the copy.
char* copy_to_heap(const std::string& name);

/// Returns an empty fi_info for null.
Info copy_info(const fi_info* info);
void set_source(fi_info& info, const SocketAddress& address);
void set_destination(fi_info& info, const SocketAddress& address);

/// Empty for null. Throws unless `address` is an IP address.
std::optional<SocketAddress> read_address(const void* address, std::size_t size);
/// Returns an address as fi_getname does.
int copy_address(const SocketAddress& address, void* buffer, std::size_t* size) noexcept;

/// The address that a node and a service name; without a node, the entry's. Throws if there is none of the
/// entry's family. `flags` may have FI_NUMERICHOST.
SocketAddress resolve(const Entry& entry, const char* node, const char* service, std::uint64_t flags);

}  // namespace dapl::bridge
