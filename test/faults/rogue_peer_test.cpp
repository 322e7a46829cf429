// Guarantee 6: rogue connections to a listening port do no harm.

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

TEST_CASE("a rogue peer that is silent, brief or slow is dropped after the time-out", "[rogue][scm]") {
  enum Behaviour { silent, two_bytes, trickling };
  const Behaviour behaviour = GENERATE(silent, two_bytes, trickling);
  CAPTURE(behaviour);
  const WithSetting limit("DAPL_SCM_HANDSHAKE_TIMEOUT_MS", text("{}", handshake_limit.count()));
  Side server;
  const Psp psp(server.ia, server.requests);
  const std::size_t descriptors = open_descriptors().size();

  const auto start = Clock::now();
  const Socket rogue = Socket::connect_to(psp.destination());
  if (behaviour == two_bytes) rogue.send("hi");
  // The request is good, and each of its bytes comes well within the time-out.
  const std::string request = scm::Message::of(scm::request).bytes;
  for (std::size_t sent = 0; behaviour == trickling && sent < request.size(); ++sent) {
    if (eventually([&] { return rogue.has_input(); }, handshake_limit / 4)) break;
    rogue.send(request.substr(sent, 1));
  }
  CHECK(rogue.receive().empty());
  CHECK(Clock::now() - start >= handshake_limit);
  CHECK(server.requests.stays_empty());
  CHECK(open_descriptors().size() == descriptors + 1);
}

TEST_CASE("an accept fails after the time-out if the client stops before its RTU", "[rogue][scm]") {
  Child client([](const Channel& parent) {
    Side side;
    side.ep.connect(parent.receive<Destination>());
    parent.await();
  });
  const WithSetting limit("DAPL_SCM_HANDSHAKE_TIMEOUT_MS", "2000");  // The request has to make it in time.
  const CapturedStderr captured;
  Side server;
  const Psp psp(server.ia, server.requests);
  post_early_receives(server);
  client.channel().send(psp.destination());
  const Request request = server.requests.request();
  client.stop();
  request.accept(server.ep);
  CHECK(server.connections.next() == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  CHECK_NOTHROW(expect_torn_down(server));
  CHECK(mentions(captured, "DAPL_SCM_HANDSHAKE_TIMEOUT_MS"));
}

TEST_CASE("a flood of rogue peers gets half of the descriptors, and a real client still connects",
          "[rogue][scm]") {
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
  std::vector<Socket> rogues;
  for (std::size_t i = 0; i < flood; ++i) rogues.push_back(Socket::connect_to(destination));

  const WithSetting through_the_flood("DAPL_SOFT_LINK", "tcp");
  Side client;
  client.ep.connect(destination);
  CHECK(client.connections.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  // The real client displaced one more rogue connection.
  const auto dropped = static_cast<std::size_t>(std::ranges::count_if(rogues, is_dropped));
  CHECK(flood - dropped == descriptor_limit / 2 - 1);
  CHECK_FALSE(rogues.back().has_input());
  server.channel().notify();
  CHECK(server.succeeds());
}

TEST_CASE("a process of another user is connected by TCP, and gets no shared memory", "[rogue][guest][scm]") {
  constexpr uid_t nobody = 65534;
  const bool other_user_listens = GENERATE(false, true);
  const auto run_end = [](bool listens, const Channel& other) {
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
  Child other_user([&](const Channel& parent) {
    checked(setuid(nobody), "setuid");
    checked(prctl(PR_SET_DUMPABLE, 1), "prctl");  // So that it may look at itself in /proc.
    run_end(other_user_listens, parent);
  });
  CHECK_NOTHROW(run_end(!other_user_listens, other_user.channel()));
  CHECK(other_user.succeeds());
}

}  // namespace
}  // namespace dapl::test
