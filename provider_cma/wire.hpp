#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "dapl/cm/connection_manager.hpp"

/// What DAT adds to rdma_cm's messages, as the reference has it. docs/architecture.md has the layout.
namespace dapl::cma {

constexpr std::size_t max_connect_data = 56;
constexpr std::size_t max_accept_data = 160;
constexpr std::size_t max_reject_data = 144;

/// The rdma_cm port for a qualifier. 0 if the qualifier has no usable port.
constexpr std::uint16_t port_of(DAT_CONN_QUAL qualifier) {
  return static_cast<std::uint16_t>(qualifier <= UINT16_MAX ? qualifier : 33534 + qualifier % 32001);
}

using Bytes = std::vector<std::byte>;

/// A request has no header. So a qualifier that differs from its port goes at the end of the private data, if
/// the consumer leaves room.
Bytes encode_request(PrivateData data, DAT_CONN_QUAL qualifier);
/// Returns the qualifier in a request that came to `port`, if it has one, and clears it there.
std::optional<DAT_CONN_QUAL> take_qualifier(std::span<std::byte> request, std::uint16_t port);

Bytes encode_reject(PrivateData data);
/// The consumer's bytes, or nothing for a provider's reject.
std::optional<PrivateData> decode_reject(PrivateData reject);

}  // namespace dapl::cma
