#include "provider_scm/message.hpp"

#include <cstring>

#include "common/util/error.hpp"

namespace dapl::scm {

std::vector<std::byte> encode(const Message& message) {
  std::vector<std::byte> bytes(header_size + message.private_data.size());
  cm_header::encode(bytes, message.operation, message.queue_pair, message.extension, message.private_data);
  std::memcpy(&bytes[cm_header::second_address_offset], message.sender.get(), message.sender.size());
  return bytes;
}

std::size_t private_data_size(Header header) {
  using namespace cm_header;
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
  sockaddr_in6 sender{};
  std::memcpy(&sender, &header[cm_header::second_address_offset], sizeof sender);
  return {.operation = cm_header::operation.get(header),
          .queue_pair = cm_header::sender_of(header),
          .sender = SocketAddress::copy_of(reinterpret_cast<sockaddr*>(&sender)).value_or(SocketAddress()),
          .extension = cm_header::extension_of(header),
          .private_data = {private_data.begin(), private_data.end()}};
}

}  // namespace dapl::scm
