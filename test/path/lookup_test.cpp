// The MAD port and the path resolver against a fake SA, and the QP attributes that come from a path.

#include <fcntl.h>

#include <deque>
#include <set>

#include "dapl/verbs/path_settings.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/path/fake_sa.hpp"
#include "test/path/lookups.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using std::chrono::milliseconds;

constexpr FabricPath some_path{5, IBV_MTU_1024, IBV_RATE_40_GBPS, 17};
constexpr FabricPath other_path{9, IBV_MTU_4096, IBV_RATE_100_GBPS, 20};
constexpr std::uint16_t no_records = 0x300;

struct Subnet {
  explicit Subnet(Duration first_timeout = long_timeout, std::uint16_t partition_key = 0)
      : resolver(sa::PathResolver::create({"fake0", 1, &changes}, partition_key, first_timeout)) {}

  /// Looks `lid` up, which must take a query.
  void resolve(unsigned lid, FabricPath path) {
    const TestLookup lookup(*resolver, lid);
    fake_sa.next_query().answered(path).send();
    expect(lookup.path() == path, "the path that was sent");
  }

  FakeSa fake_sa;
  std::atomic<std::uint32_t> changes{0};
  sa::PidGuarded<sa::PathResolver> resolver;
};

TEST_CASE("a queue pair takes its service level, MTU, rate and time-out from the record", "[lookup]") {
  using Attributes = verbs::PathAttributes;
  verbs::PathSettings settings;
  settings.service_level = 2;
  settings.ack_timer = 12;
  settings.ack_timer_is_chosen = false;
  const auto attributes = [&](std::optional<FabricPath> path, ibv_mtu own, std::uint8_t peers) {
    return settings.attributes_for({.mtu_code = peers, .details = {}, .path = path}, own);
  };

  CHECK(attributes({}, IBV_MTU_4096, IBV_MTU_2048) == Attributes{2, IBV_MTU_2048, IBV_RATE_MAX, 12});
  CHECK(attributes(some_path, IBV_MTU_4096, IBV_MTU_2048) ==
        Attributes{5, IBV_MTU_1024, IBV_RATE_40_GBPS, 18});
  CHECK(attributes(other_path, IBV_MTU_4096, 0) == Attributes{9, IBV_MTU_4096, IBV_RATE_100_GBPS, 21});
  CHECK(attributes(other_path, IBV_MTU_512, IBV_MTU_2048).mtu == IBV_MTU_512);
  CHECK(attributes(other_path, IBV_MTU_4096, IBV_MTU_2048).mtu == IBV_MTU_2048);
  // A loopback path has lifetime 0, and the ACK time-out has only five bits.
  CHECK(attributes(FabricPath{0, 4, 3, 0}, IBV_MTU_4096, 0).ack_timer == 16);
  CHECK(attributes(FabricPath{0, 4, 3, 63}, IBV_MTU_4096, 0).ack_timer == 31);
  settings.ack_timer_is_chosen = true;
  CHECK(attributes(some_path, IBV_MTU_4096, 0).ack_timer == 12);
}

TEST_CASE("a port that requires a routing header asks at the administrator's well-known GID", "[lookup]") {
  FakeSa fake_sa;
  const auto resolver = sa::PathResolver::create({"fake0", 1, nullptr, true}, 0, long_timeout);
  const TestLookup lookup(*resolver, 7);
  constexpr std::array<std::uint8_t, 16> gid{0xfe, 0xc0, 0, 0, 0, 0, 0, 7, 2, 0, 0, 0, 0, 0, 0, 2};
  CHECK((fake_sa.next_query().to_gid == gid));
}

