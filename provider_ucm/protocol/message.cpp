#include "provider_ucm/protocol/message.hpp"

namespace dapl::ucm {
namespace {

using cm_header::Field;

struct EndFields {
  Field<std::uint16_t> port;
  Field<std::uint32_t> cm_qpn;
  Field<std::uint32_t> id;

  void put(std::span<std::byte> header, const Message::End& end) const {
    port.put(header, end.port);
    cm_qpn.put(header, end.cm_qpn);
    id.put(header, end.id);
  }

  [[nodiscard]] Message::End get(cm_header::Bytes header, const QueuePairAddress& queue_pair) const {
    return {port.get(header), cm_qpn.get(header), id.get(header), queue_pair};
  }
};

constexpr EndFields sender_fields{{4}, {8}, {20}};
constexpr EndFields receiver_fields{{6}, {12}, {24}};
constexpr Field<std::uint8_t> resends{31};

bool carries_private_data(Operation operation) { return operation <= Operation::consumer_reject; }

const char* fault_in_layout(cm_header::Bytes header, std::size_t data_size) {
  if (cm_header::version.get(header) < cm_header::oldest_version) return "its version is too old";
  const Operation operation = cm_header::operation.get(header);
  if (operation < Operation::request || operation > Operation::drep) return "its operation is unknown";
  if (!carries_private_data(operation)) return nullptr;
  // Where the reference answers without private data, it leaves the request's length.
  const std::size_t claimed = cm_header::data_size.get(header);
  const bool may_be_stale = data_size == 0 && operation != Operation::request && claimed <= max_private_data;
  return claimed == data_size || may_be_stale ? nullptr : "its private data is not as long as it says";
}

const char* fault_in_sender(const Message& message) {
  const Message::End& sender = message.sender;
  if (sender.queue_pair.lid > last_unicast_lid) return "its sender's LID is not a port's";
  if (!is_ordinary_qpn(sender.cm_qpn)) return "its sender's QPN is impossible";
  if (message.operation <= Operation::reply && !is_ordinary_qpn(sender.queue_pair.number))
    return "its endpoint's QPN is impossible";
  return nullptr;
}

}  // namespace

QueuePairAddress Message::reply_address() const {
  QueuePairAddress address = sender.queue_pair;
  address.number = sender.cm_qpn;
  return address;
}

Datagram encode(const Message& message) {
  const auto data = carries_private_data(message.operation) ? message.data() : std::span<const std::byte>();
  Datagram datagram(cm_header::size + data.size());
  const std::span bytes(datagram.data(), datagram.size());
  cm_header::encode(bytes, message.operation, message.sender.queue_pair, message.extension, data);
  cm_header::put_address(bytes, cm_header::second_address_offset, message.receiver.queue_pair);
  sender_fields.put(bytes, message.sender);
  receiver_fields.put(bytes, message.receiver);
  resends.put(bytes, message.resends);
  return datagram;
}

std::variant<Message, const char*> decode(std::span<const std::byte> datagram) {
  if (datagram.size() < cm_header::size) return "it is too short";
  if (datagram.size() > max_message_size) return "it is too long";
  const cm_header::Bytes header = datagram.first<cm_header::size>();
  const auto data = datagram.subspan(cm_header::size);
  if (const char* fault = fault_in_layout(header, data.size())) return fault;

  Message message{.operation = cm_header::operation.get(header),
                  .sender = sender_fields.get(header, cm_header::sender_of(header)),
                  .receiver = receiver_fields.get(
                      header, cm_header::get_address(header, cm_header::second_address_offset)),
                  .resends = resends.get(header),
                  .extension = cm_header::extension_of(header)};
  if (carries_private_data(message.operation)) message.private_data.assign(data.begin(), data.end());
  if (const char* fault = fault_in_sender(message)) return fault;
  return message;
}

}  // namespace dapl::ucm
