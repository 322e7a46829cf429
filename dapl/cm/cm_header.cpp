#include "dapl/cm/cm_header.hpp"

#include <algorithm>
#include <cstring>

namespace dapl::cm_header {
namespace {

constexpr Field<std::uint8_t> reads_in{28};
constexpr Field<std::uint8_t> mtu_code{32};

struct AddressFields {
  explicit constexpr AddressFields(std::size_t start)
      : lid{start + 2}, number{start + 4}, gid_offset(start + 8), type{start + 27} {}

  Field<std::uint16_t> lid;
  Field<std::uint32_t> number;
  std::size_t gid_offset;
  Field<std::uint8_t> type;
};

constexpr Field<std::uint32_t> marker{92};
constexpr Field<std::uint8_t> extension_version{96};
constexpr Field<DeviceKind> device{97};
constexpr Field<RejectReason> reject_reason{98};
constexpr Field<DAT_CONN_QUAL> qualifier{100};
constexpr std::size_t details_offset = 108;

constexpr std::uint32_t our_marker = 0x6461706c;  // "dapl"
/// A later version keeps these fields, and adds its own in the bytes that are still free.
constexpr std::uint8_t our_extension_version = 1;

constexpr std::uint8_t v8_mtu_code = 4;

constexpr std::uint8_t reliable_connected = 2;
constexpr std::uint8_t unreliable_datagram = 4;

}  // namespace

void put_address(std::span<std::byte> header, std::size_t offset, const QueuePairAddress& address) {
  const AddressFields fields(offset);
  fields.lid.put(header, address.lid);
  fields.number.put(header, address.number);
  std::ranges::copy(std::as_bytes(std::span(address.gid)), &header[fields.gid_offset]);
  fields.type.put(header, address.is_datagram ? unreliable_datagram : reliable_connected);
}

QueuePairAddress get_address(Bytes header, std::size_t offset) {
  const AddressFields fields(offset);
  QueuePairAddress address{.number = fields.number.get(header),
                           .lid = fields.lid.get(header),
                           .is_datagram = fields.type.get(header) == unreliable_datagram,
                           .details = std::nullopt};
  std::memcpy(address.gid.data(), &header[fields.gid_offset], address.gid.size());
  return address;
}

void encode(std::span<std::byte> message, Operation what, const QueuePairAddress& sender,
            const std::optional<Extension>& extension, std::span<const std::byte> private_data) {
  version.put(message, protocol_version);
  operation.put(message, what);
  data_size.put(message, static_cast<std::uint16_t>(private_data.size()));
  reads_in.put(message, sender.reads_in);
  mtu_code.put(message, sender.mtu_code);
  put_address(message, sender_offset, sender);
  if (extension) {
    marker.put(message, our_marker);
    extension_version.put(message, our_extension_version);
    device.put(message, extension->device);
    reject_reason.put(message, extension->reject_reason);
    qualifier.put(message, extension->qualifier);
    if (sender.details)
      std::ranges::copy(std::as_bytes(std::span(*sender.details)), &message[details_offset]);
  }
  std::ranges::copy(private_data, message.subspan(size).begin());
}

QueuePairAddress sender_of(Bytes header) {
  QueuePairAddress sender = get_address(header, sender_offset);
  sender.mtu_code = version.get(header) > oldest_version ? mtu_code.get(header) : v8_mtu_code;
  sender.reads_in = reads_in.get(header);
  if (extension_of(header)) {
    auto& details = sender.details.emplace();
    std::memcpy(details.data(), &header[details_offset], details.size());
  }
  return sender;
}

std::optional<Extension> extension_of(Bytes header) {
  if (marker.get(header) != our_marker || extension_version.get(header) < our_extension_version)
    return std::nullopt;
  return Extension{.device = device.get(header),
                   .qualifier = qualifier.get(header),
                   .reject_reason = reject_reason.get(header)};
}

const char* describe_reject(const std::optional<Extension>& extension) {
  switch (extension ? extension->reject_reason : RejectReason::unspecified) {
    case RejectReason::other_qualifier:
      return "refused: the peer listens on another qualifier that has the same port";
    case RejectReason::cannot_connect:
      return extension->device == DeviceKind::soft
                 ? "refused: the peer could not set up its queue pair; it may run another release, which its "
                   "log tells"
                 : "refused: the peer could not set up its queue pair";
    case RejectReason::no_path:
      return "refused: the subnet administrator has given the peer no path to this port";
    case RejectReason::no_sa:
      return "refused: no subnet administrator answers the peer's query for the path";
    case RejectReason::no_mad_device:
      return "refused: the peer cannot ask for the path, as it has no MAD device or no permission on it";
    default:
      return "refused: the peer's service point is full, reserved or closing";
  }
}

}  // namespace dapl::cm_header
