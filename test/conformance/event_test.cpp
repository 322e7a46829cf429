// EVDs and CNOs, as one thread sees them.

#include <array>

#include "test/conformance/fixture/connection.hpp"
#include "test/support/catch.hpp"

namespace dapl::test {
namespace {

constexpr unsigned software = DAT_EVD_SOFTWARE_FLAG;
constexpr unsigned software_and_dto = DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DTO_FLAG;

void* tag_of(const DAT_EVENT& event) {
  expect(event.event_number == DAT_SOFTWARE_EVENT, "a software event");
  return event.event_data.software_event_data.pointer;
}

unsigned state_of(const Evd& evd) { return evd.query().evd_state; }

/// Counts the calls of a CNO's agent.
struct Agent {
  std::atomic<int> calls{0};
  std::atomic<DAT_EVD_HANDLE> last_evd{DAT_HANDLE_NULL};

  DAT_OS_WAIT_PROXY_AGENT proxy() {
    return {this, [](void* self, DAT_EVD_HANDLE evd) {
              static_cast<Agent*>(self)->last_evd = evd;
              ++static_cast<Agent*>(self)->calls;
            }};
  }
};

TEST_CASE("an EVD reports how it was made, with any mix of streams", "[evd]") {
  const Ia ia;
  const Cno cno(ia);
  for (const unsigned flags : std::initializer_list<unsigned>{
           software, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG,
           DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG, DAT_EVD_DEFAULT_FLAG}) {
    const Evd evd(ia, flags, 100, cno);
    const auto parameters = evd.query();
    CHECK(parameters.ia_handle == ia.handle());
    CHECK(parameters.cno_handle == cno.handle());
    CHECK(parameters.evd_qlen >= 100);
    CHECK(parameters.evd_flags == flags);
    CHECK(state_of(evd) == (DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_WAITABLE));
  }
}

TEST_CASE("the EVD calls check their arguments", "[evd]") {
  const Ia ia;
  const DAT_COUNT longest = ia.attributes().max_evd_qlen;
  CHECK(Evd(ia, DAT_EVD_DTO_FLAG, longest).query().evd_qlen >= longest);

  Evd evd(ia, software, 4);
  DAT_EVD_HANDLE made = DAT_HANDLE_NULL;
  const auto bad = [](DAT_RETURN_SUBTYPE argument) { return error(DAT_INVALID_PARAMETER, argument); };
  CHECK(dat_evd_create(ia, 0, nullptr, DAT_EVD_DTO_FLAG, &made) == bad(DAT_INVALID_ARG2));
  CHECK(dat_evd_create(ia, longest + 1, nullptr, DAT_EVD_DTO_FLAG, &made) ==
        error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD));
  CHECK(dat_evd_create(ia, 4, evd, DAT_EVD_DTO_FLAG, &made) ==
        error(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_CNO));
  CHECK(dat_evd_create(ia, 4, nullptr, DAT_EVD_DTO_FLAG, nullptr) == bad(DAT_INVALID_ARG5));
  CHECK(dat_evd_query(evd, DAT_EVD_FIELD_ALL, nullptr) == bad(DAT_INVALID_ARG3));
  CHECK(dat_evd_resize(evd, 0) == bad(DAT_INVALID_ARG2));
  CHECK(dat_evd_resize(evd, longest + 1) == bad(DAT_INVALID_ARG2));

  DAT_EVENT event{};
  DAT_COUNT left = 0;
  CHECK(evd.try_wait(0, 0) == bad(DAT_INVALID_ARG3));
  CHECK(evd.try_wait(0, evd.query().evd_qlen + 1) == bad(DAT_INVALID_ARG3));
  CHECK(dat_evd_wait(evd, 0, 1, nullptr, &left) == bad(DAT_INVALID_ARG4));
  CHECK(dat_evd_wait(evd, 0, 1, &event, nullptr) == bad(DAT_INVALID_ARG5));
  CHECK(dat_evd_dequeue(evd, nullptr) == bad(DAT_INVALID_ARG2));

