// The choice of a port for the device string "auto", and of a port's GID.

#include <arpa/inet.h>

#include "dapl/verbs/gid_table.hpp"
#include "dapl/verbs/port_ranking.hpp"
#include "test/datinfo/harness.hpp"

namespace dapl::test {
namespace {

using verbs::ActivePort;

/// The choice and its reason, which must not depend on the order in which the ports are listed.
std::string choice_among(std::vector<ActivePort> ports, unsigned preferred = 1) {
  const auto choose = [&] {
    const auto [port, reason] = verbs::best_port(ports, preferred);
    return text("{} {}: {}", port.device, port.number, reason);
  };
  std::string choice = choose();
  std::ranges::reverse(ports);
  CHECK(choose() == choice);
  return choice;
}

TEST_CASE("the best port has a GID, then InfiniBand, then the higher rate", "[soft]") {
  const ActivePort no_gid{.device = "a", .has_gid = false, .is_infiniband = true, .megabits = 400'000};
  const ActivePort ethernet{.device = "b", .megabits = 200'000};
  const ActivePort slow{.device = "c", .is_infiniband = true, .megabits = 2'500};
  const ActivePort fast{.device = "d", .number = 2, .is_infiniband = true, .megabits = 100'000};
  CHECK(choice_among({ethernet}) == "b 1: it is the only active port");
  CHECK(choice_among({no_gid, ethernet}) == "b 1: it has a GID, and port 1 of a has none");
  CHECK(choice_among({no_gid, ethernet, slow}) == "c 1: it is InfiniBand, and port 1 of b is Ethernet");
  CHECK(choice_among({no_gid, ethernet, slow, fast}) == "d 2: it has 100 Gb/s, and port 1 of c has 2.5 Gb/s");
}

TEST_CASE("of equal ports, like nodes take the same", "[soft]") {
  CHECK(choice_among({{.device = "mlx5_0", .megabits = 25'000, .bus_address = "0000:af:00.0"},
                      {.device = "mlx5_1", .megabits = 25'000, .bus_address = "0000:3b:00.0"},
                      {.device = "a", .megabits = 25'000}}) ==
        "mlx5_1 1: it is as good as port 1 of mlx5_0, at 25 Gb/s, and comes first on the bus");
  CHECK_THAT(choice_among({{.device = "rxe10"}, {.device = "rxe2"}}), matches("rxe2 1: .* by name"));
  CHECK_THAT(choice_among({{.device = "a", .number = 2}, {.device = "a"}}), matches("a 1: .* by number"));
}

TEST_CASE("a port number above 1 counts for more than all but a GID", "[soft]") {
  const ActivePort first{.device = "a", .is_infiniband = true, .megabits = 100'000};
  CHECK(choice_among({first, {.device = "a", .number = 2}}, 2) ==
        "a 2: the device string prefers port 2 to port 1 of a");
  CHECK(choice_among({first, {.device = "a", .number = 2, .has_gid = false}}, 2).starts_with("a 1: "));
  CHECK(choice_among({first, {.device = "a", .number = 2}}, 3).starts_with("a 1: "));
}

TEST_CASE("a link's rate is its lanes times their speed", "[soft]") {
  CHECK(verbs::megabits_of(1, 1) == 2'500);      // 1X SDR
  CHECK(verbs::megabits_of(2, 16) == 56'000);    // 4X FDR
  CHECK(verbs::megabits_of(16, 64) == 100'000);  // 2X HDR
  CHECK(verbs::megabits_of(2, 128) == 400'000);  // 4X NDR
  CHECK(verbs::megabits_of(0, 32) == 0);
  CHECK(verbs::megabits_of(2, 0) == 0);
}

TEST_CASE("the best GID is the IA's, then RoCE v2 by its reach, then the first", "[soft]") {
  const std::vector<std::pair<const char*, ibv_gid_type>> worst_first{
      {"fe80::1", IBV_GID_TYPE_ROCE_V1},          {"fe80::1", IBV_GID_TYPE_ROCE_V2},
      {"2001:db8::1", IBV_GID_TYPE_ROCE_V2},      {"::ffff:192.0.2.1", IBV_GID_TYPE_ROCE_V2},
      {"::ffff:192.0.2.7", IBV_GID_TYPE_ROCE_V1}, {"::ffff:192.0.2.7", IBV_GID_TYPE_ROCE_V2}};
  const auto bytes_of = [](const char* address) {
    verbs::Gid::Bytes bytes{};
    REQUIRE(inet_pton(AF_INET6, address, bytes.data()) == 1);
    return bytes;
  };
  const verbs::Gid::Bytes own = bytes_of("::ffff:192.0.2.7");
  std::vector<verbs::Gid> table;
  CHECK_FALSE(verbs::best_gid(table, own).has_value());
  for (const auto& [address, type] : worst_first) {
    const auto index = static_cast<std::uint8_t>(table.size());
    for (const int copy : {0, 1})
      table.push_back(
          {bytes_of(address), static_cast<std::uint8_t>(index + copy), static_cast<std::uint8_t>(type)});
    CHECK(verbs::best_gid(table, own).value().index == index);
  }
}

}  // namespace
}  // namespace dapl::test
