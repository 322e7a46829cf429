// Completion notification: solicited and unsignalled completions, the descriptor CNO, and overflow.

#include <fcntl.h>
#include <sys/epoll.h>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr auto solicited = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
constexpr auto unsignalled = DAT_COMPLETION_UNSIGNALLED_FLAG;

DAT_EP_ATTR with_flags(Ep::Flags receives, Ep::Flags requests = {}) {
  DAT_EP_ATTR attributes = ep_attributes();
  attributes.recv_completion_flags = receives;
  attributes.request_completion_flags = requests;
  return attributes;
}

/// A connection whose server notifies of a receive only if the send is solicited, or the receive is
/// signalled.
struct SelectiveNotifyPair : Pair {
  explicit SelectiveNotifyPair(Ep::Flags how) : Pair(target().entry, with_flags(how)), mode(how) {}

  /// Returns once the message has landed, without a call at the server.
  void deliver(std::uint64_t cookie, bool notifies) {
    inbox.clear();
    server.ep.receive({inbox.local()}, cookie, mode == unsignalled && !notifies ? unsignalled : Ep::Flags{});
    client.ep.send({message.local()}, 0, mode == solicited && notifies ? solicited : Ep::Flags{});
    client.sends.await_successes();
    expect(inbox.sees_arrival_at(7), "the message to land");
  }

  Ep::Flags mode;
  Region message{client, pattern(8)};
  Region inbox{server, 8};
};

bool is_readable(int fd) { return becomes_readable(fd, Duration(0)); }

TEST_CASE("a non-notifying receive wakes no waiter, and is delivered first when another does", "[notify]") {
  SelectiveNotifyPair both(GENERATE(solicited, unsignalled));
  CAPTURE(both.mode);
  for (int round = 0; round < 2; ++round) {
    Completion first{};
    BlockedCall waiter([&] {
      first = both.server.receives.completion();
      return DAT_SUCCESS;
    });
    both.deliver(1, false);
    both.deliver(2, false);
    CHECK(waiter.stays_blocked());
    both.deliver(3, true);
    CHECK(waiter.result() == DAT_SUCCESS);
    CHECK(first == done(1, 8));
    CHECK(both.server.receives.completion() == done(2, 8));
    CHECK(both.server.receives.completion() == done(3, 8));
  }
}

TEST_CASE("a non-notifying receive triggers no CNO, but can be polled", "[notify]") {
  SelectiveNotifyPair both(GENERATE(solicited, unsignalled));
  CAPTURE(both.mode);
  Evd& evd = both.server.receives;
  const Cno cno(both.server.ia);
  must(dat_evd_modify_cno(evd, cno));
  for (int round = 0; round < 2; ++round) {
    both.deliver(1, false);
    CHECK(cno.wait(quiet_period) == nullptr);
    CHECK(completion_of(evd.poll()) == done(1, 8));
    CHECK(cno.wait(quiet_period) == nullptr);
    both.deliver(2, true);
    CHECK(cno.wait() == evd.handle());
    CHECK(completion_of(evd.poll()) == done(2, 8));
    static_cast<void>(cno.wait(quiet_period));  // One completion may trigger twice.
  }
}

TEST_CASE("an EVD that is made with a CNO ignores even its first unsolicited receive", "[notify]") {
  Side client;
  Side server;
  const Cno cno(server.ia);
  Evd evd(server.ia, DAT_EVD_DTO_FLAG, 8, cno);
  Ep ep(server.ia, server.pz, {evd, server.sends, server.connections}, with_flags(solicited));
  connect(client, client.ep, server, ep);
  for (int i = 0; i < 2; ++i) ep.receive({});
  client.ep.send({});
  evd.poll();
  CHECK(cno.wait(quiet_period) == nullptr);
  client.ep.send({}, 0, solicited);
  CHECK(cno.wait() == evd.handle());
}

