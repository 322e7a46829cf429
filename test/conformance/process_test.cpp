// The stack inside an application's process: its threads and descriptors, fork, and fini.

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>

#include "common/util/text.hpp"
#include "test/conformance/fixture/child.hpp"
#include "test/conformance/fixture/inspection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

std::multiset<std::string> connection_threads() {
  std::multiset<std::string> names;
  for (const auto& thread : threads()) {
    if (thread.name.starts_with("dapl-cr:")) names.insert(thread.name);
  }
  return names;
}

/// A thread names itself after it starts, and stays listed for a moment after it is joined.
bool connection_threads_settle_at(std::size_t count) {
  return eventually([&] { return connection_threads().size() == count; });
}

void use_and_close() {
  Pair pair;
  const Cno cno(pair.server.ia);
  const Evd notifying(pair.server.ia, DAT_EVD_DTO_FLAG, 8, cno);
  exchange_messages(pair.client, pair.server);
  must(pair.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
}

/// Calls the provider's dat_provider_fini for the entry under test, as a registry would.
void call_fini() {
  void* library = dlopen(target().library.c_str(), RTLD_NOW | RTLD_NOLOAD);
  expect(library != nullptr, "the provider to be loaded");
  auto* fini = reinterpret_cast<void (*)(const DAT_PROVIDER_INFO*)>(dlsym(library, "dat_provider_fini"));
  expect(fini != nullptr, "the provider to export dat_provider_fini");
  DAT_PROVIDER_INFO info{{}, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_FALSE};
  target().entry.copy(static_cast<char*>(info.ia_name), sizeof info.ia_name - 1);
  fini(&info);
  dlclose(library);
}

/// A connection and a listener, which must survive whatever a test does.
struct LiveConnection : Listening {
  LiveConnection() {
    client.ep.connect(psp.destination(), "", timeout(test_timeout));
    server.requests.request().accept(server.ep);
    client.await_established();
    server.await_established();
  }

  void check_unharmed() {
    CHECK(client.connections.stays_empty());
    CHECK(server.connections.stays_empty());
    CHECK_NOTHROW(exchange_messages(client, server));
    Ep active = client.new_ep();
    const Ep passive = server.new_ep();
    active.connect(psp.destination());
    server.requests.request().accept(passive);
    CHECK(client.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  }
};

/// Runs exit handlers and static destructors, as a child that ends by _exit would not.
[[noreturn]] void exit_normally() { std::exit(0); }

TEST_CASE("each open HCA has one connection thread and one socketpair", "[hca]") {
  REQUIRE(connection_threads_settle_at(0));
  const std::size_t socketpairs_before = count_socketpairs();
  const auto check_hcas = [&](std::size_t count) {
    CHECK(connection_threads_settle_at(count));
    CHECK(count_socketpairs() == socketpairs_before + count);
  };
  Ia first;
  check_hcas(1);
  Ia same_hca;
  check_hcas(1);
  Ia other_hca(target().other_entry);
  check_hcas(2);
  REQUIRE_FALSE(connection_threads().empty());

  // The kernel keeps 15 characters of a name.
  const std::string names = text("{}, {}", *connection_threads().begin(), *connection_threads().rbegin());
  CHECK_THAT(names, matches("dapl-cr:soft 12, dapl-cr:soft lo|dapl-cr:(rxe|d)0.*, dapl-cr:(rxe|d)1.*"));

  must(first.free());
  check_hcas(2);
  must(same_hca.free());
  check_hcas(1);
  must(other_hca.free());
  check_hcas(0);
}

TEST_CASE("connects on two HCAs interleave, and closing one leaves the other working", "[hca]") {
  Pair survivor(target().other_entry);
  {
    Pair closing;
    const auto churn = [](Pair& pair) {
      for (int round = 0; round < (target().is_soft ? 50 : 5); ++round) {
        pair.client.ep.disconnect();
        for (Side* side : {&pair.client, &pair.server}) {
          side->connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
          must(dat_ep_reset(side->ep));
        }
        connect(pair.client, pair.server);
      }
    };
    CHECK_NOTHROW(in_parallel({[&] { churn(survivor); }, [&] { churn(closing); }}));
  }
  CHECK(connection_threads_settle_at(1));
  CHECK_NOTHROW(exchange_messages(survivor.client, survivor.server));
  Ep active = survivor.client.new_ep();
  Ep passive = survivor.server.new_ep();
  CHECK_NOTHROW(connect(survivor.client, active, survivor.server, passive));
}

TEST_CASE("an HCA whose thread is held up delays no other", "[hca]") {
  struct Gate {
    std::atomic<bool> reached{false};
    std::atomic<bool> open{false};
    std::atomic<bool> passed{false};
  } gate;
  // A CNO's agent runs on the thread that brings the event.
  const auto wait_at_gate = [](void* data, DAT_EVD_HANDLE) {
    auto& shared = *static_cast<Gate*>(data);
    shared.reached = true;
    static_cast<void>(eventually([&] { return shared.open.load(); }));
    shared.passed = true;
  };
  Listening held;
  const Cno cno(held.server.ia, {&gate, wait_at_gate});
  must(dat_evd_modify_cno(held.server.requests, cno));
  held.client.ep.connect(held.psp.destination());
  REQUIRE(eventually([&] { return gate.reached.load(); }));

  {
    Pair other(target().other_entry);
    exchange_messages(other.client, other.server);
  }
  CHECK_FALSE(gate.passed);

  gate.open = true;
  held.server.requests.request().accept(held.server.ep);
  CHECK(held.client.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_CASE("the stack's threads take no signal, and its descriptors close on exec", "[process]") {
  const auto inherited = open_descriptors();
  LiveConnection live;
  exchange_messages(live.client, live.server);

  for (const auto& thread : threads()) {
    if (!thread.name.starts_with("dapl")) continue;
    for (const int number : {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGPIPE}) {
      CAPTURE(thread.name, number);
      CHECK(((thread.blocked_signals >> (number - 1)) & 1U) == 1);
    }
  }
  CAPTURE(described_descriptors());
  for (const int fd : open_descriptors()) {
    CAPTURE(fd);
    if (std::count(inherited.begin(), inherited.end(), fd) == 0) CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC);
  }
}

TEST_CASE("opening, connecting and closing leaves no descriptor, thread or mapping", "[process]") {
  use_and_close();  // librdmacm keeps, for good, what it opens on first use.
  REQUIRE(connection_threads_settle_at(0));
  const auto descriptors = described_descriptors();
  const std::size_t thread_count = threads().size();
  const std::size_t mappings = count_memfd_mappings();

  for (int round = 0; round < (target().is_soft ? 100 : 5); ++round) use_and_close();
  CHECK(described_descriptors() == descriptors);
  CHECK(eventually([&] { return threads().size() <= thread_count; }));
  CHECK(count_memfd_mappings() == mappings);
}

TEST_CASE("connections that have ended leave nothing behind in an open IA", "[process]") {
  Listening both;
  const auto connect_and_disconnect = [&] {
    Ep active = both.client.new_ep();
    Ep passive = both.server.new_ep();
    active.connect(both.psp.destination());
    both.server.requests.request().reject();
    both.client.connections.wait_for(DAT_CONNECTION_EVENT_PEER_REJECTED);
    must(dat_ep_reset(active));
    connect(both.client, active, both.server, passive);
    active.disconnect();
    both.client.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
    both.server.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
  };
  connect_and_disconnect();
  const std::size_t descriptors = open_descriptors().size();
  const std::size_t mappings = count_memfd_mappings();
  for (int round = 0; round < 10; ++round) connect_and_disconnect();
  CHECK(eventually([&] { return open_descriptors().size() <= descriptors; }));
  CHECK(eventually([&] { return count_memfd_mappings() <= mappings; }));
}

TEST_CASE("a forked child ends at once, and its parent's connections live on", "[fork]") {
  LiveConnection live;
  const Region source(live.client, pattern(100 * kib));
  const Region sink(live.server, 100 * kib);
  std::function<void()> before_exit = [] {};
  SECTION("when it just exits") {}
  SECTION("when it frees and closes what it inherited") {
    before_exit = [&] {
      must(dat_lmr_free(sink));
      must(live.psp.free());
      must(live.server.ep.free());
      must(live.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
      must(live.client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    };
  }
  SECTION("when it calls fini") { before_exit = call_fini; }

  Child child([&](const Channel&) {
    before_exit();
    exit_normally();
  });
  CHECK(child.succeeds());
  live.client.ep.write({source.local()}, sink.remote());
  live.client.sends.await_successes();
  CHECK(sink.contents() == source.contents());
  live.check_unharmed();
}

TEST_CASE("a sleeping child holds neither its parent's port nor its connections", "[fork]") {
  Pair pair;
  const SpareQualifier spare;
  Psp psp(pair.server.ia, pair.server.requests, spare.value());
  const Child child([](const Channel& parent) {
    parent.notify();
    parent.await();
  });
  child.channel().await();

  must(psp.free());
  CHECK(try_listen(pair.client.ia, pair.client.requests, spare.value()) == DAT_SUCCESS);
  must(pair.server.ia.close(DAT_CLOSE_ABRUPT_FLAG));
  CHECK(pair.client.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("a child of a process with open IAs opens its own and connects to its parent", "[fork]") {
  LiveConnection live;
  PeerProcess peer(kib, [](PeerProcess::Self self) {
    expect(self.region.sees_arrival_at(kib - 1), "the parent's write");
    self.parent.await();
  });
  Side side;
  const DAT_RMR_TRIPLET remote = peer.connect(side);
  const Region source(side, pattern(kib));
  side.ep.write({source.local()}, remote);
  side.sends.await_successes();
  peer.channel().notify();
  CHECK(peer.succeeds());
  live.check_unharmed();
}

TEST_CASE("a process may exit with its connections up", "[process][idle_death]") {
  PeerProcess peer(kib, [](PeerProcess::Self self) {
    self.parent.await();
    exit_normally();
  });
  Side side;
  peer.connect(side);
  peer.channel().notify();
  CHECK(peer.succeeds());
  CHECK(side.connections.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("calling fini twice is harmless, and the entry opens again", "[fini]") {
  SECTION("after the last close") {
    use_and_close();
    call_fini();
    call_fini();
  }
  SECTION("with live connections") {
    LiveConnection live;
    call_fini();
    call_fini();
    live.check_unharmed();
    CHECK(live.client.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
    CHECK(live.server.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
  }
  CHECK_NOTHROW(use_and_close());
  CHECK(connection_threads_settle_at(0));
}

}  // namespace
}  // namespace dapl::test
