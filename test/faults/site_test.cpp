// Problems that sites have reported with DAPL, and that no other suite covers.

#include <algorithm>
#include <deque>

#include "common/util/last_failure.hpp"
#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/interop/guest_network.hpp"
#include "test/support/catch.hpp"
#include "test/support/temporary_folder.hpp"

namespace dapl::test {
namespace {

/// A line of dat.conf for the device under test.
std::string working_line() {
  const char* device = target().is_soft ? "soft lo" : target().is_cma ? "d0 0" : "rxe0 1";
  return text("works u2.0 nonthreadsafe default {} dapl.2.0 \"{}\" \"\"\n", target().library, device);
}

// MPI libraries try every entry of dat.conf on every rank.
TEST_CASE("of 62 entries that are tried in turn, the last opens, and the others leave no trace", "[site]") {
  constexpr std::size_t count = 62;
  std::string conf;
  for (std::size_t i = 0; i + 1 < count; ++i) {
    const char* library = std::array{"libdaploscm.so.2", "libdaplofa.so.2", "libdaploucm.so.2"}.at(i % 3);
    const std::string device = i % 3 == 1 ? text("ib{} 0", i) : text("mlx4_{} 1", i);
    conf += text("entry{} u2.0 nonthreadsafe default {} dapl.2.0 \"{}\" \"\"\n", i, library, device);
  }
  TemporaryFolder folder;
  const std::string path = folder.write("dat.conf", conf + working_line());

  CHECK(passes_in_child([&] {
    const WithSetting override_path("DAT_OVERRIDE", path);
    std::array<DAT_PROVIDER_INFO, count> infos{};
    std::array<DAT_PROVIDER_INFO*, count> list{};
    std::ranges::transform(infos, list.begin(), [](DAT_PROVIDER_INFO& info) { return &info; });
    DAT_COUNT listed = 0;
    must(dat_registry_list_providers(count, &listed, list.data()));
    expect(listed == count, "every entry to be listed");

    must(try_open("works"));  // librdmacm keeps what it opens on first use.
    const CapturedStderr captured;
    const auto descriptors = described_descriptors();
    for (std::size_t i = 0; i + 1 < count; ++i) {
      expect(infos.at(i).ia_name == text("entry{}", i), "the file's order");
      expect(try_open(infos.at(i).ia_name) != DAT_SUCCESS, "an absent device not to open");
    }
    expect(described_descriptors() == descriptors && captured.lines().empty(), "no trace");
    must(try_open(infos.back().ia_name));
  }));
}

TEST_CASE("scm takes an address that peers can reach, or that of DAPL_SCM_NETDEV", "[site][scm][verbs]") {
  // The guest's own name stands for the loopback.
  CHECK(Ia().address().numeric() == "198.18.0.1");
  // On verbs, as in the reference, a default route makes no difference. A carrier does.
  configure_guest("ip route add default dev d1");
  CHECK(Ia().address().numeric() == "198.18.0.1");
  configure_guest("ip route delete default");
  configure_guest("ip link set d0 carrier off");
  CHECK(Ia(target().other_entry).address().numeric() == "198.18.1.1");
  configure_guest("ip link set d0 carrier on");
  REQUIRE(eventually([] { return Ia().named_attribute("DAT_IB_PORT_STATUS") == "ACTIVE"; }));
  {
    const WithSetting netdev("DAPL_SCM_NETDEV", "d1");
    Pair pair;
    CHECK(pair.client.ia.address().numeric() == "198.18.1.1");
    CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
  }
  const WithSetting netdev("DAPL_SCM_NETDEV", "ib7");
  CHECK(try_open(target().entry) == error(DAT_INVALID_ADDRESS));
  CHECK_THAT(last_failure(), contains("DAPL_SCM_NETDEV") && contains("ib7"));
}

// Soft-RoCE has only the key 0xffff, so the key's byte order is not tested.
TEST_CASE("a partition key that the port has is used, and one that it lacks is named", "[site][scm][verbs]") {
  {
    const WithSetting key("DAPL_IB_PKEY", "0xffff");  // Soft-RoCE has no other.
    Pair pair;
    CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
  }
  const WithSetting key("DAPL_IB_PKEY", "0x8002");
  CHECK(try_open(target().entry) == error(DAT_INVALID_PARAMETER));
  CHECK_THAT(last_failure(), contains("DAPL_IB_PKEY") && contains("0x8002"));
}

TEST_CASE("the settings that job scripts carry work, with at most one warning for a bad value", "[site]") {
  std::deque<WithSetting> settings;
  for (const auto& [name, value] :
       std::initializer_list<std::pair<const char*, const char*>>{{"DAPL_ACK_RETRY", "7"},
                                                                  {"DAPL_ACK_TIMER", "20"},
                                                                  {"DAPL_RNR_RETRY", "10"},
                                                                  {"DAPL_RNR_TIMER", "12"},
                                                                  {"DAPL_MAX_INLINE", "0"},
                                                                  {"DAPL_IB_MTU", "2048"},
                                                                  {"DAPL_IB_SL", "0"},
                                                                  {"DAPL_WR_MAX", "500"},
                                                                  {"DAPL_CM_ARP_TIMEOUT_MS", "10000"},
                                                                  {"DAPL_CM_ROUTE_TIMEOUT_MS", "20000"},
                                                                  {"DAPL_UCM_REP_TIME", "8000"},
                                                                  {"DAPL_NETWORK_NODES", ""},
                                                                  {"DAPL_DBG_SYS_MEM", "10"},
                                                                  {"DAPL_NEVER_EXISTED", "yes"}}) {
    settings.emplace_back(name, value);
  }
  const CapturedStderr captured;
  for (int round = 0; round < 2; ++round) {
    Pair pair;
    CHECK(pair.client.ia.attributes().max_dto_per_ep == 500);
    // A retry count that had wrapped to 2 would not outlast this.
    pair.client.ep.send({});
    CHECK(pair.client.sends.stays_empty());
    pair.server.ep.receive({});
    CHECK(pair.client.sends.completion() == done(0, 0));
    pair.server.receives.await_successes();
    CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
  }
  const auto lines = captured.lines();
  CAPTURE(lines);
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], contains("DAPL_RNR_RETRY is \"10\" but should be 0 to 7; using 7"));
}