TEST_CASE("a wait that times out counts non-notifying receives, and the next wait takes one", "[notify]") {
  SelectiveNotifyPair both(GENERATE(solicited, unsignalled));
  CAPTURE(both.mode);
  DAT_EVENT event{};
  DAT_COUNT left = -1;
  // The message must land within the wait, so the wait is doubled until one has been long enough.
  bool landed_in_time = false;
  for (Duration limit = 5 * quiet_period; !landed_in_time && limit < test_timeout; limit *= 2) {
    const auto start = Clock::now();
    BlockedCall waiter([&] { return dat_evd_wait(both.server.receives, timeout(limit), 1, &event, &left); });
    both.deliver(1, false);
    landed_in_time = Clock::now() - start < limit / 2;
    REQUIRE(waiter.result() == of_type(DAT_TIMEOUT_EXPIRED));
    if (landed_in_time) CHECK(left == 1);
    CHECK(both.server.receives.completion() == done(1, 8));
  }
  CHECK(landed_in_time);
}

TEST_CASE("a failure, a flush or a software event wakes a waiter on a selective EVD", "[notify]") {
  SelectiveNotifyPair both(GENERATE(solicited, unsignalled));
  CAPTURE(both.mode);
  both.server.ep.receive({}, 1, both.mode == unsignalled ? unsignalled : Ep::Flags{});
  auto waiter = waiter_on(both.server.receives);
  SECTION("a receive that is too short") { both.client.ep.send({both.message.local()}); }
  SECTION("a flush") { both.client.ep.disconnect(); }
  SECTION("a software event") { must(both.server.receives.try_post()); }
  CHECK(waiter.result() == DAT_SUCCESS);
}

TEST_CASE("a write with immediate data can solicit too", "[notify][immediate]") {
  SelectiveNotifyPair both(solicited);
  const auto write = [&](Ep::Flags flags) {
    both.server.ep.receive({});
    must(both.client.ep.try_write_immediate({both.message.local()}, both.inbox.remote(), 0, 0, flags));
    CHECK(both.client.sends.extended().completion == done(0, 8));
  };
  auto waiter = waiter_on(both.server.receives);
  write({});
  CHECK(waiter.stays_blocked());
  write(solicited);
  CHECK(waiter.result() == DAT_SUCCESS);
}

TEST_CASE("an EVD with selective notification reports it, and takes no threshold", "[notify]") {
  const auto mode = GENERATE(solicited, unsignalled);
  CAPTURE(mode);
  Side side(target().entry, with_flags(mode));
  constexpr unsigned plain = DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_WAITABLE;
  CHECK(side.receives.query().evd_state ==
        (plain | (mode == solicited ? DAT_EVD_STATE_CONFIG_SOLICITED : DAT_EVD_STATE_CONFIG_NOTIFY)));
  CHECK(side.receives.try_wait(0, 2) == bad_state(mode == solicited ? DAT_INVALID_STATE_EVD_CONFIG_SOLICITED
                                                                    : DAT_INVALID_STATE_EVD_CONFIG_NOTIFY));
  CHECK(side.sends.try_wait(0, 2) == of_type(DAT_TIMEOUT_EXPIRED));

  must(side.ep.free());
  CHECK(side.receives.query().evd_state == plain);
  CHECK(side.receives.try_wait(0, 2) == of_type(DAT_TIMEOUT_EXPIRED));
}

TEST_CASE("everything wakes where a solicited stream shares its EVD with a plain one", "[notify]") {
  SelectiveNotifyPair both(solicited);
  const Ep plain = both.server.new_ep();
  auto waiter = waiter_on(both.server.receives);
  both.deliver(1, false);
  CHECK(waiter.result() == DAT_SUCCESS);
}

TEST_CASE("an unsignalled request gives its event, but wakes nobody unless it fails", "[notify]") {
  Pair pair(target().entry, with_flags({}, unsignalled));
  Ep& ep = pair.client.ep;
  const Region source(pair.client, pattern(300));
  const Region sink(pair.server, 300);
  CHECK(ep.try_receive({}, 0, unsignalled) == error(DAT_INVALID_PARAMETER));
  CHECK(pair.client.new_ep().try_receive({}, 0, unsignalled) == error(DAT_INVALID_PARAMETER));

  auto waiter = waiter_on(pair.client.sends);
  ep.write({source.local()}, sink.remote(), 1, unsignalled);
  ep.read({source.local()}, sink.remote(), 2, unsignalled);
  CHECK(sink.sees_arrival_at(299));
  CHECK(waiter.stays_blocked());
  const bool fails = GENERATE(false, true);
  ep.write({source.local()}, sink.remote(fails ? 1 : 0, 300), 3, fails ? unsignalled : Ep::Flags{});
  CHECK(waiter.result() == DAT_SUCCESS);
  CHECK(pair.client.sends.completion() == done(2, 300));
  CHECK(pair.client.sends.completion() == (fails ? failed(3, DAT_DTO_ERR_REMOTE_ACCESS) : done(3, 300)));
}

