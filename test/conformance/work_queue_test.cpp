// A work queue takes memory as it fills, and is in use from the moment that its endpoint is connected.

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

TEST_CASE("a queue keeps its order while it grows, and takes exactly its depth", "[transfer]") {
  constexpr std::uint64_t depth = 100;
  Pair pair(target().entry, ep_attributes(depth));
  std::uint64_t posted = 0;
  std::uint64_t completed = 0;
  const auto complete_one = [&] {
    REQUIRE(pair.server.receives.completion() == done(completed, 0));
    REQUIRE(pair.client.sends.completion() == done(completed, 0));
    ++completed;
  };
  // Two in for each one out, so that the ring is at another point each time that it grows. The sends are
  // posted as they are needed; the receives wait.
  for (std::uint64_t sent = 0; posted - completed < depth;) {
    pair.server.ep.receive({}, posted++);
    if (posted % 2 != 0) continue;
    pair.client.ep.send({}, sent++);
    complete_one();
  }
  CHECK(pair.server.ep.try_receive({}) == error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY));

  for (std::uint64_t cookie = completed; cookie < posted; ++cookie) pair.client.ep.send({}, cookie);
  while (completed < posted) complete_one();
}

TEST_CASE("a send that is posted the moment that the connection is established goes out",
          "[transfer][soft]") {
  Side client;
  Side server;
  const Psp psp(server.ia, server.requests);
  Region source(server, 8);
  const Region sink(client, 8);
  for (int round = 0; round < 50; ++round) {
    Ep active = client.new_ep();
    Ep passive = server.new_ep();
    active.receive({sink.local()});
    source.store(pattern(8));
    active.connect(psp.destination());
    server.requests.request().accept(passive);
    REQUIRE(server.connections.poll().event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
    passive.send({source.local()});
    source.clear();  // Its buffer is free, as that of any small send.

    REQUIRE(client.receives.completion() == done(0, 8));
    CHECK(sink.contents() == pattern(8));
    server.sends.await_successes();
    client.await_established();
    active.disconnect();
    client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  }
}

}  // namespace
}  // namespace dapl::test