TEST_CASE("a MAD port calls back for a deadline or a MAD, and loses no MAD", "[lookup]") {
  FakeSa fake_sa;
  CountingPort counting({"fake0", 1});
  counting.port.send(sa::encode({1, 3, 7, 0xffff}), {1, 0, 0}, test_timeout);
  const FakeMad query = fake_sa.next_query();
  const auto deadline = Clock::now() + quiet_period;
  counting.port.arm(deadline);
  REQUIRE(eventually([&] { return counting.callbacks == 1; }));
  CHECK(counting.last_callback.load() >= deadline);

  query.answered(some_path).send();
  REQUIRE(eventually([&] { return counting.callbacks == 2; }));
  counting.port.arm(Clock::time_point::max());  // The MAD is still waiting.
  REQUIRE(eventually([&] { return counting.callbacks == 3; }));
  CHECK(counting.port.try_receive().value().size == 120);
  CHECK_NOTHROW(expect_interruptible(counting));
}

TEST_CASE("the path thread sleeps while it has no query, and after its device has gone", "[lookup]") {
  const auto sleeps_undisturbed = [] {
    const auto path_thread = [] {
      const std::vector<Thread> all = threads();
      const auto found = std::ranges::find(all, "dapl-path", &Thread::name);
      expect(found != all.end(), "the path thread");
      return *found;
    };
    const Thread before = path_thread();
    const auto has_run = [&] {
      return !is_asleep(before.id) || path_thread().context_switches != before.context_switches;
    };
    return !eventually(has_run, quiet_period);
  };
  Subnet subnet;
  subnet.resolve(7, some_path);
  CHECK(eventually(sleeps_undisturbed));
  subnet.fake_sa.unplug();
  CHECK(eventually(sleeps_undisturbed));
  subnet.resolve(8, other_path);
}

TEST_CASE("a query asks the subnet manager's port for one reversible path in our partition", "[lookup]") {
  const auto chosen_key = GENERATE(as<std::uint16_t>{}, 0, 0x8123);
  Subnet subnet(long_timeout, chosen_key);
  const TestLookup lookup(*subnet.resolver, 0x107);
  const FakeMad query = subnet.fake_sa.next_query();
  CHECK(query.to_lid == 1);
  CHECK(query.service_level == FakeSa::service_level);
  CHECK(subnet.fake_sa.partition_index == 2);
  CHECK(be64toh(query.packet.comp_mask) == 0x3830);
  CHECK(query.destination() == 0x107);
  CHECK(be16toh(query.record().slid) == FakeSa::port_lid);
  CHECK(be16toh(query.record().pkey) == (chosen_key != 0 ? 0x8123 : FakeSa::first_partition_key));
  CHECK(query.record().reversible_numpath == 0x81);
}

TEST_CASE("lookups of one destination share a query, whose answer lasts until the port changes", "[lookup]") {
  Subnet subnet;
  std::optional<TestLookup> cancelled(std::in_place, *subnet.resolver, 7);
  const TestLookup first(*subnet.resolver, 7);
  const FakeMad query = subnet.fake_sa.next_query();
  const TestLookup second(*subnet.resolver, 7);
  cancelled.reset();
  query.answered(some_path).send();
  CHECK(first.path() == some_path);
  CHECK(second.path() == some_path);
  CHECK(TestLookup(*subnet.resolver, 7).current_result().path == some_path);
  CHECK(subnet.fake_sa.gets_no_query());

  subnet.fake_sa.lid = 2;
  ++subnet.changes;
  const TestLookup later(*subnet.resolver, 7);
  const FakeMad stale = subnet.fake_sa.next_query();
  CHECK(stale.to_lid == 2);
  ++subnet.changes;
  stale.answered(some_path).send();
  subnet.fake_sa.next_query().answered(other_path).send();
  CHECK(later.path() == other_path);
}

TEST_CASE("a lost query finds a new subnet manager, and what the old one said is dropped", "[lookup]") {
  Subnet subnet;
  subnet.resolve(7, some_path);
  const TestLookup lookup(*subnet.resolver, 8);
  const FakeMad lost = subnet.fake_sa.next_query();
  subnet.fake_sa.lid = 2;
  lost.timed_out().send();
  const FakeMad again = subnet.fake_sa.next_query();
  CHECK(again.to_lid == 2);
  again.answered(other_path).send();
  CHECK(lookup.path() == other_path);
  subnet.resolve(7, other_path);
}

