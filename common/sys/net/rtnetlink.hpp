#pragma once

#include <linux/rtnetlink.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "common/sys/net/socket_address.hpp"

/// Reads the kernel's tables of links, addresses and routes, in the calling thread's network namespace.
namespace dapl::rtnetlink {

using Bytes = std::span<const std::byte>;

/// The value at the start of `bytes`. What they lack of it is 0.
template <typename T>
T read(Bytes bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

/// What follows the first `size` bytes and their padding.
inline Bytes after(Bytes bytes, std::size_t size) {
  return bytes.subspan(std::min<std::size_t>(NLMSG_ALIGN(size), bytes.size()));
}

/// A run of attributes. One that is absent is empty, or 0.
class Attributes {
 public:
  explicit Attributes(Bytes bytes) : bytes_(bytes) {}

  [[nodiscard]] Bytes payload(unsigned type) const;
  [[nodiscard]] std::uint32_t number(unsigned type) const { return read<std::uint32_t>(payload(type)); }
  [[nodiscard]] std::string string(unsigned type) const;
  [[nodiscard]] std::optional<SocketAddress> address(unsigned type) const {
    return SocketAddress::from_bytes(payload(type));
  }

 private:
  Bytes bytes_;
};

/// Sends a request such as RTM_GETLINK for all families, and gives `take` the payload of each answer.
void dump(std::uint16_t request, const std::function<void(Bytes payload)>& take);

}  // namespace dapl::rtnetlink
