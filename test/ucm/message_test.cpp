// ucm's datagrams and addresses, byte for byte.

#include <boost/algorithm/hex.hpp>

#include "test/support/catch.hpp"
#include "test/ucm/consumer.hpp"

namespace dapl::test::simulation {
namespace {

std::vector<std::byte> from_hex(std::string digits) {
  std::erase(digits, ' ');
  const std::string bytes = boost::algorithm::unhex(digits);
  const PrivateData data = data_of(bytes);
  return {data.begin(), data.end()};
}

/// As the reference sends one for qualifier 62000, with "REQUEST" for private data.
std::vector<std::byte> reference_request() {
  return from_hex(
      "0009 0001 0001 f230 0000004e 00000051 0007 0000 00000001 00000000 04 0000 00 05 000000"
      "0000 0007 0000004f fe800000000000000000000000000007 0000 00 02"
      "0000 0001 00000000 00000000000000000000000000000000 0000 00 04" +
      std::string(std::size_t{2} * 56, '0') + "52455155455354");
}

std::string fault_in(const std::vector<std::byte>& datagram) {
  const auto decoded = ucm::decode(datagram);
  return std::holds_alternative<Message>(decoded) ? "" : std::get<const char*>(decoded);
}

TEST_CASE("the reference's request is read, and written again as it was", "[message]") {
  const Message request = std::get<Message>(ucm::decode(reference_request()));
  CHECK(request.operation == Operation::request);
  CHECK(std::tuple(request.sender.port, request.sender.cm_qpn, request.sender.id) ==
        std::tuple(1, 0x4eU, 1U));
  CHECK(std::tuple(request.receiver.port, request.receiver.cm_qpn) == std::tuple(62000, 0x51U));
  const QueuePairAddress& endpoint = request.sender.queue_pair;
  CHECK(std::tuple(endpoint.lid, endpoint.number, endpoint.reads_in, endpoint.mtu_code) ==
        std::tuple(7, 0x4fU, 4, 5));
  CHECK_FALSE(endpoint.is_datagram);
  CHECK_FALSE(request.extension.has_value());
  CHECK(text_of(request.data()) == "REQUEST");
  CHECK(std::ranges::equal(ucm::encode(request), reference_request()));
}

TEST_CASE("the length that the reference leaves in an answer without private data is ignored", "[message]") {
  std::vector<std::byte> answer = reference_request();
  answer.resize(cm_header::size);
  cm_header::operation.put(answer, static_cast<Operation>(GENERATE(2, 3, 4, 5, 6, 7)));
  REQUIRE(fault_in(answer).empty());
  CHECK(std::get<Message>(ucm::decode(answer)).private_data.empty());
}

TEST_CASE("a malformed datagram is dropped unanswered, and counted", "[message]") {
  struct Damage {
    std::size_t size;
    std::size_t offset;
    std::string bytes;
    std::string fault;
  };
  constexpr std::size_t whole = 155;
  const Damage damage =
      GENERATE(values<Damage>({{147, 0, "", "too short"},
                               {0, 0, "", "too short"},
                               {217, 0, "", "too long"},
                               {whole, 0, "0007", "version"},
                               {whole, 2, "0000", "operation"},
                               {whole, 2, "0008", "operation"},
                               {154, 0, "", "not as long"},
                               {148, 0, "", "not as long"},
                               {148, 2, "0002 0001 f230 0000004e 00000051 0045", "not as long"},
                               {whole, 8, "00000001", "sender's QPN"},
                               {whole, 8, "01000000", "sender's QPN"},
                               {whole, 38, "c000", "LID"},
                               {whole, 40, "00000000", "endpoint's QPN"},
                               {whole, 12, "00000052", ""}}));
  CAPTURE(damage.size, damage.offset, damage.bytes);
  std::vector<std::byte> datagram = reference_request();
  std::ranges::copy(from_hex(damage.bytes), &datagram[damage.offset]);
  datagram.resize(damage.size);
  CHECK_THAT(fault_in(datagram), contains(damage.fault));

  std::size_t answers = 0;
  Network network;
  Node node(network, {.number = 1});
  const Server server(node);
  network.fate = [&](const Message& /*message*/) {
    ++answers;
    return std::vector<Time>();
  };
  node.protocol().on_datagram(datagram);
  CHECK(node.counter(DCNT_IA_CM_ERR_UNEXPECTED) == 1);
  CHECK(answers == 0);
  CHECK(server.requests.empty());
  node.protocol().on_datagram(reference_request());
  CHECK(server.requests.size() == 1);
}

TEST_CASE("an address has the reference's 28 bytes, and a written form", "[message]") {
  const UcmAddress address = UcmAddress::parse("lid=0x102,qpn=0x30405,gid=fe80::6").value();
  const sockaddr_in6 passed = address.as_sockaddr();
  CHECK(passed.sin6_family == AF_INET6);
  CHECK(std::ranges::equal(std::as_bytes(std::span(&passed, 1)).subspan(2),
                           from_hex("0102 00030405 fe800000000000000000000000000006 0000 00 04")));
  CHECK(UcmAddress::recognise(reinterpret_cast<const sockaddr&>(passed)) == address);
  CHECK_FALSE(UcmAddress::recognise(*SocketAddress::parse("fe80::6%1").value().get()).has_value());

  for (const char* written : {"lid=258,qpn=197637,gid=fe80::6", "lid=1,qpn=2", "qpn=17,gid=::ffff:192.0.2.1"})
    CHECK(UcmAddress::parse(written).value().to_string() == written);
  for (const char* bad : {"", "node1", "fe80::6", "qpn=2", "lid=1", "lid=65536,qpn=2", "lid=1,qpn=0x1000000",
                          "lid=1,qpn=2x", "lid=-1,qpn=2", "lid=1,qpn=2,gid=1.2", "lid=1,qpn=2,sl=3"}) {
    CAPTURE(bad);
    CHECK_FALSE(UcmAddress::parse(bad).has_value());
  }
}

}  // namespace
}  // namespace dapl::test::simulation
