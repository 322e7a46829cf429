#pragma once

#include <sys/socket.h>

#include <string>

#include "common/util/ucm_address.hpp"

namespace dapltest {

/// An IPv4, IPv6 or ucm address.
class Address {
 public:
  explicit Address(const sockaddr& address);

  /// Looks up a host name or a numeric address, preferring the family of `local`. If that is a ucm address,
  /// `host` must be one too.
  static Address resolve(const std::string& host, const Address& local);

  [[nodiscard]] std::string to_string() const;
  /// Not const, because dat_ep_connect asks for a writable address.
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }

 private:
  [[nodiscard]] std::optional<dapl::UcmAddress> as_ucm() const;

  sockaddr_storage storage_{};
};

}  // namespace dapltest
