#include "mpi_bridge/provider/rdm/packet.hpp"

#include <cstring>

#include "test/mpi/dat_peer.hpp"
#include "test/mpi/rdm/node.hpp"

namespace dapl::test {

TEST_CASE("a malformed packet breaks its own connection, and fails one receive", "[rdm][soft]") {
  using bridge::rdm::Header;
  using Kind = Header::Kind;
  struct Packet {
    Header header;
    std::size_t size;  // Its payload is all zeros.
    int error = FI_ECONNRESET;
  };
  constexpr std::size_t bare = sizeof(Header);
  const auto packets = std::to_array<Packet>({{{.kind = Kind::eager, .flags = Header::tagged}, bare, 0},
                                              {{.kind = Kind::eager}, bare - 1},
                                              {{.kind = static_cast<Kind>(99)}, bare},
                                              {{.kind = Kind::credit, .credits = 255}, bare},
                                              {{.kind = Kind::fragment}, bare + 1},
                                              {{.kind = Kind::eager, .length = 4}, bare + 5},
                                              {{.kind = Kind::rendezvous, .length = 23}, bare + 23},
                                              {{.kind = Kind::atomic, .length = 24}, bare + 24},
                                              {{.kind = Kind::reply, .request = 1}, bare}});
  Node node;
  Node other;
  std::uint16_t port = 0;
  for (const Packet& packet : packets) {
    CAPTURE(port);
    std::vector<std::byte> bytes(2 * bare);
    std::memcpy(bytes.data(), &packet.header, bare);
    std::string taken;
    node.receive(taken);
    bridge::rdm::ConnectData data{.dial = 1, .port = ++port};
    DatPeer peer(node.info->domain_attr->name, &node.name, std::as_writable_bytes(std::span(&data, 1)));
    DAT_EVENT event{};
    progress_until([&] { return peer.take_event(event); });
    REQUIRE(event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
    peer.send(std::span(bytes).first(packet.size));
    CHECK(node.next().err == packet.error);
    other.synchronise_with(node);
  }
}

}  // namespace dapl::test