TEST_CASE("at most 16 queries are outstanding, cancelled ones included", "[lookup]") {
  constexpr unsigned destinations = 40;
  Subnet subnet;
  std::deque<TestLookup> lookups;
  for (unsigned lid = 1; lid <= destinations; ++lid) lookups.emplace_back(*subnet.resolver, lid);
  std::deque<FakeMad> outstanding;
  while (outstanding.size() < 16) outstanding.push_back(subnet.fake_sa.next_query());
  lookups.pop_front();
  lookups.pop_back();
  CHECK(subnet.fake_sa.gets_no_query());

  for (unsigned lid = 1; lid < destinations; ++lid) {
    REQUIRE(outstanding.front().destination() == lid);
    outstanding.front().answered({static_cast<std::uint8_t>(lid % 16), 4, 3, 18}).send();
    outstanding.pop_front();
    if (lid + 16 < destinations) outstanding.push_back(subnet.fake_sa.next_query());
    if (lid == 1) CHECK(subnet.fake_sa.gets_no_query());
  }
  for (const TestLookup& lookup : lookups)
    CHECK(lookup.path().service_level == lookup.record().destination_lid % 16);
  CHECK(subnet.fake_sa.gets_no_query());  // The last lookup was cancelled.
}

TEST_CASE("a busy or lost reply is retried with exponential back-off", "[lookup]") {
  Subnet subnet;
  const TestLookup lookup(*subnet.resolver, 7);
  FakeMad query = subnet.fake_sa.next_query();
  std::set transactions{query.packet.mad_hdr.tid};
  const auto backoff_after = [&](const FakeMad& response) {
    return time_of([&] {
      response.send();
      query = subnet.fake_sa.next_query();
      transactions.insert(query.packet.mad_hdr.tid);
    });
  };
  CHECK(backoff_after(query.refused(UMAD_STATUS_BUSY)) >= milliseconds(50));
  CHECK_THROWS_WITH(lookup.current_result(), contains("administrator at LID 1 is too busy"));
  CHECK(backoff_after(query.timed_out()) >= milliseconds(100));
  CHECK_THROWS_WITH(lookup.current_result(), contains("administrator at LID 1 does not answer"));
  CHECK(backoff_after(query.refused(0x100)) >= milliseconds(200));
  CHECK(transactions.size() == 4);
  query.answered(some_path).send();
  CHECK(lookup.path() == some_path);
}

TEST_CASE("an unanswered query is retried for as long as a lookup waits", "[lookup]") {
  Subnet subnet(milliseconds(2));
  {
    const TestLookup lookup(*subnet.resolver, 7);
    for (int tries = 0; tries < 4; ++tries) CHECK(subnet.fake_sa.next_query().destination() == 7);
    CHECK_FALSE(lookup.has_ended());
  }
  constexpr Duration above_longest_backoff{2500};
  const auto gets_query = [&] { return subnet.fake_sa.take_query().has_value(); };
  CHECK(eventually([&] { return !eventually(gets_query, above_longest_backoff); }));
}

TEST_CASE("a short, malformed or unrelated reply is ignored", "[lookup]") {
  Subnet subnet;
  const TestLookup lookup(*subnet.resolver, 7);
  const FakeMad query = subnet.fake_sa.next_query();
  const auto send_corrupted = [&](const std::function<void(FakeMad&, ibv_path_record&)>& corrupt) {
    FakeMad reply = query.answered(other_path);
    ibv_path_record record = reply.record();
    corrupt(reply, record);
    reply.set_record(record);
    reply.send();
  };
  for (const std::size_t size : {0U, 23U, 55U, 119U})
    send_corrupted([size](FakeMad& reply, ibv_path_record&) { reply.size = size; });
  // The versions, class, method, transaction and attribute; then both LIDs, the MTU and the rate.
  for (const std::size_t offset : {0U, 1U, 2U, 3U, 15U, 17U}) {
    send_corrupted([offset](FakeMad& reply, ibv_path_record&) {
      reinterpret_cast<std::uint8_t*>(&reply.packet)[offset] ^= 0x80U;
    });
  }
  send_corrupted([](FakeMad&, ibv_path_record& record) { record.dlid = htobe16(8); });
  send_corrupted([](FakeMad&, ibv_path_record& record) { record.slid = htobe16(8); });
  send_corrupted([](FakeMad&, ibv_path_record& record) { record.mtu = 0x80; });
  send_corrupted([](FakeMad&, ibv_path_record& record) { record.mtu = 0x86; });
  send_corrupted([](FakeMad&, ibv_path_record& record) { record.rate = 0x80; });
  FakeMad short_refusal = query.refused(no_records);
  --short_refusal.size;
  short_refusal.send();

  query.answered(some_path).send();
  CHECK(lookup.path() == some_path);
  CHECK(subnet.fake_sa.gets_no_query());
}

