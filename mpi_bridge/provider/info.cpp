#include "mpi_bridge/provider/info.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {
namespace {

/// An fi_info must have the size that the running library gives it. Linking would bind fi_dupinfo and
/// fi_freeinfo to the symbol versions of our headers.
template <typename Function>
Function* latest_symbol(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}
const auto duplicate_info = latest_symbol<decltype(fi_dupinfo)>("fi_dupinfo");
const auto free_info = latest_symbol<decltype(fi_freeinfo)>("fi_freeinfo");

void* duplicate(const void* bytes, std::size_t size) {
  void* copy = std::malloc(size);
  if (copy == nullptr) throw std::bad_alloc();
  return std::memcpy(copy, bytes, size);
}

std::uint16_t port_of(std::string_view service) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(service.begin(), service.end(), port);
  require(error == std::errc{} && end == service.end(), FI_ENODATA, "the service is no port number");
  return port;
}

}  // namespace

void FreeInfo::operator()(fi_info* info) const noexcept { free_info(info); }

char* copy_to_heap(const std::string& name) {
  return static_cast<char*>(duplicate(name.c_str(), name.size() + 1));
}

Info copy_info(const fi_info* info) {
  Info copy(duplicate_info(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

void set_source(fi_info& info, const SocketAddress& address) {
  std::free(std::exchange(info.src_addr, duplicate(address.get(), address.size())));
  info.src_addrlen = address.size();
}

void set_destination(fi_info& info, const SocketAddress& address) {
  std::free(std::exchange(info.dest_addr, duplicate(address.get(), address.size())));
  info.dest_addrlen = address.size();
}

std::optional<SocketAddress> read_address(const void* address, std::size_t size) {
  if (address == nullptr) return std::nullopt;
  sockaddr_storage whole{};
  std::memcpy(&whole, address, std::min(size, sizeof whole));
  const auto copy = SocketAddress::copy_of(reinterpret_cast<const sockaddr*>(&whole));
  require(copy && copy->size() <= size, FI_EINVAL, "an address is neither IPv4 nor IPv6");
  return copy;
}

int copy_address(const SocketAddress& address, void* buffer, std::size_t* size) noexcept {
  const std::size_t room = std::exchange(*size, address.size());
  if (room > 0) std::memcpy(buffer, address.get(), std::min(room, *size));
  return room < *size ? -FI_ETOOSMALL : 0;
}

SocketAddress resolve(const Entry& entry, const char* node, const char* service, std::uint64_t flags) {
  const std::uint16_t port = service != nullptr ? port_of(service) : 0;
  if (node == nullptr) return entry.address.with_port(port);
  require((flags & FI_NUMERICHOST) == 0 || SocketAddress::parse(node), FI_ENODATA, "the node is not numeric");
  const std::vector<SocketAddress> found = SocketAddress::resolve(node);
  const auto address = std::ranges::find(found, entry.address.family(), &SocketAddress::family);
  require(address != found.end(), FI_ENODATA, "the node has no address of the adapter's family");
  return address->with_port(port);
}

}  // namespace dapl::bridge