TEST_CASE("a trigger can be taken from any CNO without waiting", "[cno]") {
  const Ia ia;
  const Cno cno(ia);
  Evd evd(ia, DAT_EVD_SOFTWARE_FLAG, 8, cno);
  CHECK(cno.take_trigger() == nullptr);
  for (int i = 0; i < 2; ++i) must(evd.try_post());
  CHECK(cno.take_trigger() == evd.handle());
  CHECK(cno.take_trigger() == nullptr);
  CHECK(cno.wait(quiet_period) == nullptr);
}

TEST_CASE("a CNO's descriptor is readable from a trigger until that is taken", "[cno][descriptor]") {
  const Ia ia;
  const DescriptorCno cno(ia);
  Evd first(ia, DAT_EVD_SOFTWARE_FLAG, 8, cno);
  Evd second(ia, DAT_EVD_SOFTWARE_FLAG, 8, cno);
  const bool by_waiting = GENERATE(false, true);
  for (Evd* evd : {&first, &second, &first}) {
    CHECK_FALSE(is_readable(cno.fd()));
    for (int i = 0; i < 2; ++i) must(evd->try_post());
    CHECK(is_readable(cno.fd()));
    CHECK(evd->dequeue().has_value());
    CHECK(is_readable(cno.fd()));
    CHECK((by_waiting ? cno.wait() : cno.take_trigger()) == evd->handle());
  }
  must(dat_evd_disable(second));
  must(second.try_post());
  CHECK_FALSE(is_readable(cno.fd()));

  must(first.try_post());
  must(second.free());
  must(first.free());  // The trigger goes with the last EVD.
  CHECK_FALSE(is_readable(cno.fd()));
}

TEST_CASE("a CNO's descriptor is the provider's", "[cno][descriptor]") {
  Ia ia;
  DescriptorCno cno(ia);
  DAT_CNO_PARAM parameters{};
  must(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &parameters));
  CHECK(parameters.proxy_type == DAT_PROXY_TYPE_FD);
  CHECK(parameters.proxy.fd == cno.fd());
  CHECK(fcntl(cno.fd(), F_GETFD) == FD_CLOEXEC);
  CHECK(dat_cno_modify_agent(cno, {nullptr, [](void*, DAT_EVD_HANDLE) {}}) == error(DAT_INVALID_STATE));
  must(GENERATE(true, false) ? cno.free() : ia.close(DAT_CLOSE_ABRUPT_FLAG));
  CHECK(fcntl(cno.fd(), F_GETFD) == -1);
}

