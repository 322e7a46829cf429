#pragma once

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dapl {

/// An IPv4 or IPv6 address with a port, in storage that has room for either.
class SocketAddress {
 public:
  using Ipv6Bytes = std::array<std::uint8_t, 16>;

  SocketAddress() = default;
  /// Empty for another address family.
  static std::optional<SocketAddress> copy_of(const sockaddr* address);
  /// Empty unless there are 4 or 16.
  static std::optional<SocketAddress> from_bytes(std::span<const std::byte> bytes);
  /// Empty unless `text` is a numeric address.
  static std::optional<SocketAddress> parse(const std::string& text);
  /// The addresses of a host name, which may take the resolver a while; IPv4 ones first.
  static std::vector<SocketAddress> resolve(const std::string& name);
  static SocketAddress of_socket(int fd);
  /// Of the family AF_UNSPEC if the socket is not connected.
  static SocketAddress of_peer(int fd);

  [[nodiscard]] int family() const { return storage_.any.sa_family; }
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] SocketAddress with_port(std::uint16_t port) const;
  /// An IPv4 address comes mapped, as in a RoCE v2 GID.
  [[nodiscard]] Ipv6Bytes as_ipv6() const;
  /// The interface of a link-local IPv6 address, and otherwise 0.
  [[nodiscard]] std::uint32_t scope() const { return is_link_local() ? storage_.v6.sin6_scope_id : 0; }
  /// In fe80::/10.
  [[nodiscard]] bool is_link_local() const;
  /// In 169.254.0.0/16.
  [[nodiscard]] bool is_ipv4_link_local() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_unspecified() const;

  [[nodiscard]] const sockaddr* get() const { return &storage_.any; }
  sockaddr* get() { return &storage_.any; }
  [[nodiscard]] socklen_t size() const {
    return family() == AF_INET6 ? sizeof storage_.v6 : sizeof storage_.v4;
  }

  /// Without the port.
  [[nodiscard]] std::string host() const;
  /// "HOST port PORT".
  [[nodiscard]] std::string describe() const;

 private:
  union Storage {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
};

struct Subnet {
  SocketAddress address;  ///< Any of its addresses.
  unsigned prefix_length;

  [[nodiscard]] bool contains(const SocketAddress& other) const;
};

}  // namespace dapl

/// In a message, an address stands for its host.
template <>
struct fmt::formatter<dapl::SocketAddress> {
  static constexpr auto parse(const format_parse_context& context) { return context.begin(); }
  static auto format(const auto& address, format_context& context) {
    const std::string host = address.host();
    return std::copy(host.begin(), host.end(), context.out());
  }
};
