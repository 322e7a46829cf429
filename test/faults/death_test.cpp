// Guarantee 5: a peer that is killed is noticed.

#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

/// No kernel tells a ucm endpoint of its peer's death, so it must wait for a time-out. These shorten them.
struct QuickTransferTimeout {
  WithSetting timer{"DAPL_ACK_TIMER", target().is_ucm ? "15" : ""};
};
struct QuickHandshakeTimeout {
  WithSetting request{"DAPL_UCM_REP_TIME", "200"};
  WithSetting reply{"DAPL_UCM_RTU_TIME", "200"};
  WithSetting tries{"DAPL_UCM_RETRY", "2"};
};

/// On ucm, only a transfer shows that the peer of a connection has died.
void check_end_after_death(Side& side) {
  if (target().is_ucm) side.ep.send({});
  CHECK(side.connections.next() ==
        (target().is_ucm ? DAT_CONNECTION_EVENT_BROKEN : DAT_CONNECTION_EVENT_DISCONNECTED));
  if (target().is_ucm) CHECK(side.sends.completion().status != DAT_DTO_SUCCESS);
}

TEST_CASE("a listener that is killed at any step of the handshake ends the connect", "[death]") {
  enum Step { listening, holding_request, accepting, established };
  const Step step = GENERATE(listening, holding_request, accepting, established);
  CAPTURE(step);
  Child victim([step](const Channel& parent) {
    Side side;
    const Psp psp(side.ia, side.requests);
    parent.send(psp.destination());
    const Request request = side.requests.request();
    if (step >= accepting) request.accept(side.ep);
    if (step == established) side.await_established();
    static_cast<void>(raise(SIGKILL));
  });
  const WithSetting quiet("DAPL_DBG_TYPE", "0");
  const QuickTransferTimeout quick_transfers;
  std::optional<QuickHandshakeTimeout> quick_handshake;
  if (step != established) quick_handshake.emplace();
  Side side;
  post_early_receives(side);
  const auto destination = victim.channel().receive<Destination>();
  if (step == listening) victim.stop();
  side.ep.connect(destination);
  if (step == listening) {
    CHECK(side.connections.stays_empty());
    victim.kill();
  }

  // The REP may or may not have been sent.
  const DAT_EVENT_NUMBER first = side.connections.next();
  if (step == established || (step == accepting && first == DAT_CONNECTION_EVENT_ESTABLISHED)) {
    CHECK(first == DAT_CONNECTION_EVENT_ESTABLISHED);
    check_end_after_death(side);
  } else {
    CHECK(first ==
          (target().is_ucm ? DAT_CONNECTION_EVENT_UNREACHABLE : DAT_CONNECTION_EVENT_NON_PEER_REJECTED));
  }
  CHECK_NOTHROW(expect_torn_down(side));
}

