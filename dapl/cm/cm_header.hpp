#pragma once

#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dapl/device/device.hpp"

/// The header that scm's and ucm's messages share, as the reference has it. docs/architecture.md has the
/// layout.
namespace dapl::cm_header {

constexpr std::size_t size = 148;
constexpr std::size_t max_private_data = 68;
constexpr std::uint16_t protocol_version = 9;
/// Version 8 lacks only the MTU. Older ones have another header.
constexpr std::uint16_t oldest_version = 8;

using Bytes = std::span<const std::byte, size>;

/// scm has a header only with the first four.
enum class Operation : std::uint16_t {
  request = 1,
  reply = 2,
  consumer_reject = 3,
  provider_reject = 4,
  rtu = 5,
  dreq = 6,
  drep = 7
};

/// Why the provider rejects.
enum class RejectReason : std::uint8_t {
  unspecified,
  other_device,
  other_qualifier,
  cannot_connect,
  no_path,
  no_sa,
  no_mad_device
};

/// What our own ends add, in bytes that the reference ignores. The reference echoes them in a reject, so only
/// a request or a reply with them shows that the peer is one of ours.
struct Extension {
  DeviceKind device;
  DAT_CONN_QUAL qualifier;
  RejectReason reject_reason = RejectReason::unspecified;
};

/// A big-endian integer of the header.
template <typename T>
struct Field {
  std::size_t offset;

  [[nodiscard]] T get(Bytes header) const {
    return boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(
        reinterpret_cast<const unsigned char*>(&header[offset]));
  }

  void put(std::span<std::byte> header, T value) const {
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(
        reinterpret_cast<unsigned char*>(&header[offset]), value);
  }
};

constexpr Field<std::uint16_t> version{0};
constexpr Field<Operation> operation{2};
constexpr Field<std::uint16_t> data_size{16};

/// Where the address of the sender's queue pair begins.
constexpr std::size_t sender_offset = 36;
/// Where a second address begins, whose meaning is the provider's.
constexpr std::size_t second_address_offset = 64;

/// The LID, QPN, GID and type.
void put_address(std::span<std::byte> header, std::size_t offset, const QueuePairAddress& address);
QueuePairAddress get_address(Bytes header, std::size_t offset);

/// Fills a zeroed `message` with the common fields and the private data.
void encode(std::span<std::byte> message, Operation what, const QueuePairAddress& sender,
            const std::optional<Extension>& extension, std::span<const std::byte> private_data);
/// Has `details` if and only if there is an extension.
QueuePairAddress sender_of(Bytes header);
std::optional<Extension> extension_of(Bytes header);

/// The cause for a provider reject that has come with `extension`. A literal.
const char* describe_reject(const std::optional<Extension>& extension);

}  // namespace dapl::cm_header
