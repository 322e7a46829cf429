#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dapl {

/// A ucm adapter's IA address: its port, and the UD queue pair of its connection manager. DAT passes it in
/// the place of a sockaddr_in6, with the LID for the port and the QPN for the flow label.
struct UcmAddress {
  using Gid = std::array<std::uint8_t, 16>;

  std::uint16_t lid = 0;  ///< 0 on RoCE.
  std::uint32_t qpn = 0;
  Gid gid{};               ///< Zero where a program has passed on only the other two.
  bool needs_grh = false;  ///< Of an InfiniBand port, such as a virtual function's.

  static UcmAddress from(const sockaddr_in6& address);
  /// For an address that a provider has given. Empty if that is an IP address.
  static std::optional<UcmAddress> recognise(const sockaddr& address);
  /// Takes what `to_string` gives, and numbers in C syntax. Empty unless there is a QPN, with a LID or a GID.
  static std::optional<UcmAddress> parse(std::string_view written);

  [[nodiscard]] sockaddr_in6 as_sockaddr() const;
  /// "lid=4,qpn=81,gid=fe80::1", without a LID or GID that is zero; and ",grh=1" if that is needed.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] bool has_gid() const { return gid != Gid{}; }

  bool operator==(const UcmAddress&) const = default;
};

constexpr std::uint32_t last_qpn = 0xffffff;

}  // namespace dapl