TEST_CASE("a client that is killed at any step of the handshake ends the accept", "[death]") {
  enum Step { before_accept, before_reading_reply, established };
  const Step step = GENERATE(before_accept, before_reading_reply, established);
  CAPTURE(step);
  Child victim([](const Channel& parent) {
    Side side;
    side.ep.connect(parent.receive<Destination>());
    parent.await();
  });
  const WithSetting quiet("DAPL_DBG_TYPE", "0");
  const QuickTransferTimeout quick_transfers;
  std::optional<QuickHandshakeTimeout> quick_handshake;
  if (step != established) quick_handshake.emplace();
  Side side;
  post_early_receives(side);
  const Psp psp(side.ia, side.requests);
  victim.channel().send(psp.destination());
  const Request request = side.requests.request();

  if (step == before_accept) victim.kill();
  if (step == before_reading_reply) victim.stop();
  request.accept(side.ep);
  if (step == established) side.await_established();
  victim.kill();
  if (step == established) {
    check_end_after_death(side);
  } else {
    CHECK(side.connections.next() == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  }
  CHECK_NOTHROW(expect_torn_down(side));
}

/// Keeps sends, writes and reads of mixed sizes going both ways until the connection ends. Throws unless each
/// completes once and in order, and none succeeds after one has failed.
class Traffic {
 public:
  static constexpr std::size_t region_size = 256 * kib;

  Traffic(Side& side, const Region& own, DAT_RMR_TRIPLET theirs) : side_(side), own_(own), theirs_(theirs) {}

  DAT_EVENT_NUMBER run(const std::function<void()>& once_flowing) {
    std::optional<DAT_EVENT> end;
    bool flowing = false;
    const auto has_ended = [&] {
      post();
      end = side_.connections.dequeue();
      reap();
      if (requests_.completed >= window && !std::exchange(flowing, true)) once_flowing();
      return end.has_value();
    };
    expect(spin_until(has_ended), "the connection to end");
    expect(requests_.completed == requests_.posted && receives_.completed == receives_.posted,
           "everything to complete before the event");
    return end.value().event_number;
  }

 private:
  static constexpr std::uint64_t window = 6;

  struct Queue {
    std::uint64_t posted = 0;
    std::uint64_t completed = 0;
    bool failed = false;

    [[nodiscard]] bool has_room() const { return !failed && posted - completed < window; }
    void reap(Evd& evd) {
      while (const auto event = evd.dequeue()) {
        const Completion completion = completion_of(*event);
        expect(completion.cookie == completed++, "each completion once, in order");
        expect(!failed || completion.status != DAT_DTO_SUCCESS, "no success after a failure");
        failed = completion.status != DAT_DTO_SUCCESS;
      }
    }
  };

  void post() {
    while (receives_.has_room()) side_.ep.receive({own_.local()}, receives_.posted++);
    while (requests_.has_room()) {
      const std::uint64_t cookie = requests_.posted++;
      const Segments segments{own_.local(0, cookie % 2 == 0 ? 64 : region_size)};
      if (cookie % 3 == 0) side_.ep.send(segments, cookie);
      if (cookie % 3 == 1) side_.ep.write(segments, theirs_, cookie);
      if (cookie % 3 == 2) side_.ep.read(segments, theirs_, cookie);
    }
  }

  void reap() {
    requests_.reap(side_.sends);
    receives_.reap(side_.receives);
  }

  Side& side_;
  const Region& own_;
  DAT_RMR_TRIPLET theirs_;
  Queue requests_;
  Queue receives_;
};

void kill_peer_in_traffic(std::size_t seed) {
  PeerProcess victim(Traffic::region_size, [](PeerProcess::Self self) {
    Traffic(self.side, self.region, self.parent.receive<DAT_RMR_TRIPLET>()).run([] {});
  });
  const QuickTransferTimeout quick_transfers;
  Side side;
  const Region own(side, Traffic::region_size);
  Traffic traffic(side, own, victim.connect(side));
  victim.channel().send(own.remote());

  std::future<void> killer;
  const DAT_EVENT_NUMBER event = traffic.run([&] {
    killer = std::async(std::launch::async, [&] {
      Jitter(seed).pause(Duration(5));
      victim.kill();
    });
  });
  expect(killer.valid(), "the connection to last until the kill");
  // An adapter may detect the failure before the connection manager does.
  expect(event == DAT_CONNECTION_EVENT_DISCONNECTED ||
             (event == DAT_CONNECTION_EVENT_BROKEN && !target().is_soft),
         text("a disconnect, not {}", name_of(event)));
  expect_torn_down(side, 0);
}

// Also shows that writing to the dead peer's socket raises no SIGPIPE.
TEST_CASE("a peer that is killed in traffic leaves each request and receive completed once", "[death]") {
  for (std::size_t round = 0; round < iterations({.slow = 2, .soft = 10, .soak = 500}); ++round) {
    CAPTURE(round);
    REQUIRE_NOTHROW(kill_peer_in_traffic(round));
  }
}

TEST_CASE("a killed process leaves no file behind", "[death]") {
  must(try_open(target().entry));  // Loads the libraries, which may be under /tmp.
  CHECK(passes_in_child([] {
    checked(unshare(CLONE_NEWNS), "unshare");
    checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount");
    for (const char* folder : {"/dev/shm", "/tmp"})
      checked(mount("empty", folder, "tmpfs", 0, nullptr), "mount");
    kill_peer_in_traffic(0);
    expect(std::filesystem::is_empty("/dev/shm") && std::filesystem::is_empty("/tmp"), "no file");
  }));
}

}  // namespace
}  // namespace dapl::test
