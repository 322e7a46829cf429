// A send that has completed over TCP arrives, however its sender shuts down.

#include <sched.h>

#include <cstdlib>

#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// Short enough to complete before the peer has answered.
constexpr std::size_t message_size = 60'000;

void move_to_own_loopback() {
  checked(unshare(CLONE_NEWNET), "unshare");
  run_command({"ip", "link", "set", "lo", "up", "mtu", "1500"});
}

TEST_CASE("a send that has completed crosses a slow link after its sender has shut down",
          "[delivery][soft][tcp]") {
  enum Shutdown { disconnect_and_close, close, disconnect_and_exit, exit };
  const Shutdown how = GENERATE(disconnect_and_close, close, disconnect_and_exit, exit);
  CAPTURE(how);
  CHECK(passes_in_child([how] {
    move_to_own_loopback();
    run_command({"tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", "1mbit", "burst", "3000",
                 "latency", "2s"});
    PeerProcess sender(message_size, [how](PeerProcess::Self self) {
      self.region.store(pattern(message_size));
      self.side.ep.receive({});
      self.side.ep.send({self.region.local()}, 1);
      expect(self.side.sends.completion() == done(1, message_size), "the send to complete");
      if (how == disconnect_and_close || how == disconnect_and_exit) {
        self.side.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
        self.side.connections.wait_for(DAT_CONNECTION_EVENT_DISCONNECTED);
      }
      if (how == disconnect_and_exit || how == exit) std::exit(0);  // NOLINT(concurrency-mt-unsafe)
      must(self.side.ia.close(DAT_CLOSE_ABRUPT_FLAG));
      _exit(0);
    });
    Side side;
    const Region buffer(side, message_size);
    side.ep.receive({buffer.local()}, 2);
    sender.connect(side);
    // A closed socket would answer this send with an RST, and drop the rest.
    expect(buffer.sees_arrival_at(message_size / 5), "the start of the message");
    side.ep.send({});
    expect(side.receives.completion() == done(2, message_size), "the message");
    expect(buffer.contents() == pattern(message_size), "its bytes");
    expect(sender.succeeds(), "the sender to succeed");
  }));
}

/// Both ends in this process, and a completed send that the network drops for good.
struct Undeliverable : Pair {
  Undeliverable() {
    for (int count = 0; count < 2; ++count) server.ep.receive({});
    client.ep.send({});  // Carries the credits for both receives.
    server.receives.await_successes();
    run_command(
        {"nft", "table inet partition { chain in { type filter hook input priority 0; policy drop; }; }"});
    client.ep.send({});
    client.sends.await_successes(2);
  }
};

TEST_CASE("a close gives up on a silent host after the time-out, and says so", "[delivery][soft][tcp]") {
  const WithSetting limit("DAPL_SCM_SILENCE_TIMEOUT_S", "1");
  CHECK(passes_in_child([] {
    move_to_own_loopback();
    Undeliverable pair;
    const CapturedStderr log;
    must(pair.client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    expect(mentions(log, "completed sends may be lost"), "the loss to be logged");
  }));
}

TEST_CASE("a forked child does not wait for its parent's sends", "[delivery][soft][tcp][no_tsan]") {
  const WithSetting endless("DAPL_SCM_SILENCE_TIMEOUT_S", "0");
  CHECK(passes_in_child([] {
    move_to_own_loopback();
    Undeliverable pair;
    expect(passes_in_child([&] {
             must(pair.client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
             std::exit(0);  // NOLINT(concurrency-mt-unsafe)
           }),
           "the child to end");
    run_command({"nft", "delete table inet partition"});
    must(pair.client.ia.close(DAT_CLOSE_ABRUPT_FLAG));
    pair.server.receives.await_successes();
  }));
}

TEST_CASE("a close does not wait for a stopped peer to take what never completed", "[delivery][soft][tcp]") {
  constexpr std::size_t more_than_a_window = 32 * mib;
  const WithSetting endless("DAPL_SCM_SILENCE_TIMEOUT_S", "0");
  CHECK(passes_in_child([] {
    const PeerProcess peer(more_than_a_window, [](PeerProcess::Self self) {
      self.side.ep.receive({});
      self.side.ep.send({});  // Carries the receive's credit.
      self.parent.await();
    });
    Side side;
    side.ep.receive({});
    const DAT_RMR_TRIPLET sink = peer.connect(side);
    side.receives.await_successes();
    peer.stop();
    const Region source(side, more_than_a_window);
    side.ep.send({});
    side.ep.write({source.local()}, sink);
    side.sends.await_successes();
    must(side.ia.close(DAT_CLOSE_ABRUPT_FLAG));
  }));
}

}  // namespace
}  // namespace dapl::test
