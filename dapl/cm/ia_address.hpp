#pragma once

#include <optional>

#include "common/sys/net/socket_address.hpp"
#include "common/util/ucm_address.hpp"

namespace dapl {

/// An IA's address, with a port of its connection manager. An IP address holds that port. A ucm address has a
/// LID there, so the port is kept beside it, and the consumer does not see it.
class IaAddress {
 public:
  IaAddress() = default;
  IaAddress(const SocketAddress& ip) : bytes_(ip) {}  // NOLINT(google-explicit-constructor)
  explicit IaAddress(const UcmAddress& address);

  [[nodiscard]] bool is_ip() const { return !ucm_port_; }
  [[nodiscard]] const SocketAddress& ip() const { return bytes_; }
  [[nodiscard]] UcmAddress ucm() const;

  [[nodiscard]] std::uint16_t port() const { return ucm_port_.value_or(bytes_.port()); }
  [[nodiscard]] IaAddress with_port(std::uint16_t port) const;

  // As the consumer has it:
  [[nodiscard]] const sockaddr* get() const { return bytes_.get(); }
  sockaddr* get() { return bytes_.get(); }
  [[nodiscard]] socklen_t size() const { return bytes_.size(); }

  /// Without the port.
  [[nodiscard]] std::string host() const { return is_ip() ? bytes_.host() : ucm().to_string(); }
  /// "HOST port PORT".
  [[nodiscard]] std::string describe() const;

 private:
  SocketAddress bytes_;
  std::optional<std::uint16_t> ucm_port_;
};

}  // namespace dapl

template <>
struct fmt::formatter<dapl::IaAddress> : fmt::formatter<dapl::SocketAddress> {};
