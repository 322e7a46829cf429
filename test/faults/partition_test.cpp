// Guarantee 5: a peer behind a silent network partition is noticed.

#include <fcntl.h>
#include <sched.h>

#include <array>
#include <fstream>

#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/interop/guest_network.hpp"
#include "test/support/catch.hpp"
#include "test/support/network_namespace.hpp"

namespace dapl::test {
namespace {

constexpr std::chrono::seconds silence_limit{2};

void expect_broken(Side& side, Clock::time_point partitioned, std::string_view what) {
  side.connections.wait_for(DAT_CONNECTION_EVENT_BROKEN);
  report_figure(text("{}: broken after {}", what, in_milliseconds(Clock::now() - partitioned)));
}

/// Moves this process to `host`.
std::string entry_on(const NetworkNamespace& host) {
  const Descriptor file(
      checked(open(text("/proc/{}/ns/net", host.pid()).c_str(), O_RDONLY | O_CLOEXEC), "open"));
  checked(setns(file.get(), CLONE_NEWNET), "setns");
  return "soft-eth0";
}

constexpr std::size_t more_than_a_window = 32 * mib;

/// A connection from this process, which it moves to one host, to a process on another.
struct AcrossHosts {
  AcrossHosts() {
    post_early_receives(side);
    side.ep.connect(peer.channel().receive<Destination>());
    side.await_established();
    sink = peer.channel().receive<DAT_RMR_TRIPLET>();
  }

  void serve(const Channel& parent) const {
    Side far(entry_on(hosts.second));
    const Region region(far, more_than_a_window);
    const Psp psp(far.ia, far.requests);
    parent.send(psp.destination());
    far.requests.request().accept(far.ep);
    far.await_established();
    parent.send(region.remote());
    parent.await();
  }

  void write(std::size_t size) { side.ep.write({source.local(0, size)}, sink); }

  /// The far host drops all that arrives and leaves, and the near host gets no error.
  [[nodiscard]] Clock::time_point partition() const {
    run_command(hosts.second.inside({"nft", R"(table inet partition {
      chain in { type filter hook input priority 0; policy drop; }
      chain out { type filter hook output priority 0; policy drop; }
    })"}));
    return Clock::now();
  }

  TwoHosts hosts;
  Child peer{[this](const Channel& parent) { serve(parent); }};
  Side side{entry_on(hosts.first)};
  Region source{side, more_than_a_window};
  DAT_RMR_TRIPLET sink{};
};

TEST_CASE("a silent partition breaks a connection of the software device", "[partition][soft][tcp]") {
  enum Load { idle, unacknowledged, window_full };
  const Load load = GENERATE(idle, unacknowledged, window_full);
  CAPTURE(load);
  const WithSetting limit("DAPL_SCM_SILENCE_TIMEOUT_S", text("{}", silence_limit.count()));
  CHECK(passes_in_child([load] {
    AcrossHosts link;
    if (load == window_full) {
      link.peer.stop();
      link.write(more_than_a_window);
      expect(link.side.sends.stays_empty(), "the write to wait for the peer");
    }
    const auto partitioned = link.partition();
    if (load == unacknowledged) link.write(kib);
    expect_broken(link.side, partitioned, std::array{"idle", "data unacknowledged", "window full"}.at(load));
    if (load != idle) expect(link.side.sends.completion().status != DAT_DTO_SUCCESS, "the write to fail");
    expect_torn_down(link.side);
  }));
}

TEST_CASE("a stopped peer with a full window is not taken for a silent one", "[partition][soft][tcp]") {
  const WithSetting limit("DAPL_SCM_SILENCE_TIMEOUT_S", text("{}", silence_limit.count()));
  CHECK(passes_in_child([] {
    AcrossHosts link;
    link.peer.stop();
    link.write(more_than_a_window);
    // By then the kernel's probes are further apart than the limit.
    expect(link.side.connections.try_wait(timeout(3 * silence_limit)) == of_type(DAT_TIMEOUT_EXPIRED),
           "the connection to last");
    link.peer.resume();
    link.side.sends.await_successes();
  }));
}

TEST_CASE("a silent partition breaks an idle scm connection on verbs, and ends a handshake",
          "[partition][scm][verbs]") {
  const WithSetting limit("DAPL_SCM_SILENCE_TIMEOUT_S", text("{}", silence_limit.count()));
  Pair pair;
  post_early_receives(pair.client);
  Listening unanswered;
  unanswered.client.ep.connect(unanswered.psp.destination());
  unanswered.server.requests.request();
  // Both ends have the same address, so their TCP connection goes through the loopback.
  configure_guest("ip link set lo down");
  const auto partitioned = Clock::now();
  CHECK_NOTHROW(expect_broken(pair.client, partitioned, "idle"));
  CHECK(pair.server.connections.next() == DAT_CONNECTION_EVENT_BROKEN);
  CHECK(unanswered.client.connections.next() == DAT_CONNECTION_EVENT_UNREACHABLE);
  configure_guest("ip link set lo up");
  CHECK_NOTHROW(expect_torn_down(pair.client));
}

TEST_CASE("a silent partition breaks a cma connection once a request is outstanding", "[partition][cma]") {
  // Two devices on a veth pair, since one device's packets to itself never reach a network.
  configure_guest("ip link add near type veth peer name far");
  for (const auto& [name, address] : {std::pair{"near", "198.18.7.1"}, {"far", "198.18.7.2"}}) {
    std::ofstream(text("/proc/sys/net/ipv4/conf/{}/accept_local", name)) << 1;
    configure_guest(text("ip address add {}/24 dev {}", address, name));
    configure_guest(text("ip link set {} up", name));
    configure_guest(text("rdma link add rxe_{} type rxe netdev {}", name, name));
    gid_index_of(text("rxe_{}", name), address);
  }
  const WithSetting ack_timer("DAPL_ACK_TIMER", "16");
  CHECK(passes_in_child([] {
    Side near("cma-near");
    Side far("cma-far");
    connect(near, far);
    exchange_messages(near, far);
    post_early_receives(near);
    configure_guest("ip neighbour replace 198.18.7.2 dev near lladdr 02:00:00:00:00:01");  // Unowned.
    const auto partitioned = Clock::now();
    expect(near.connections.stays_empty(), "an idle connection to last");
    near.ep.send({});
    expect_broken(near, partitioned, "a send outstanding");
    expect(near.sends.completion() == failed(0, DAT_DTO_ERR_TRANSPORT), "the send to fail");
    expect_torn_down(near);
    // Else the kernel would retry its DREQ for many seconds, and keep the devices meanwhile.
    configure_guest("ip neighbour delete 198.18.7.2 dev near");
  }));
  for (const char* name : {"near", "far"}) configure_guest(text("rdma link delete rxe_{}", name));
  configure_guest("ip link delete near");
}

}  // namespace
}  // namespace dapl::test