  event.event_number = DAT_DTO_COMPLETION_EVENT;
  CHECK(dat_evd_post_se(evd, &event) == bad(DAT_INVALID_ARG2));
  CHECK(dat_evd_post_se(evd, nullptr) == bad(DAT_INVALID_ARG2));
  CHECK(Evd(ia, DAT_EVD_CR_FLAG).try_post() == bad(DAT_INVALID_ARG1));
}

TEST_CASE("routine outcomes have the exact codes that old clients compare with", "[evd]") {
  const Ia ia;
  const Cno cno(ia);
  Evd completions(ia, DAT_EVD_DTO_FLAG);
  Evd notifying(ia, DAT_EVD_DTO_FLAG, 8, cno);
  Evd connections(ia, DAT_EVD_CONNECTION_FLAG);

  CHECK(completions.try_dequeue() == bare(DAT_QUEUE_EMPTY));
  CHECK(notifying.try_dequeue() == bare(DAT_QUEUE_EMPTY));
  CHECK(connections.try_dequeue() == error(DAT_QUEUE_EMPTY, DAT_NO_SUBTYPE));
  for (const DAT_TIMEOUT limit : {0U, 1000U}) {
    CHECK(completions.try_wait(limit) == bare(DAT_TIMEOUT_EXPIRED));
    CHECK(notifying.try_wait(limit) == error(DAT_TIMEOUT_EXPIRED, DAT_NO_SUBTYPE));
    CHECK(connections.try_wait(limit) == error(DAT_TIMEOUT_EXPIRED, DAT_NO_SUBTYPE));
    DAT_EVD_HANDLE triggered = notifying;
    CHECK(dat_cno_wait(cno, limit, &triggered) == bare(DAT_QUEUE_EMPTY));
    CHECK(triggered == nullptr);
  }
}

TEST_CASE("software events come out in order, and a full EVD refuses more without overflowing", "[evd]") {
  const Ia ia;
  Evd evd(ia, GENERATE(software, software_and_dto), 5);
  std::vector<int> tags(static_cast<std::size_t>(evd.query().evd_qlen));
  for (int& tag : tags) must(evd.try_post(&tag));
  CHECK(evd.try_post() == error(DAT_QUEUE_FULL));

  for (int& tag : tags) CHECK(tag_of(evd.poll()) == &tag);
  CHECK_FALSE(evd.dequeue().has_value());
  DAT_EVENT event{};
  CHECK(dat_evd_dequeue(ia.async_evd(), &event) == of_type(DAT_QUEUE_EMPTY));
  CHECK(evd.try_post() == DAT_SUCCESS);
}

TEST_CASE("a wait below its threshold runs its full time and removes nothing", "[evd]") {
  const Ia ia;
  Evd evd(ia, GENERATE(software, software_and_dto));
  std::array<int, 3> tags{};
  must(evd.try_post(tags.data()));
  must(evd.try_post(&tags[1]));

  DAT_EVENT event{};
  DAT_COUNT left = -1;
  const auto start = Clock::now();
  CHECK(dat_evd_wait(evd, timeout(quiet_period), 3, &event, &left) == of_type(DAT_TIMEOUT_EXPIRED));
  CHECK(Clock::now() - start >= quiet_period);
  CHECK(left == 2);

  must(evd.try_post(&tags[2]));
  must(dat_evd_wait(evd, 0, 3, &event, &left));
  CHECK(tag_of(event) == tags.data());
  CHECK(left == 2);
}

TEST_CASE("a threshold counts completions", "[evd]") {
  Pair pair;
  for (std::uint64_t cookie = 0; cookie < 3; ++cookie) pair.server.ep.receive({}, cookie);
  pair.client.ep.send({});
  pair.client.ep.send({});
  CHECK(pair.server.receives.try_wait(timeout(quiet_period), 3) == of_type(DAT_TIMEOUT_EXPIRED));

  pair.client.ep.send({});
  DAT_EVENT event{};
  DAT_COUNT left = 0;
  must(dat_evd_wait(pair.server.receives, timeout(test_timeout), 3, &event, &left));
  CHECK(completion_of(event) == done(0, 0));
  CHECK(left == 2);
}

TEST_CASE("an unwaitable EVD refuses waits but still delivers", "[evd]") {
  const Ia ia;
  const Cno cno(ia);
  Evd evd(ia, GENERATE(software, software_and_dto), 8, cno);
  must(dat_evd_set_unwaitable(evd));
  must(dat_evd_set_unwaitable(evd));
  CHECK(state_of(evd) == (DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_UNWAITABLE));

  must(evd.try_post());
  CHECK(evd.try_wait(0) == error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE));
  CHECK(cno.wait() == evd.handle());
  CHECK(evd.dequeue().has_value());

