#include "provider_scm/message.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "common/util/error.hpp"

namespace dapl::scm {
namespace {

/// A big-endian integer of the header.
template <typename T>
struct Field {
  std::size_t offset;

  [[nodiscard]] T get(Header header) const {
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
constexpr Field<std::uint8_t> reads_in{28};
constexpr Field<std::uint8_t> mtu_code{32};
constexpr Field<std::uint16_t> lid{38};
constexpr Field<std::uint32_t> queue_pair_number{40};
constexpr std::size_t gid_offset = 44;
constexpr Field<std::uint8_t> queue_pair_type{63};
constexpr std::size_t sender_offset = 64;

constexpr Field<std::uint32_t> marker{92};
constexpr Field<std::uint8_t> extension_version{96};
constexpr Field<DeviceKind> device{97};
constexpr Field<RejectReason> reject_reason{98};
constexpr Field<DAT_CONN_QUAL> qualifier{100};
constexpr std::size_t details_offset = 108;

constexpr std::uint32_t our_marker = 0x6461706c;  // "dapl"
/// A later version keeps these fields, and adds its own in the bytes that are still free.
constexpr std::uint8_t our_extension_version = 1;

/// Version 8 lacks only the MTU, and takes 2048 bytes. Older ones have another header.
constexpr std::uint16_t oldest_version = 8;
constexpr std::uint8_t v8_mtu_code = 4;

constexpr std::uint8_t reliable_connected = 2;
constexpr std::uint8_t unreliable_datagram = 4;

}  // namespace

std::vector<std::byte> encode(const Message& message) {
  std::vector<std::byte> bytes(header_size + message.private_data.size());
  version.put(bytes, protocol_version);
  operation.put(bytes, message.operation);
  data_size.put(bytes, static_cast<std::uint16_t>(message.private_data.size()));
  reads_in.put(bytes, message.queue_pair.reads_in);
  mtu_code.put(bytes, message.queue_pair.mtu_code);
  lid.put(bytes, message.queue_pair.lid);
  queue_pair_number.put(bytes, message.queue_pair.number);
  std::ranges::copy(std::as_bytes(std::span(message.queue_pair.gid)), &bytes[gid_offset]);
  queue_pair_type.put(bytes, message.queue_pair.is_datagram ? unreliable_datagram : reliable_connected);
  std::memcpy(&bytes[sender_offset], message.sender.get(), message.sender.size());

  if (message.extension) {
    marker.put(bytes, our_marker);
    extension_version.put(bytes, our_extension_version);
    device.put(bytes, message.extension->device);
    reject_reason.put(bytes, message.extension->reject_reason);
    qualifier.put(bytes, message.extension->qualifier);
    if (message.queue_pair.details)
      std::ranges::copy(std::as_bytes(std::span(*message.queue_pair.details)), &bytes[details_offset]);
  }
  std::ranges::copy(message.private_data, bytes.begin() + header_size);
  return bytes;
}

std::size_t private_data_size(Header header) {
  constexpr DAT_RETURN unreadable = failure(DAT_INTERNAL_ERROR);
  const Operation claimed = operation.get(header);
  if (claimed < Operation::request || claimed > Operation::provider_reject ||
      data_size.get(header) > max_private_data) {
    throw Error(unreadable, "the peer does not speak the socket-CM protocol");
  }
  if (version.get(header) < oldest_version) {
    throw Error(unreadable,
                text("the peer speaks version {} of the socket-CM protocol, and we speak {} and {}",
                     version.get(header), oldest_version, protocol_version));
  }
  return data_size.get(header);
}

Message decode(Header header, PrivateData private_data) {
  Message message{
      .operation = operation.get(header),
      .queue_pair = {.number = queue_pair_number.get(header),
                     .lid = lid.get(header),
                     .mtu_code = version.get(header) > oldest_version ? mtu_code.get(header) : v8_mtu_code,
                     .reads_in = reads_in.get(header),
                     .is_datagram = queue_pair_type.get(header) == unreliable_datagram,
                     .details = std::nullopt},
      .private_data = {private_data.begin(), private_data.end()}};
  std::memcpy(message.queue_pair.gid.data(), &header[gid_offset], message.queue_pair.gid.size());
  sockaddr_in6 sender{};
  std::memcpy(&sender, &header[sender_offset], sizeof sender);
  message.sender = SocketAddress::copy_of(reinterpret_cast<sockaddr*>(&sender)).value_or(SocketAddress());

  if (marker.get(header) == our_marker && extension_version.get(header) >= our_extension_version) {
    message.extension = {.device = device.get(header),
                         .qualifier = qualifier.get(header),
                         .reject_reason = reject_reason.get(header)};
    auto& details = message.queue_pair.details.emplace();
    std::memcpy(details.data(), &header[details_offset], details.size());
  }
  return message;
}

}  // namespace dapl::scm
