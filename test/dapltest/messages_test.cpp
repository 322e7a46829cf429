#include "dapltest/protocol/messages.hpp"

#include <map>
#include <random>

#include "test/support/catch.hpp"

namespace dapltest {
namespace {

using dapl::test::contains;
using Message = std::vector<std::uint8_t>;

void put(Message& message, std::size_t offset, std::uint32_t value) {
  for (std::size_t i = 0; i < 4; ++i) message[offset + i] = static_cast<std::uint8_t>(value >> (8 * i));
}

/// A control message with these little-endian words at these offsets, and zeros elsewhere.
Message message_of(const std::map<std::size_t, std::uint32_t>& fields) {
  Message message(8192);
  for (const auto& [offset, value] : fields) put(message, offset, value);
  return message;
}

Message encoded(const auto&... what) {
  Message message(8192, 0xee);
  if constexpr (sizeof...(what) == 1) {
    encode(what..., message);
  } else {
    encode_command(what..., message);
  }
  return message;
}

constexpr std::uint32_t little = std::endian::native == std::endian::little ? 1 : 0;

ClientSettings settings() { return {"h", "d", 53000, 4, true}; }

Plan transaction() {
  return TransactionPlan{.iterations = 7,
                         .threads = 2,
                         .endpoints_per_thread = 3,
                         .poll = true,
                         .reserved_service_points = true,
                         .operations = {{Side::client, Transfer::send, {100, 4}, true},
                                        {Side::server, Transfer::send, {200, 1}, true},
                                        {Side::server, Transfer::rdma_write, {300, 2}}}};
}

Message transaction_message() {
  return message_of({{0, 6},   {4, little}, {8, 'h'},   {264, 7},     {268, 2},  {272, 3}, {280, 1},
                     {284, 1}, {292, 1},    {304, 'd'}, {296, 53000}, {560, 4},  {564, 3}, {572, 2},
                     {576, 4}, {580, 100},  {584, 1},   {588, 1},     {592, 2},  {596, 1}, {600, 200},
                     {604, 1}, {608, 1},    {612, 1},   {616, 2},     {620, 300}});
}

Message performance_message() {
  return message_of({{0, 6},
                     {4, little},
                     {8, 'h'},
                     {264, 'd'},
                     {520, 4},
                     {524, 1},
                     {528, 1},
                     {532, 10},
                     {536, 5},
                     {540, 1},
                     {544, 1000},
                     {548, 2},
                     {556, 53000}});
}

Message changed(Message message, std::size_t offset, std::uint32_t value) {
  put(message, offset, value);
  return message;
}

}  // namespace

TEST_CASE("commands have the classic layout") {
  CHECK(encoded(transaction(), settings()) == transaction_message());
  CHECK(decode_command(TestType::transaction, transaction_message()) == transaction());

  const Plan performance = PerformancePlan{10, 5, true, Transfer::rdma_write, {1000, 2}};
  CHECK(encoded(performance, settings()) == performance_message());
  CHECK(decode_command(TestType::performance, performance_message()) == performance);

  CHECK(encoded(Plan(QuitPlan{}), settings()) ==
        message_of({{0, 'h'}, {256, 'd'}, {512, 1}, {516, 4}, {520, 53000}}));
}

TEST_CASE("each side's information has the classic layout, and the extension comes after it") {
  const Dialect classic{std::endian::little, false};
  const ClientInfo client{classic, TestType::transaction, 6};
  const Message client_message = message_of({{0, 6}, {4, 1}, {8, 1}, {12, 6}});
  CHECK(encoded(client) == client_message);
  CHECK(decode_client_info(client_message) == client);

  const ServerInfo server{{std::endian::big, false}, 62001};
  const Message server_message = message_of({{0, 6}, {8, 62001}});
  CHECK(encoded(server) == server_message);
  CHECK(decode_server_info(server_message) == server);
  CHECK(decode_server_info(changed(server_message, 20, 'x')) == server);

  const ClientInfo extended = ClientInfo::for_plan(transaction());
  CHECK(extended == ClientInfo{{std::endian::native, true}, TestType::transaction, 6});
  CHECK(decode_client_info(encoded(extended)) == extended);
}

TEST_CASE("an extended performance test follows a classic command that no older server can mistake") {
  const Plan plan = PerformancePlan{10, 5, true, Transfer::send, {1000, 2}, true, true};
  Message message = performance_message();
  const std::map<std::size_t, std::uint32_t> fields{
      {528, 0}, {532, 1},  {536, 1}, {540, 100}, {544, 1},    {548, 1},  // One byte, of an unknown kind.
      {564, 1}, {568, 10}, {572, 5}, {576, 2},   {580, 1000}, {584, 2}, {588, 1}, {592, 1}};
  for (const auto& [offset, value] : fields) put(message, offset, value);
  CHECK(encoded(plan, settings()) == message);
  CHECK(decode_command(TestType::performance, message) == plan);
  CHECK_THROWS_WITH(decode_command(TestType::performance, changed(message, 576, 5)),
                    contains("unknown kind"));
  CHECK_THROWS_WITH(decode_command(TestType::performance, changed(performance_message(), 540, 2)),
                    contains("unknown kind"));

  const Message reply = encoded(ServerInfo{});
  CHECK(decode_server_info(reply).understands(plan));
  const ServerInfo earlier_release = decode_server_info(changed(reply, 532, 0));
  CHECK(!earlier_release.understands(plan));
  CHECK(earlier_release.understands(PerformancePlan{}));
}

TEST_CASE("a refusal arrives bounded and safe to print") {
  CHECK(decode_server_info(encoded(ServerInfo{.refusal = "no\n\x1b[room"})).refusal == "no??[room");
  CHECK(decode_server_info(encoded(ServerInfo{.refusal = std::string(9000, 'x')})).refusal.size() == 511);
}

TEST_CASE("memory records are twelve bytes, in either order") {
  const std::vector<MemoryRecord> records{{0x01020304, 0x1112131415161718}};
  const auto [order, expected] = GENERATE(
      std::pair{std::endian::big, Message{1, 2, 3, 4, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18}},
      std::pair{std::endian::little, Message{4, 3, 2, 1, 0x18, 0x17, 0x16, 0x15, 0x14, 0x13, 0x12, 0x11}});
  Message message(12);
  encode_memory_records(records, order, message);
  CHECK(message == expected);
  CHECK(decode_memory_records(message, order) == records);
}

TEST_CASE("a flag in the other byte order still counts") {
  CHECK(decode_command(TestType::transaction, changed(transaction_message(), 292, 0x01000000)) ==
        transaction());
}

TEST_CASE("an invalid message is refused, with the reason") {
  CHECK_THROWS_WITH(decode_client_info(Message(16)), contains("16 bytes, not 8192"));
  CHECK_THROWS_WITH(decode_client_info(message_of({{0, 5}})), contains("client speaks protocol version 5"));
  CHECK_THROWS_WITH(decode_server_info(message_of({{0, 7}})), contains("server speaks protocol version 7"));
  CHECK_THROWS_WITH(decode_client_info(message_of({{0, 6}, {8, 3}})), contains("unknown kind of test, 3"));

  const auto transaction_with = [](std::size_t offset, std::uint32_t value) {
    return decode_command(TestType::transaction, changed(transaction_message(), offset, value));
  };
  CHECK_THROWS_WITH(transaction_with(264, 0), contains("one iteration"));
  CHECK_THROWS_WITH(transaction_with(268, 0), contains("threads times endpoints"));
  CHECK_THROWS_WITH(transaction_with(268, 0x55555556), contains("threads times endpoints"));  // Wraps to 2.
  CHECK_THROWS_WITH(transaction_with(288, 1), contains("three operations that -V adds"));
  CHECK_THROWS_WITH(transaction_with(564, 0xffffffff), contains("the limit is 100"));
  CHECK_THROWS_WITH(transaction_with(564, 0), contains("client SR"));
  CHECK_THROWS_WITH(transaction_with(572, 3), contains("unknown kind of transfer"));
  CHECK_THROWS_WITH(transaction_with(576, 1025), contains("1 to 1024 segments"));
  CHECK_THROWS_WITH(transaction_with(580, 0x40000000), contains("moves at most"));  // Wraps to 0.

  for (const std::size_t offset : {532U, 536U, 548U}) {
    CHECK_THROWS_AS(decode_command(TestType::performance, changed(performance_message(), offset, 0)),
                    ProtocolError);
  }
}

TEST_CASE("a damaged command is refused, or yields a plan within the limits") {
  std::mt19937 random(1);
  int accepted = 0;
  int refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    Message message = transaction_message();
    for (int i = 0; i < 4; ++i) message[256 + random() % 400] = static_cast<std::uint8_t>(random());
    TransactionPlan plan;
    try {
      plan = std::get<TransactionPlan>(decode_command(TestType::transaction, message));
    } catch (const ProtocolError&) {
      ++refused;
      continue;
    }
    ++accepted;
    REQUIRE(std::uint64_t{plan.threads} * plan.endpoints_per_thread <= max_connections);
    REQUIRE(plan.bytes_per_iteration() <= plan.operations.size() * max_transfer_bytes);
    REQUIRE(decode_command(TestType::transaction, encoded(Plan(plan), settings())) == Plan(plan));
  }
  CHECK(accepted > 1000);
  CHECK(refused > 1000);
}

}  // namespace dapltest
