#include "common/sys/net/socket_address.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "common/util/text.hpp"

namespace dapl {
namespace {

std::vector<SocketAddress> look_up(const std::string& name, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &list) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);

  std::vector<SocketAddress> addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = SocketAddress::copy_of(entry->ai_addr)) addresses.push_back(*address);
  }
  std::stable_partition(addresses.begin(), addresses.end(),
                        [](const SocketAddress& address) { return address.family() == AF_INET; });
  return addresses;
}

}  // namespace

std::optional<SocketAddress> SocketAddress::copy_of(const sockaddr* address) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return std::nullopt;
  SocketAddress copy;
  copy.storage_.any.sa_family = address->sa_family;
  std::memcpy(&copy.storage_, address, copy.size());
  return copy;
}

std::optional<SocketAddress> SocketAddress::from_bytes(std::span<const std::byte> bytes) {
  SocketAddress address;
  if (bytes.size() == sizeof(in_addr)) {
    address.storage_.any.sa_family = AF_INET;
    std::memcpy(&address.storage_.v4.sin_addr, bytes.data(), bytes.size());
  } else if (bytes.size() == sizeof(in6_addr)) {
    address.storage_.any.sa_family = AF_INET6;
    std::memcpy(&address.storage_.v6.sin6_addr, bytes.data(), bytes.size());
  } else {
    return std::nullopt;
  }
  return address;
}

std::optional<SocketAddress> SocketAddress::parse(const std::string& text) {
  const auto addresses = look_up(text, AI_NUMERICHOST);
  if (addresses.empty()) return std::nullopt;
  return addresses.front();
}

std::vector<SocketAddress> SocketAddress::resolve(const std::string& name) { return look_up(name, 0); }

SocketAddress SocketAddress::of_socket(int fd) {
  SocketAddress address;
  socklen_t size = sizeof address.storage_;
  getsockname(fd, address.get(), &size);
  return address;
}

SocketAddress SocketAddress::of_peer(int fd) {
  SocketAddress address;
  socklen_t size = sizeof address.storage_;
  getpeername(fd, address.get(), &size);
  return address;
}

// Both families keep the port in the same place.
std::uint16_t SocketAddress::port() const { return ntohs(storage_.v4.sin_port); }

SocketAddress SocketAddress::with_port(std::uint16_t port) const {
  SocketAddress copy = *this;
  copy.storage_.v4.sin_port = htons(port);
  return copy;
}

SocketAddress::Ipv6Bytes SocketAddress::as_ipv6() const {
  Ipv6Bytes bytes{};
  if (family() == AF_INET6) {
    std::memcpy(bytes.data(), &storage_.v6.sin6_addr, bytes.size());
  } else {
    bytes[10] = bytes[11] = 0xff;
    std::memcpy(&bytes[12], &storage_.v4.sin_addr, sizeof(in_addr));
  }
  return bytes;
}

bool SocketAddress::is_link_local() const {
  return family() == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&storage_.v6.sin6_addr);
}

bool SocketAddress::is_ipv4_link_local() const {
  return family() == AF_INET && ntohl(storage_.v4.sin_addr.s_addr) >> 16U == (169U << 8U | 254U);
}

bool SocketAddress::is_loopback() const {
  if (family() == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&storage_.v6.sin6_addr);
  return ntohl(storage_.v4.sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
}

bool SocketAddress::is_unspecified() const {
  if (family() == AF_INET6) return IN6_IS_ADDR_UNSPECIFIED(&storage_.v6.sin6_addr);
  return storage_.v4.sin_addr.s_addr == INADDR_ANY;
}

std::string SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> name{};
  const void* bytes = &storage_.v4.sin_addr;
  if (family() == AF_INET6) bytes = &storage_.v6.sin6_addr;
  return inet_ntop(family(), bytes, name.data(), name.size()) != nullptr ? name.data() : "an unknown address";
}

std::string SocketAddress::describe() const { return text("{} port {}", host(), port()); }

bool Subnet::contains(const SocketAddress& other) const {
  if (other.family() != address.family()) return false;
  const auto ours = address.as_ipv6();
  const auto theirs = other.as_ipv6();
  constexpr unsigned mapped_prefix = 96;
  const unsigned bits = prefix_length + (address.family() == AF_INET ? mapped_prefix : 0);
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((ours.at(bit / 8) ^ theirs.at(bit / 8)) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace dapl
