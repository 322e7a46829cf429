// What the bridge offers, and how its connections begin and end.

#include <cstring>
#include <future>

#include "mpi_bridge/provider/cm_data.hpp"
#include "test/mpi/dat_peer.hpp"
#include "test/mpi/harness.hpp"
#include "test/support/with_setting.hpp"

namespace dapl::test {
namespace {

bool has_no_event(const Side& side) {
  std::uint32_t type = 0;
  fi_eq_entry entry{};
  return fi_eq_read(side.events.get(), &type, &entry, sizeof entry, 0) == -FI_EAGAIN;
}

void start_connect(Side& client, const sockaddr_in& name, const std::string& data = "") {
  client.endpoint = client.new_endpoint();
  REQUIRE(fi_connect(client.endpoint.get(), &name, data.data(), data.size()) == 0);
}

}  // namespace

TEST_CASE("hints that the bridge cannot meet get no offer") {
  const auto offered = [](void (*modify)(fi_info&)) {
    const Info hints = good_hints();
    modify(*hints);
    return offer_for(*hints) != nullptr;
  };
  CHECK(offered([](fi_info&) {}));
  CHECK(!offered([](fi_info& hints) { hints.caps |= FI_TAGGED; }));
  CHECK(!offered([](fi_info& hints) { hints.ep_attr->type = FI_EP_DGRAM; }));
  CHECK(!offered([](fi_info& hints) { hints.ep_attr->tx_ctx_cnt = FI_SHARED_CONTEXT; }));
  CHECK(!offered([](fi_info& hints) { hints.ep_attr->max_msg_size = std::size_t{1} << 33; }));
  CHECK(!offered([](fi_info& hints) { hints.domain_attr->mr_mode &= ~FI_MR_LOCAL; }));
  CHECK(!offered([](fi_info& hints) { hints.domain_attr->mr_mode &= ~FI_MR_PROV_KEY; }));
  CHECK(!offered([](fi_info& hints) { hints.domain_attr->name = strdup("another"); }));
  CHECK(!offered([](fi_info& hints) { hints.tx_attr->inject_size = 257; }));
  CHECK(!offered([](fi_info& hints) { hints.rx_attr->size = 1 << 20; }));
  CHECK(!offered([](fi_info& hints) { hints.addr_format = FI_ADDR_STR; }));
  CHECK(!offered([](fi_info& hints) { hints.mode = 0, hints.domain_attr->cq_data_size = 4; }));
}

TEST_CASE("an offer has the depth, node and service that were asked for") {
  const Info hints = good_hints();
  hints->rx_attr->size = 100;
  const Info offer = offer_for(*hints, "192.0.2.7", "4711");
  REQUIRE(offer);
  CHECK(offer->rx_attr->size == 100);
  CHECK(static_cast<sockaddr_in*>(offer->dest_addr)->sin_addr.s_addr == htonl(0xc0000207));
  CHECK(static_cast<sockaddr_in*>(offer->dest_addr)->sin_port == htons(4711));
  CHECK(static_cast<sockaddr_in*>(offer_for(*hints, nullptr, "4712", FI_SOURCE)->src_addr)->sin_port ==
        htons(4712));
  CHECK(!offer_for(*hints, "192.0.2.7", "4711", FI_SOURCE));
  CHECK(!offer_for(*hints, nullptr, "65536", FI_SOURCE));
}

TEST_CASE("private data crosses with its exact length, and a request names its peer") {
  Side client;
  Side server;
  auto listener = server.listen();
  const sockaddr_in name = name_of(*listener);
  std::size_t room = 0;
  std::size_t size = sizeof room;
  REQUIRE(fi_getopt(&listener->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &room, &size) == 0);
  CHECK(room >= 24);  // What ofi_rxm needs.

  start_connect(client, name, std::string(room, 'c') + "cut off");
  const Event request = server.next_event(FI_CONNREQ);
  CHECK(request.subject == &listener->fid);
  CHECK(request.data == std::string(room, 'c'));
  auto& peer = *static_cast<sockaddr_in*>(request.info->dest_addr);
  peer.sin_port = name.sin_port;
  CHECK(std::memcmp(&peer, &name, sizeof name) == 0);  // As ofi_rxm compares them.

  listener.reset();  // The request outlives it.
  server.endpoint = server.new_endpoint(request.info.get());
  REQUIRE(fi_accept(server.endpoint.get(), "yes", 3) == 0);
  const Event connected = client.next_event(FI_CONNECTED);
  CHECK(connected.data == "yes");
  CHECK(connected.subject->context == context(42));
  CHECK(server.next_event(FI_CONNECTED).data.empty());
  CHECK(fi_accept(server.endpoint.get(), nullptr, 0) == -FI_EINVAL);
}

TEST_CASE("a rejection is an error with its data, also after an endpoint was made for the request") {
  Side client;
  Side server;
  const auto listener = server.listen();
  start_connect(client, name_of(*listener));
  const Event request = server.next_event(FI_CONNREQ);
  server.new_endpoint(request.info.get()).reset();
  REQUIRE(fi_reject(listener.get(), request.info->handle, "no", 2) == 0);
  CHECK(fi_reject(listener.get(), request.info->handle, nullptr, 0) == -FI_EINVAL);

  const fi_eq_err_entry failure = client.next_failed_event();
  CHECK(failure.err == FI_ECONNREFUSED);
  CHECK(failure.fid == &client.endpoint->fid);
  CHECK(std::string(static_cast<const char*>(failure.err_data), failure.err_data_size) == "no");
  CHECK(fi_inject(client.endpoint.get(), "x", 1, 0) != -FI_EAGAIN);
}

TEST_CASE("closing a listener refuses its unread requests, and later ones") {
  Side client;
  Side server;
  auto listener = server.listen();
  const sockaddr_in name = name_of(*listener);
  start_connect(client, name);
  std::uint32_t type = 0;
  fi_eq_entry entry{};
  REQUIRE(fi_eq_sread(server.events.get(), &type, &entry, sizeof entry, wait_limit_ms, FI_PEEK) > 0);
  listener.reset();
  CHECK(has_no_event(server));
  CHECK(client.next_failed_event().err == FI_ECONNREFUSED);

  start_connect(client, name);
  const fi_eq_err_entry failure = client.next_failed_event();
  CHECK(failure.err == FI_ECONNREFUSED);
  CHECK_THAT(fi_eq_strerror(client.events.get(), failure.prov_errno, nullptr, nullptr, 0),
             contains("nobody listens"));
}

TEST_CASE("a DAT program that is not the bridge is rejected") {
  const Side server;
  const auto listener = server.listen();
  sockaddr_in name = name_of(*listener);
  DatPeer peer(server.info->domain_attr->name, &name, {});
  DAT_EVENT event{};
  REQUIRE(eventually([&] { return !has_no_event(server) || peer.take_event(event); }));
  CHECK(event.event_number == DAT_CONNECTION_EVENT_PEER_REJECTED);
}

TEST_CASE("CM data that is truncated or has another magic is refused") {
  using bridge::CmData;
  bridge::Bytes bytes = CmData{{1, 2, 256}, bridge::bytes_of("hello", 5)}.encode(64);
  const auto size = static_cast<DAT_COUNT>(bytes.size());
  CHECK(CmData::decode(bytes.data(), size).value().cq_data_ring.slots == 256);
  for (DAT_COUNT cut = -1; cut < size; ++cut) CHECK(!CmData::decode(bytes.data(), cut));
  std::swap(bytes[offsetof(CmData::Header, magic)], bytes[offsetof(CmData::Header, magic) + 1]);
  CHECK(!CmData::decode(bytes.data(), size));
}

TEST_CASE("closing an endpoint disconnects it, and cancels the receives of both ends") {
  auto [client, server] = Pair();
  client.post_receive(0, 8);
  server.post_receive(0, 8);
  client.endpoint.reset();
  CHECK(server.next_event(FI_SHUTDOWN).subject == &server.endpoint->fid);
  CHECK(has_no_event(client));
  for (const Side* side : {&client, &server}) {
    const fi_cq_err_entry failure = side->next_failure();
    CHECK(failure.err == FI_ECANCELED);
    CHECK(failure.op_context == context(1));
    CHECK(side->has_no_completion());
  }
}

TEST_CASE("a closed endpoint refuses posts while its completions are read, as ofi_rxm needs") {
  auto [client, server] = Pair();
  server.post_receive(0, 8);
  fid_ep* closed = server.endpoint.get();
  server.endpoint.reset();
  CHECK(server.next_failure().op_context == context(1));
  CHECK(fi_recv(closed, server.at(0), 8, server.descriptor(), 0, nullptr) == -FI_EOPBADSTATE);
}

TEST_CASE("a shutdown lets the posted messages through first") {
  auto [client, server] = Pair();
  REQUIRE(fi_inject(client.endpoint.get(), "last", 4, 0) == 0);
  REQUIRE(fi_shutdown(client.endpoint.get(), 0) == 0);
  server.post_receive(0, 8);
  CHECK(server.next_completion().len == 4);
  CHECK(server.next_event(FI_SHUTDOWN).subject == &server.endpoint->fid);
}

TEST_CASE("a close waits until a busy peer has taken the injects, or has gone") {
  const bool peer_goes = GENERATE(false, true);
  Pair pair;
  auto& [client, server] = pair;
  for (const char* message : {"one", "two"}) REQUIRE(fi_inject(client.endpoint.get(), message, 3, 0) == 0);
  auto close = std::async(std::launch::async,
                          [endpoint = client.endpoint.release()] { return fi_close(&endpoint->fid); });
  CHECK(close.wait_for(Duration(50)) == std::future_status::timeout);
  if (peer_goes) {
    server.endpoint.reset();
  } else {
    for (const std::size_t offset : {0U, 3U}) {
      server.post_receive(offset, 3);
      CHECK(server.next_completion().len == 3);
    }
    CHECK(server.text_at(0, 6) == "onetwo");
    CHECK(server.next_event(FI_SHUTDOWN).subject == &server.endpoint->fid);
  }
  REQUIRE(close.wait_for(test_timeout) == std::future_status::ready);
  CHECK(close.get() == 0);
  for (int lost = 0; peer_goes && lost < 2; ++lost) CHECK(client.next_failure().err == FI_ECANCELED);
  CHECK(client.has_no_completion());
}

TEST_CASE("a close gives up on the injects after FI_DAPL_LINGER_S, and fails with them") {
  const WithSetting limit("FI_DAPL_LINGER_S", "1");
  auto [client, server] = Pair();
  REQUIRE(fi_inject(client.endpoint.get(), "x", 1, 0) == 0);
  const auto start = std::chrono::steady_clock::now();
  CHECK(fi_close(&client.endpoint.release()->fid) == -FI_ETIMEDOUT);
  const auto waited = std::chrono::steady_clock::now() - start;
  CHECK((waited >= std::chrono::seconds(1) && waited < test_timeout));
  CHECK(client.next_failure().err == FI_ECANCELED);
  CHECK(server.next_event(FI_SHUTDOWN).subject == &server.endpoint->fid);
}

TEST_CASE("objects refuse what their state forbids") {
  Side side;
  fid_ep* bare = nullptr;
  REQUIRE(fi_endpoint(side.domain.get(), side.info.get(), &bare, nullptr) == 0);
  const Open<fid_ep> owner(bare);
  CHECK(fi_enable(bare) == -FI_ENOEQ);
  CHECK(fi_recv(bare, side.at(0), 8, side.descriptor(), 0, nullptr) == -FI_EOPBADSTATE);
  CHECK(fi_ep_bind(bare, &side.region->fid, 0) == -FI_EINVAL);

  side.endpoint = side.new_endpoint();
  CHECK(fi_inject(side.endpoint.get(), "x", 1, 0) == -FI_ENOTCONN);
  for (fid_t used : {&side.completions->fid, &side.events->fid, &side.domain->fid, &side.fabric->fid})
    CHECK(fi_close(used) == -FI_EBUSY);
}

TEST_CASE("a completion queue grows with its endpoints, and gets their room back") {
  Side side;
  side.info->rx_attr->size = 4096;
  // More in all than Soft-RoCE's longest queue.
  for (int round = 0; round < 4; ++round) {
    constexpr std::size_t endpoints = 3;
    constexpr std::size_t receives = 300;
    std::vector<Open<fid_ep>> all;
    while (all.size() < endpoints) {
      side.endpoint = side.new_endpoint();
      for (std::size_t offset = 0; round == 0 && offset < receives; ++offset) side.post_receive(offset, 1);
      all.push_back(std::move(side.endpoint));
    }
    all.clear();
    for (std::size_t left = round == 0 ? endpoints * receives : 0; left > 0; --left)
      REQUIRE(side.next_failure().err == FI_ECANCELED);
    CHECK(side.has_no_completion());
  }
}

TEST_CASE("a written event wakes a thread that peeks, as ofi_rxm stops its own") {
  const Side side;
  std::uint32_t type = 0;
  fi_eq_entry entry{};
  CHECK(fi_eq_sread(side.events.get(), &type, &entry, sizeof entry, 1, 0) == -FI_EAGAIN);
  for (std::uint64_t round = 0; round < 100; ++round) {
    auto peeked = std::async(std::launch::async, [&] {
      return fi_eq_sread(side.events.get(), &type, &entry, sizeof entry, -1, FI_PEEK);
    });
    if (round < 5) REQUIRE(peeked.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
    const fi_eq_entry written{nullptr, nullptr, round};
    REQUIRE(fi_eq_write(side.events.get(), FI_NOTIFY, &written, sizeof written, 0) == sizeof written);
    REQUIRE(peeked.get() == sizeof entry);
    REQUIRE(fi_eq_read(side.events.get(), &type, &entry, sizeof entry, 0) == sizeof entry);
    REQUIRE((type == FI_NOTIFY && entry.data == round));
  }
}

}  // namespace dapl::test
