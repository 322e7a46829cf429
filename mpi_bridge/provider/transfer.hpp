#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace dapl::bridge {

constexpr std::size_t max_segments = 4;
constexpr std::size_t max_inject = 256;

/// The flags with which a completion must say that the data has reached the peer.
constexpr std::uint64_t awaits_arrival = FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;

/// The arguments of any call that posts.
struct Transfer {
  /// Each has the flags of its completion.
  enum class Kind : std::uint64_t {
    send = FI_MSG | FI_SEND,
    tagged_send = FI_TAGGED | FI_SEND,
    write = FI_RMA | FI_WRITE,
    read = FI_RMA | FI_READ
  };

  [[nodiscard]] bool has(std::uint64_t any) const { return (flags & any) != 0; }

  std::span<const iovec> parts{};
  void* const* descriptors = nullptr;
  fi_addr_t peer = FI_ADDR_UNSPEC;
  void* context = nullptr;
  std::uint64_t flags = 0;
  std::uint64_t data = 0;
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0;
  std::uint64_t remote_address = 0;
  std::uint64_t remote_key = 0;
  bool silent = false;  ///< Set by the inject calls, which report only a failure.
};

/// Returns a negative FI_E* value, or 0 and the parts' length, which may be up to `max_length`.
inline int measure(std::span<const iovec> parts, std::size_t max_length, std::size_t& length) {
  if (parts.size() > max_segments) return -FI_EINVAL;
  length = 0;
  for (const iovec& part : parts) {
    if (part.iov_len > max_length - length) return -FI_EMSGSIZE;
    length += part.iov_len;
  }
  return 0;
}

}  // namespace dapl::bridge
