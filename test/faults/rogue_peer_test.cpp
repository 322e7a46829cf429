// Guarantee 6: what else calls on a listening port does no harm.

#include <sys/prctl.h>

#include <algorithm>

#include "common/util/text.hpp"
#include "test/faults/harness.hpp"
#include "test/interop/scm_wire.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

using scm::Socket;

constexpr Duration handshake_limit{300};

bool is_dropped(const Socket& socket) { return socket.has_input() && socket.receive().empty(); }

TEST_CASE("a stranger that is silent, brief or slow is dropped after the time-out", "[stranger][scm]") {
  enum Habit { silent, two_bytes, dripping };
  const Habit habit = GENERATE(silent, two_bytes, dripping);
  CAPTURE(habit);
  const WithSetting limit("DAPL_SCM_HANDSHAKE_TIMEOUT_MS", text("{}", handshake_limit.count()));
  Side server;
  const Psp psp(server.ia, server.requests);
  const std::size_t descriptors = open_descriptors().size();

  const auto start = Clock::now();
  const Socket stranger = Socket::dial(psp.destination());
  if (habit == two_bytes) stranger.send("hi");
  // The request is good, and each of its bytes comes well within the time-out.
  const std::string request = scm::Message::of(scm::request).bytes;
  for (std::size_t sent = 0; habit == dripping && sent < request.size(); ++sent) {
    if (eventually([&] { return stranger.has_input(); }, handshake_limit / 4)) break;
    stranger.send(request.substr(sent, 1));
  }
  CHECK(stranger.receive().empty());
  CHECK(Clock::now() - start >= handshake_limit);
  CHECK(server.requests.stays_empty());
  CHECK(open_descriptors().size() == descriptors + 1);
}

TEST_CASE("an accept fails after the time-out if the caller stops before its last word", "[stranger][scm]") {
  Child caller([](const Channel& parent) {
    Side side;
    side.ep.connect(parent.receive<Destination>());
    parent.await();
  });
  const WithSetting limit("DAPL_SCM_HANDSHAKE_TIMEOUT_MS", "2000");  // The request has to make it in time.
  const CapturedStderr captured;
  Side server;
  const Psp psp(server.ia, server.requests);
  post_early_receives(server);
  caller.channel().send(psp.destination());
  const Request request = server.requests.request();
  caller.stop();
  request.accept(server.ep);
  CHECK(server.connections.next() == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  CHECK_NOTHROW(expect_wound_up(server));
  CHECK(mentions(captured, "DAPL_SCM_HANDSHAKE_TIMEOUT_MS"));
}

TEST_CASE("a flood of strangers gets half of the descriptors, and a real caller still connects",
          "[stranger][scm]") {
  constexpr std::size_t descriptor_limit = 300;
  constexpr std::size_t flood = 400;
  const WithSetting never("DAPL_SCM_HANDSHAKE_TIMEOUT_MS", "3600000");
  Child server([](const Channel& parent) {
    const WithLimit limit(RLIMIT_NOFILE, descriptor_limit);
    Side side;
    const Psp psp(side.ia, side.requests);
    parent.send(psp.destination());
    side.requests.request().accept(side.ep);
    side.await_established();
    parent.await();
  });
  const auto destination = server.channel().receive<Destination>();
  std::vector<Socket> strangers;
  for (std::size_t i = 0; i < flood; ++i) strangers.push_back(Socket::dial(destination));

  Side client;
  client.ep.connect(destination);
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  // The real caller took the place of one more.
  const auto dropped = static_cast<std::size_t>(std::ranges::count_if(strangers, is_dropped));
  CHECK(flood - dropped == descriptor_limit / 2 - 1);
  CHECK_FALSE(strangers.back().has_input());
  server.channel().notify();
  CHECK(server.succeeds());
}

TEST_CASE("a process of another user is connected by TCP, and gets no shared memory",
          "[stranger][guest][scm]") {
  constexpr uid_t nobody = 65534;
  const bool stranger_listens = GENERATE(false, true);
  const auto take_part = [](bool listens, const Channel& other) {
    Side side("dapl-local");
    if (listens) {
      const Psp psp(side.ia, side.requests);
      other.send(psp.destination());
      side.requests.request().accept(side.ep);
    } else {
      side.ep.connect(other.receive<Destination>());
    }
    side.await_established();
    side.ep.receive({});
    side.ep.send({});
    side.receives.await_successes();
    expect(count_memfd_mappings() == 0, "no shared memory");
    other.notify();
    other.await();
  };
  must(try_open("dapl-local"));  // Loads the libraries, which the other user may not be able to read.
  Child stranger([&](const Channel& parent) {
    checked(setuid(nobody), "setuid");
    checked(prctl(PR_SET_DUMPABLE, 1), "prctl");  // So that it may look at itself in /proc.
    take_part(stranger_listens, parent);
  });
  CHECK_NOTHROW(take_part(!stranger_listens, stranger.channel()));
  CHECK(stranger.succeeds());
}

}  // namespace
}  // namespace dapl::test