  must(dat_evd_clear_unwaitable(evd));
  must(dat_evd_clear_unwaitable(evd));
  CHECK(evd.stays_empty());
}

TEST_CASE("resizing an EVD under live endpoints loses no event", "[evd]") {
  Pair pair;
  Evd& evd = pair.server.receives;
  int tag = 0;
  for (std::uint64_t cookie = 0; cookie < 6; ++cookie) pair.server.ep.receive({}, cookie);
  for (int i = 0; i < 3; ++i) pair.client.ep.send({});
  pair.client.sends.await_successes(3);

  must(dat_evd_resize(evd, 2000));
  CHECK(evd.query().evd_qlen >= 2000);
  for (int i = 0; i < 3; ++i) pair.client.ep.send({});
  for (std::uint64_t cookie = 0; cookie < 6; ++cookie) CHECK(evd.completion() == done(cookie, 0));

  must(evd.try_post(&tag));
  must(dat_evd_resize(evd, 3000));
  CHECK(tag_of(evd.wait()) == &tag);
}

TEST_CASE("an EVD shrinks as far as the events that it holds", "[evd]") {
  Pair pair;
  Evd& evd = pair.server.receives;
  for (std::uint64_t cookie = 0; cookie < 3; ++cookie) pair.server.ep.receive({}, cookie);
  for (int i = 0; i < 3; ++i) pair.client.ep.send({});
  must(evd.try_wait(timeout(test_timeout), 3));
  CHECK(dat_evd_resize(evd, 1) == error(DAT_INVALID_STATE));
  must(dat_evd_resize(evd, 2));
  CHECK(evd.completion() == done(1, 0));
  CHECK(evd.completion() == done(2, 0));
  pair.client.sends.await_successes(3);
  CHECK_NOTHROW(exchange_messages(pair.client, pair.server));
}

TEST_CASE("an EVD cannot be freed while an endpoint or a PSP uses it", "[evd]") {
  Side side;
  Psp psp(side.ia, side.requests);
  const std::array evds{&side.requests, &side.connections, &side.receives, &side.sends};
  for (Evd* evd : evds) CHECK(evd->free() == error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_IN_USE));
  must(psp.free());
  must(side.ep.free());
  for (Evd* evd : evds) CHECK(evd->free() == DAT_SUCCESS);
}

