#include "test/ucm/network.hpp"

#include <boost/endian/conversion.hpp>
#include <stdexcept>

namespace dapl::test::simulation {
namespace {

constexpr std::size_t number_offset = 14;

QueuePairAddress address_of_node(const Node::Setup& setup) {
  QueuePairAddress address{.number = Node::cm_qpn,
                           .lid = setup.is_roce ? std::uint16_t{0} : setup.number,
                           .gid = {0xfe, 0x80},
                           .details = QueuePairAddress::Details{}};
  boost::endian::store_big_u16(&address.gid[number_offset], setup.number);
  return address;
}

}  // namespace

void Network::run_for(Time span) {
  const Time end = now_ + span;
  while (!events_.empty() && events_.begin()->first <= end) {
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  now_ = end;
}

void Network::run() {
  run_for(std::chrono::hours(24));
  if (!events_.empty()) throw std::runtime_error("the protocol does not come to rest");
}

Node::Node(Network& network, const Setup& setup)
    : network_(network),
      setup_(setup),
      address_(address_of_node(setup)),
      protocol_(setup.options, *this, *this, *this, setup.first_id) {
  network.nodes_[setup.number] = this;
}

QueuePairAddress Node::resolve(const UcmAddress& peer) {
  return {.number = peer.qpn, .lid = peer.lid, .gid = peer.gid, .details = std::nullopt};
}

void Node::send(const QueuePairAddress& peer, std::span<const std::byte> datagram) noexcept {
  const std::vector<Time> delays = network_.fate(std::get<Message>(ucm::decode(datagram)));
  const auto found =
      network_.nodes_.find(setup_.is_roce ? boost::endian::load_big_u16(&peer.gid[number_offset]) : peer.lid);
  if (found == network_.nodes_.end() || peer.number != cm_qpn) return;
  for (const Time delay : delays) {
    network_.after(delay, [node = found->second, copy = ucm::Datagram(datagram.begin(), datagram.end())] {
      node->on_arrival(copy);
    });
  }
}

void Node::on_arrival(const ucm::Datagram& datagram) {
  const Time backlog = std::max(busy_until_ - network_.now(), Time{});
  if (backlog > setup_.service_time * setup_.options.queue_depth) {
    ++overruns_;
    return;
  }
  busy_until_ = network_.now() + backlog + setup_.service_time;
  network_.after(backlog, [this, datagram] { protocol_.on_datagram({datagram.data(), datagram.size()}); });
}

void Node::receive(const Message& message) {
  const ucm::Datagram datagram = ucm::encode(message);
  protocol_.on_datagram({datagram.data(), datagram.size()});
}

Clock::time_point Node::now() const noexcept {
  return Clock::time_point(network_.now() + setup_.clock_offset);
}

void Node::set_alarm(Clock::time_point time) noexcept {
  network_.after(std::max(time - now(), Time{}), [this, alarm = ++alarms_] {
    if (alarm == alarms_) protocol_.on_alarm();
  });
}

}  // namespace dapl::test::simulation