TEST_CASE("a server runs from an epoll loop alone, and misses no event", "[cno][descriptor]") {
  const int messages = target().is_soft ? 500 : 30;
  const std::uint32_t triggering = GENERATE(0U, EPOLLET);
  Listening both;
  Side& server = both.server;
  const DescriptorCno cno(server.ia);
  const std::vector evds{&server.requests, &server.connections, &server.receives, &server.sends};
  for (Evd* evd : evds) must(dat_evd_modify_cno(*evd, cno));
  const Descriptor loop(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1"));
  epoll_event interest{EPOLLIN | triggering, {}};
  checked(epoll_ctl(loop.get(), EPOLL_CTL_ADD, cno.fd(), &interest), "epoll_ctl");

  int received = 0;
  int echoes = 0;
  bool is_established = false;
  bool is_over = false;
  const auto handle = [&](const DAT_EVENT& event) {
    if (event.event_number == DAT_CONNECTION_REQUEST_EVENT) {
      server.ep.receive({});
      Request{event.event_data.cr_arrival_event_data}.accept(server.ep);
    } else if (event.evd_handle == server.receives && completion_of(event).status == DAT_DTO_SUCCESS) {
      server.ep.receive({});
      ++received;
    }
    // On verbs, the first message can overtake the RTU.
    if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) is_established = true;
    for (; is_established && echoes < received; ++echoes) server.ep.send({});
    if (event.event_number == DAT_CONNECTION_EVENT_DISCONNECTED) is_over = true;
  };
  const auto serve = [&] {
    const auto deadline = Clock::now() + test_timeout;
    while (!is_over) {
      epoll_event ready{};
      expect(epoll_wait(loop.get(), &ready, 1, static_cast<int>(test_timeout.count())) == 1 &&
                 Clock::now() < deadline,
             "a wake-up in time");
      static_cast<void>(cno.take_trigger());  // The EVD that it names is only a hint.
      // In turns: a quick client never lets the receives run out, and unreaped sends would fill their queue.
      for (bool found = true; std::exchange(found, false);) {
        for (Evd* evd : evds) {
          const auto event = evd->dequeue();
          if (event) handle(*event);
          found = found || event.has_value();
        }
      }
    }
  };
  const auto call = [&] {
    both.client.ep.connect(both.psp.destination());
    both.client.await_established();
    for (int i = 0; i < messages; ++i) {
      both.client.ep.receive({});
      both.client.ep.send({});
      both.client.sends.await_successes();
      both.client.receives.await_successes();
    }
    both.client.ep.disconnect();
  };
  CHECK_NOTHROW(in_parallel({serve, call}));
  CHECK(echoes == messages);
}

TEST_CASE("more completions than an EVD holds are reported as its overflow", "[evd][overflow]") {
  Side client;
  Side server;
  Evd tiny(server.ia, DAT_EVD_DTO_FLAG, 2);
  Ep ep(server.ia, server.pz, {tiny, server.sends, server.connections});
  connect(client, client.ep, server, ep);
  for (DAT_COUNT i = 0; i < default_depth; ++i) ep.receive({});
  for (int i = 0; i < 2; ++i) client.ep.send({});
  client.sends.await_successes(2);
  CHECK(server.async_events.stays_empty());

  for (DAT_COUNT i = 2; i < default_depth; ++i) client.ep.send({});
  // Where a CQ cannot be resized, it has room for the endpoint's whole depth, and none need be lost.
  std::optional<DAT_EVENT> async_event;
  DAT_COUNT delivered = 2;
  REQUIRE(eventually([&] {
    while (const auto sent = client.sends.dequeue()) delivered += completion_of(*sent) == done(0, 0) ? 1 : 0;
    async_event = server.async_events.dequeue();
    return async_event || (!target().is_soft && delivered == default_depth);
  }));
  if (async_event) {
    CHECK(async_event_of(*async_event) ==
          AsyncEvent{DAT_ASYNC_ERROR_EVD_OVERFLOW, tiny, DAT_EVD_OVERFLOW_ERROR});
  } else {
    CHECK_NOTHROW(tiny.await_successes(default_depth));
  }
  CHECK(server.ia.close(DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
}

TEST_CASE("an EVD that is partly dequeued still overflows at its length", "[evd][overflow][soft]") {
  Side client;
  Side server;
  Evd tiny(server.ia, DAT_EVD_DTO_FLAG, 4);
  Ep ep(server.ia, server.pz, {tiny, server.sends, server.connections});
  connect(client, client.ep, server, ep);
  const auto deliver = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      ep.receive({});
      client.ep.send({});
    }
    client.ep.write({}, {});  // Completes only when all the sends have landed.
    client.sends.await_successes(count + 1);
  };
  deliver(4);
  REQUIRE(tiny.dequeue());
  deliver(1);
  CHECK(server.async_events.stays_empty());
  deliver(1);
  CHECK(server.async_events.async_event() ==
        AsyncEvent{DAT_ASYNC_ERROR_EVD_OVERFLOW, tiny, DAT_EVD_OVERFLOW_ERROR});
}

}  // namespace
}  // namespace dapl::test
