#pragma once

// The private data of a connect, an accept or a reject: a header of ours, and then the program's bytes.

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "mpi_bridge/provider/boundary.hpp"

namespace dapl::bridge {

/// Where the peer writes remote CQ data for an endpoint; see CqDataSlot.
struct CqDataRing {
  std::uint64_t address;
  std::uint32_t key;
  std::uint32_t slots;
};

using Bytes = std::vector<std::byte>;

inline Bytes bytes_of(const void* data, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(data);
  return {first, first + size};
}

struct CmData {
  /// In the sender's byte order, so that the magic of a peer with the other order does not match.
  struct Header {
    static constexpr std::uint16_t magic_value = 0xdf01;  // The second byte is the version.

    std::uint64_t address;
    std::uint32_t key;
    std::uint16_t magic;
    std::uint8_t slots_log2;
    std::uint8_t size;  // Some transports pad what follows.
  };

  CqDataRing cq_data_ring{};
  Bytes data;

  /// How many of the program's bytes fit into that much private data.
  static std::size_t max_user_data(std::size_t private_data) {
    return std::clamp(private_data, sizeof(Header), sizeof(Header) + UINT8_MAX) - sizeof(Header);
  }

  /// Empty if the peer is not a bridge.
  static std::optional<CmData> decode(const void* private_data, DAT_COUNT size) {
    Header header{};
    if (size < static_cast<DAT_COUNT>(sizeof header)) return std::nullopt;
    std::memcpy(&header, private_data, sizeof header);
    if (header.magic != Header::magic_value || header.slots_log2 >= 32 ||
        header.size > max_user_data(static_cast<std::size_t>(size))) {
      return std::nullopt;
    }
    return CmData{{header.address, header.key, 1U << header.slots_log2},
                  bytes_of(static_cast<const std::byte*>(private_data) + sizeof header, header.size)};
  }

  /// As libfabric asks, data that does not fit is truncated.
  [[nodiscard]] Bytes encode(std::size_t max_private_data) const {
    const Header header{cq_data_ring.address, cq_data_ring.key, Header::magic_value,
                        static_cast<std::uint8_t>(std::bit_width(cq_data_ring.slots >> 1)),
                        static_cast<std::uint8_t>(std::min(data.size(), max_user_data(max_private_data)))};
    Bytes bytes(sizeof header + header.size);
    std::memcpy(bytes.data(), &header, sizeof header);
    std::copy_n(data.begin(), header.size, bytes.begin() + sizeof header);
    return bytes;
  }
};

}  // namespace dapl::bridge