TEST_CASE("one EVD can carry every stream of a connection", "[evd]") {
  Side client;
  const Ia ia;
  const Pz pz(ia);
  Evd all(ia, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG);
  Ep ep(ia, pz, {all, all, all});
  const Psp psp(ia, all);
  client.ep.connect(psp.destination());
  all.request().accept(ep);
  CHECK(all.next() == DAT_CONNECTION_EVENT_ESTABLISHED);
  client.await_established();

  ep.receive({}, 1);
  client.ep.send({});
  client.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  REQUIRE(eventually([&] { return ep.state() == DAT_EP_STATE_DISCONNECTED; }));
  // Both events are due by now, and a success must precede the disconnect.
  CHECK(all.completion() == done(1, 0));
  CHECK(all.next() == DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("a CNO latches a trigger until one wait takes it", "[cno]") {
  const Ia ia;
  Cno cno(ia);
  Evd first(ia, software, 8, cno);
  Evd second(ia, software_and_dto, 8, cno);

  for (Evd* evd : {&first, &second}) {
    must(evd->try_post());
    CHECK(cno.wait() == evd->handle());
    CHECK(cno.wait(quiet_period) == nullptr);
    CHECK(evd->dequeue().has_value());
  }
  CHECK(dat_cno_wait(cno, 0, nullptr) == error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3));
  CHECK(cno.free() == error(DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE));
  must(first.free());
  must(dat_evd_modify_cno(second, DAT_HANDLE_NULL));
  CHECK(cno.free() == DAT_SUCCESS);
}

TEST_CASE("every completion triggers the CNO, which may be attached at any time", "[cno]") {
  Pair pair;
  const Cno first(pair.server.ia);
  const Cno second(pair.server.ia);
  Evd& evd = pair.server.receives;
  for (const Cno* cno : {&first, &second}) {
    must(dat_evd_modify_cno(evd, *cno));
    CHECK(evd.query().cno_handle == cno->handle());
    for (std::uint64_t cookie = 0; cookie < 50; ++cookie) {
      pair.server.ep.receive({}, cookie);
      pair.client.ep.send({});
      REQUIRE(cno->wait() == evd.handle());
      REQUIRE(evd.completion() == done(cookie, 0));
      pair.client.sends.await_successes();
    }
  }
  must(dat_evd_modify_cno(evd, DAT_HANDLE_NULL));
  exchange_messages(pair.client, pair.server);
}

TEST_CASE("connection events trigger a CNO", "[cno]") {
  Listening both;
  const Cno cno(both.server.ia);
  must(dat_evd_modify_cno(both.server.requests, cno));
  must(dat_evd_modify_cno(both.server.connections, cno));
  both.client.ep.connect(both.psp.destination());
  CHECK(cno.wait() == both.server.requests.handle());
  both.server.requests.request().accept(both.server.ep);
  CHECK(cno.wait() == both.server.connections.handle());
}

TEST_CASE("a disabled EVD delivers but does not trigger its CNO", "[cno]") {
  const Ia ia;
  const Cno cno(ia);
  Evd evd(ia, GENERATE(software, software_and_dto), 8, cno);
  must(dat_evd_disable(evd));
  CHECK(state_of(evd) == (DAT_EVD_STATE_DISABLED | DAT_EVD_STATE_WAITABLE));
  must(evd.try_post());
  CHECK(cno.wait(quiet_period) == nullptr);
  CHECK(evd.next() == DAT_SOFTWARE_EVENT);

  must(dat_evd_enable(evd));
  must(evd.try_post());
  CHECK(cno.wait() == evd.handle());
}

TEST_CASE("a CNO's agent is called once and then removed", "[cno]") {
  Agent agent;
  Pair pair;
  const Cno cno(pair.server.ia, agent.proxy());
  DAT_CNO_PARAM parameters{};
  must(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &parameters));
  CHECK(parameters.ia_handle == pair.server.ia.handle());
  CHECK(parameters.proxy_type == DAT_PROXY_TYPE_AGENT);
  CHECK(parameters.proxy.agent.instance_data == &agent);

  Evd& evd = pair.server.receives;
  must(dat_evd_modify_cno(evd, cno));
  pair.server.ep.receive({});
  pair.client.ep.send({});
  CHECK(eventually([&] { return agent.calls == 1; }));  // Though the server makes no call.
  CHECK(agent.last_evd.load() == evd.handle());

  must(evd.try_post());
  CHECK_FALSE(eventually([&] { return agent.calls > 1; }, quiet_period));

  for (int i = 0; i < 2; ++i) evd.wait();
  static_cast<void>(cno.wait(quiet_period));
  must(dat_cno_modify_agent(cno, agent.proxy()));
  must(evd.try_post());
  CHECK(eventually([&] { return agent.calls == 2; }));
}

TEST_CASE("a CNO does not name a detached EVD", "[cno]") {
  const Ia ia;
  const Cno cno(ia);
  Evd evd(ia, DAT_EVD_SOFTWARE_FLAG, 4, cno);
  must(evd.try_post());
  must(dat_evd_modify_cno(evd, DAT_HANDLE_NULL));
  must(evd.free());
  CHECK(cno.wait(quiet_period) == DAT_HANDLE_NULL);
}

}  // namespace
}  // namespace dapl::test