TEST_CASE("an RSP keeps its qualifier from a second, and its endpoint may be freed while connected",
          "[site]") {
  Side client;
  Side server;
  const SpareQualifier spare;
  const Rsp rsp(server.ia, server.requests, spare.value(), server.ep);
  const Ep other = server.new_ep();
  DAT_RSP_HANDLE second = DAT_HANDLE_NULL;
  CHECK(dat_rsp_create(server.ia, spare.value(), other, server.requests, &second) ==
        of_type(DAT_CONN_QUAL_IN_USE));
  client.ep.connect(spare.at(server.ia));
  server.requests.request().accept(DAT_HANDLE_NULL);
  client.await_established();
  server.await_established();
  post_early_receives(client);

  CHECK(server.ep.free() == DAT_SUCCESS);
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
  CHECK_NOTHROW(expect_torn_down(client));
  CHECK(server.receives.try_dequeue() == of_type(DAT_QUEUE_EMPTY));
  CHECK(server.sends.try_dequeue() == of_type(DAT_QUEUE_EMPTY));
}

TEST_CASE("a wait on a full EVD takes its event, and leaves the EVD usable", "[site]") {
  Pair pair;
  Evd& evd = pair.server.receives;
  pair.server.ep.receive({}, 1);
  const DAT_COUNT length = evd.query().evd_qlen;
  for (DAT_COUNT i = 0; i < length; ++i) must(evd.try_post());
  pair.client.ep.send({});
  pair.client.sends.await_successes();

  CHECK(evd.try_wait(timeout(test_timeout), length) == DAT_SUCCESS);
  for (DAT_COUNT i = 1; i < length; ++i) evd.wait_for(DAT_SOFTWARE_EVENT);
  CHECK(evd.completion() == done(1, 0));
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("closing one IA leaves another of that name its asynchronous events and its attributes", "[site]") {
  Ia first;
  Pair pair;
  const DAT_PROVIDER_ATTR attributes = pair.server.ia.provider_attributes();
  const auto named_attributes = [&] {
    std::string all;
    for (const DAT_NAMED_ATTR& one :
         std::span(attributes.provider_specific_attr,
                   static_cast<std::size_t>(attributes.num_provider_specific_attr))) {
      all += text("{}={} ", one.name, one.value);
    }
    return all;
  };
  const std::string before = named_attributes();
  static_cast<void>(first.provider_attributes());
  must(first.free());
  CHECK_THAT(before, contains("DAT_IB_TRANSPORT_MTU="));
  CHECK(named_attributes() == before);

  const Srq srq(pair.server.ia, pair.server.pz);
  must(dat_srq_set_lw(srq, 1));
  CHECK(pair.server.async_events.async_event() == low_watermark(srq));
}

TEST_CASE("the calls on any handle take an SRQ, and an abrupt close destroys it", "[site]") {
  Side side;
  const Srq srq(side.ia, side.pz);
  DAT_HANDLE_TYPE type{};
  DAT_CONTEXT context{};
  CHECK(dat_get_handle_type(srq, &type) == DAT_SUCCESS);
  CHECK(type == DAT_HANDLE_TYPE_SRQ);
  must(dat_set_consumer_context(srq, {.as_64 = 7}));
  must(dat_get_consumer_context(srq, &context));
  CHECK(context.as_64 == 7);
  must(side.ia.close(DAT_CLOSE_ABRUPT_FLAG));
  CHECK(dat_srq_free(srq) == error(DAT_INVALID_HANDLE));
}

}  // namespace
}  // namespace dapl::test
