#include "test/ucm/consumer.hpp"

#include <stdexcept>

namespace dapl::test::simulation {

End::End(Node& node, bool is_datagram) : node_(node) {
  static std::uint32_t last_qpn_given = 0x100;
  const UcmAddress port = node.ia_address();
  address_ = {.number = ++last_qpn_given,
              .lid = port.lid,
              .gid = port.gid,
              .is_datagram = is_datagram,
              .details = QueuePairAddress::Details{}};
}

void End::connect(const UcmAddress& peer, std::string_view private_data, DAT_CONN_QUAL qualifier) {
  connection_ = node_.protocol().connect(*this, peer, qualifier, data_of(private_data), *this);
}

void End::accept(IncomingRequest& request, std::string_view private_data) {
  connection_ = request.accept(*this, data_of(private_data), *this);
}

QueuePairAddress End::answer(const QueuePairAddress& offer) {
  confirm(offer);
  return address_;
}

void End::confirm(const QueuePairAddress& answer) {
  if (fails_to_connect) throw std::runtime_error("the queue pair will not move");
  peers.push_back(answer.number);
}

void End::on_established(PrivateData private_data) noexcept {
  record(established, private_data, address_.is_datagram);
}

void End::on_ended(DAT_EVENT_NUMBER event, std::string_view why, PrivateData private_data) noexcept {
  cause += why;
  record(event, private_data, true);
}

void End::record(DAT_EVENT_NUMBER event, PrivateData private_data, bool is_last) {
  events.push_back(event);
  last_event_time = node_.network().now();
  data += text_of(private_data);
  if (is_last) node_.network().after(Network::latency, [this] { release(); });
}

}  // namespace dapl::test::simulation