TEST_CASE("a failure names its cause, and is not cached", "[lookup]") {
  Subnet subnet;
  const auto failure_for = [&](unsigned lid) { return TestLookup(*subnet.resolver, lid).path(); };
  CHECK_THROWS_WITH(failure_for(0), "no path to LID 0: no port can have that LID");
  CHECK_THROWS_WITH(failure_for(0xc000), contains("no port can have that LID"));
  CHECK(subnet.fake_sa.opens == 0);

  subnet.fake_sa.open_error = EACCES;
  CHECK_THROWS_WITH(failure_for(7), contains("no permission to open the MAD device for port 1 of fake0"));
  subnet.fake_sa.open_error = EMFILE;
  CHECK_THROWS_WITH(failure_for(7), contains("ulimit -n"));
  subnet.fake_sa.open_error = 0;
  subnet.fake_sa.lid = 0;
  CHECK_THROWS_WITH(failure_for(7),
                    contains("no subnet administrator: port 1 of fake0 knows no subnet manager"));
  subnet.fake_sa.lid = 1;

  const TestLookup unknown(*subnet.resolver, 7);
  subnet.fake_sa.next_query().refused(no_records).send();
  CHECK_THROWS_WITH(unknown.path(), contains("no path to LID 7: the subnet administrator knows none"));
  const TestLookup invalid(*subnet.resolver, 7);
  subnet.fake_sa.next_query().refused(0x200).send();
  CHECK_THROWS_WITH(invalid.path(), contains("status 0x200"));
  const TestLookup cut_off(*subnet.resolver, 7);
  subnet.fake_sa.next_query();
  subnet.fake_sa.unplug();
  CHECK_THROWS_WITH(cut_off.path(), contains("has gone"));
  subnet.resolve(7, some_path);
}

TEST_CASE("a child closes the MAD device, and its teardown touches nothing", "[lookup]") {
  Subnet subnet;
  const std::vector<int> before = open_descriptors();
  std::optional<TestLookup> lookup(std::in_place, *subnet.resolver, 7);
  const FakeMad query = subnet.fake_sa.next_query();
  const std::size_t in_parent = open_descriptors().size();

  const auto tear_down = [&](const Channel&) {
    // The port has its device, an epoll set and two timers; the child has a channel on top.
    expect(open_descriptors().size() == in_parent - 4 + 1, "the port's descriptors to be closed");
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
    const int reader = fcntl(ends[0], F_DUPFD, 100);
    close(ends[0]);
    for (int count = 0; count < 8; ++count) checked(dup(ends[1]), "dup");  // They take the free numbers.
    const std::vector<int> own = open_descriptors();
    lookup.reset();
    subnet.resolver.reset();
    expect(open_descriptors() == own && !becomes_readable(reader, {}),
           "the child's descriptors to be left alone");
  };
  CHECK(Child(tear_down).succeeds());

  query.answered(some_path).send();
  CHECK(lookup->path() == some_path);
  lookup.reset();
  subnet.resolver.reset();
  subnet.fake_sa.unplug();
  CHECK(open_descriptors() == before);
}

}  // namespace
}  // namespace dapl::test
